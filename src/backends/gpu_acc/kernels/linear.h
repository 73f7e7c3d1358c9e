// What the kernels of Conv, TransposedConv, Dense and MatMul share.
#pragma once

#include <vector>

#include "backends/gpu_acc/kernels/values.h"
#include "ops/linear.h"

namespace edgewise::gpu_acc {

/// Any of the operators that multiply by constant weights.
struct Linear {
  Linear(const Graph& graph, const Node& node);

  int64_t outputs() const { return weights.shape.front(); }
  int64_t depth() const { return weights.shape.back(); }  ///< Input channels per group.
  int64_t taps() const { return weights.size() / outputs() / depth(); }
  bool floats() const { return is_float(input.element); }
  /// The weights' real values, for a layer on floats. Otherwise their stored values less the zero point.
  void read_weights(const Tensor& from, int64_t output, std::vector<float>& row) const;
  /// All that `read_weights` depends on, for the name of a layout.
  std::string weights_key() const;

  const TensorType& input;
  const TensorType& weights;
  const TensorType& output;
  TensorId weights_id;
  TensorId bias_id;
  Window window;  ///< Empty for Dense.
  bool transposed = false;
  int64_t groups = 1;
  Clamp clamp;
  Rounding rounding = Rounding::FixedPoint;
  InputQuantization input_quantization = InputQuantization::None;
};

/// Bodies that store each output's sum, with the input's and the weights' zero points taken off, and the bias added.
KernelWriter convolution(Recorder& recorder, const Linear& layer, const DeviceTensor& x);
KernelWriter depthwise(Recorder& recorder, const Linear& layer, const DeviceTensor& x);

/// A slice for each slice of the output; zeros if the layer has no bias. `extra` is added to an integer one.
DeviceTensor bias_of(const Recorder& recorder, const Linear& layer, std::span<const int32_t> extra = {});
/// A zero point for each of the channels.
DeviceTensor zero_points_of(const Recorder& recorder, const Quantization& quantization, int64_t channels);

/// Refuses integer products that are not of 8-bit values, to 8-bit ones or to raw sums.
Refusal check_products(const TensorType& input, const TensorType& weights, const TensorType& output);
/// Takes an epilogue from sums to the output's values.
void finish_sums(const Recorder& recorder, KernelWriter& kernel, const TensorType& input, const TensorType& weights,
                 const TensorType& output, Clamp clamp, Rounding rounding);

/// Rounds a float input to the 8-bit grid that its own range gives it, and leaves it as floats.
DeviceTensor snap_to_own_range(Recorder& recorder, const Linear& layer, const DeviceTensor& x);

}  // namespace edgewise::gpu_acc
