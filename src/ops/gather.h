// Reading by index. Indices are int32 or int64, and a negative one counts from the end.
// One that is out of range fails the run, as does a negative one where `wraps` is false.
#pragma once

#include "graph/op.h"

namespace edgewise {

/// Entry `number` of the indices, as a position in [0, length).
int64_t position_at(const Tensor& indices, int64_t number, int64_t length, bool wraps = true);

/// (data, indices): replaces `axis` by the indices' shape. The first `batch_axes` axes are shared by both.
struct Gather {
  int axis = 0;
  int batch_axes = 0;
  bool wraps = true;

  static constexpr std::string_view kName = "Gather";
  static constexpr OpFamily kFamily = OpFamily::Movement;
  void infer(Inference& inference) const;
  void trace(Tracing& tracing) const;
  void run(const Operands& operands) const;
  Gather before_transpose(const Permutation& permutation) const { return {permutation[axis], batch_axes, wraps}; }
  size_t permutable_inputs(const Graph& graph, const Node& node) const;
  bool operator==(const Gather&) const = default;
};

/// (data, indices) of one rank: each index replaces its own position's coordinate along `axis`.
struct GatherElements {
  int axis = 0;

  static constexpr std::string_view kName = "GatherElements";
  static constexpr OpFamily kFamily = OpFamily::Movement;
  void infer(Inference& inference) const;
  void trace(Tracing& tracing) const;
  void run(const Operands& operands) const;
  bool operator==(const GatherElements&) const = default;
};

/// (data, indices): the last axis of the indices holds coordinates into the leading axes after the batch axes.
struct GatherNd {
  int batch_axes = 0;
  bool wraps = true;

  static constexpr std::string_view kName = "GatherNd";
  static constexpr OpFamily kFamily = OpFamily::Movement;
  void infer(Inference& inference) const;
  void trace(Tracing& tracing) const;
  void run(const Operands& operands) const;
  bool operator==(const GatherNd&) const = default;
};

}  // namespace edgewise
