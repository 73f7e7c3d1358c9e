#pragma once

#include "graph/op.h"

namespace edgewise {

/// (x - mean) / sqrt(variance + epsilon) * scale + bias, with the statistics taken over the given axes.
/// Inputs: float x, and optionally a scale and a bias that broadcast to x.
/// Layer, instance, group and RMS normalisation are all this.
struct Normalize {
  std::vector<int> axes;  ///< Ascending, from 0.
  float epsilon = 0;
  bool subtract_mean = true;

  static constexpr std::string_view kName = "Normalize";
  static constexpr OpFamily kFamily = OpFamily::AlongAxes;
  void infer(Inference& inference) const;
  void trace(Tracing& tracing) const;
  void run(const Operands& operands) const;
  Normalize before_transpose(const Permutation& permutation) const {
    return {source_axes(axes, permutation), epsilon, subtract_mean};
  }
  size_t permutable_inputs(const Graph& graph, const Node& node) const;
  bool works_along(int axis) const { return axes == std::vector{axis}; }
  bool operator==(const Normalize&) const = default;
};

}  // namespace edgewise
