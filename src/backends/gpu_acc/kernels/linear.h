// What the kernels of Conv, TransposedConv, Dense and MatMul share.
#pragma once

#include <vector>

#include "backends/gpu_acc/kernels/values.h"
#include "ops/linear_view.h"

namespace edgewise::gpu_acc {

/// One output's weights: their real values if `scaled`, or else their stored values less the zero point.
void read_weights(const LinearView& layer, const Tensor& from, int64_t output, std::vector<float>& row, bool scaled);
/// All that `read_weights` depends on, for the name of a layout.
std::string weights_key(const LinearView& layer);

/// Bodies that store each output's sum, with the input's and the weights' zero points taken off, and the bias added.
KernelWriter convolution(Recorder& recorder, const LinearView& layer, const DeviceTensor& x);
KernelWriter depthwise(Recorder& recorder, const LinearView& layer, const DeviceTensor& x);

/// A slice for each slice of the output; zeros if the layer has no bias. `extra` is added to an integer one.
DeviceTensor bias_of(const Recorder& recorder, const LinearView& layer, std::span<const int32_t> extra = {});
/// A zero point for each of the channels.
DeviceTensor zero_points_of(const Recorder& recorder, const Quantization& quantization, int64_t channels);

/// Refuses integer products that are not of 8-bit values, to 8-bit ones or to raw sums.
Refusal check_products(const TensorType& input, const TensorType& weights, const TensorType& output);
/// Takes an epilogue from sums to the output's values.
void finish_sums(const Recorder& recorder, KernelWriter& kernel, const TensorType& input, const TensorType& weights,
                 const TensorType& output, Clamp clamp, Rounding rounding);

/// Rounds a float input to the 8-bit grid that its own range gives it, and leaves it as floats.
DeviceTensor snap_to_own_range(Recorder& recorder, const LinearView& layer, const DeviceTensor& x);

}  // namespace edgewise::gpu_acc
