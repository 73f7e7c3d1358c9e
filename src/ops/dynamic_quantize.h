#pragma once

#include "graph/op.h"

namespace edgewise {

/// Quantises float32 values as InputQuantization::AsymmetricTensor does. The scale is known only at run time, so the
/// outputs are plain tensors: the uint8 values, a float32 scale and a uint8 zero point.
struct DynamicQuantize {
  static constexpr std::string_view kName = "DynamicQuantize";
  void infer(Inference& inference) const;
  void trace(Tracing& tracing) const;
  void run(const Operands& operands) const;
  bool operator==(const DynamicQuantize&) const = default;
};

/// The scale that DynamicQuantize would choose, with the input's rank. Unlike that, it takes its input in any layout.
struct DynamicScale {
  static constexpr std::string_view kName = "DynamicScale";
  static constexpr OpFamily kFamily = OpFamily::AlongAxes;
  void infer(Inference& inference) const;
  void trace(Tracing& tracing) const;
  void run(const Operands& operands) const;
  TensorId spell_out(GraphBuilder& builder, const std::vector<TensorId>& inputs) const;
  size_t permutable_inputs(const Graph&, const Node&) const { return 1; }
  bool operator==(const DynamicScale&) const = default;
};

}  // namespace edgewise
