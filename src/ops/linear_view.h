#pragma once

#include "graph/graph.h"
#include "ops/linear.h"

namespace edgewise {

/// A Conv, TransposedConv or Dense node in one form, for backends. A dense layer has a window of one pixel.
struct LinearView {
  LinearView(const Graph& graph, const Node& node);

  int64_t outputs() const { return weights.shape.front(); }
  /// Input channels per group.
  int64_t depth() const { return weights.shape.back(); }
  /// The positions in the window.
  int64_t taps() const;

  /// Over one image. For a dense layer, each row is an image of one pixel.
  WindowWalk walk() const;

  bool has_float_input() const { return is_float(input.element); }
  bool has_float_weights() const { return weights.element == DataType::Float32; }
  bool is_dynamic() const { return input_quantization != InputQuantization::None; }
  bool is_dense() const { return node.op.as<Dense>() != nullptr; }
  bool is_pointwise() const;
  bool is_depthwise() const { return !transposed && groups > 1 && groups == outputs() && depth() == 1; }
  /// The values that a quantised input can take, less its zero point.
  IntegerRange input_steps() const;

  const Node& node;
  const TensorType& input;
  const TensorType& weights;
  const TensorType& output;
  TensorId weights_id;
  TensorId bias_id;  ///< May be kNoTensor.
  Window window = Window(2);
  int64_t groups = 1;
  bool transposed;
  Clamp clamp;
  Rounding rounding = Rounding::FixedPoint;
  InputQuantization input_quantization = InputQuantization::None;
};

}  // namespace edgewise
