// Writing by index, into a copy of the data. Indices are int32 or int64, and a negative one counts from the end.
// One that is out of range fails the run. Updates apply in order, so the last of several to one place wins.
#pragma once

#include "graph/op.h"

namespace edgewise {

/// How an update meets the value that is already there. Add and Max are "or" on bool, Mul and Min are "and".
enum class ScatterKind : uint8_t { Replace, Add, Mul, Min, Max };

/// (data, indices, updates): the last axis of the indices holds coordinates into the data's leading axes.
struct ScatterNd {
  ScatterKind kind = ScatterKind::Replace;
  bool wraps = true;  ///< If false, a negative index is out of range.

  static constexpr std::string_view kName = "ScatterNd";
  void infer(Inference& inference) const;
  void trace(Tracing& tracing) const;
  void run(const Operands& operands) const;
  Int8Role int8_role(const Graph& graph, const Node& node) const;
  bool operator==(const ScatterNd&) const = default;
};

/// (data, indices, updates) of one rank: each index replaces its own position's coordinate along `axis`.
struct ScatterElements {
  int axis = 0;
  ScatterKind kind = ScatterKind::Replace;

  static constexpr std::string_view kName = "ScatterElements";
  void infer(Inference& inference) const;
  void trace(Tracing& tracing) const;
  void run(const Operands& operands) const;
  bool operator==(const ScatterElements&) const = default;
};

}  // namespace edgewise
