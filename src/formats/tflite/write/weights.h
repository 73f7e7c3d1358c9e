// A layer's constants as TFLite's int8 specification wants them.
#pragma once

#include <span>

#include "edgewise/tensor.h"

namespace edgewise::tflite {

/// Float32 weights [O, ...] as int8 from -127 to 127, with a scale for each output channel.
/// A scale is no finer than that in `least`, nor than lets 32 bits hold the channel's `bias`, which may be empty.
Tensor symmetric_weights(const Tensor& weights, std::span<const double> bias, float input_scale,
                         const Quantization& least = {});

/// Of a layer's sums, and so of its bias.
Quantization sum_quantization(const Quantization& weights, float input_scale);

/// Real values in steps of the layer's sums, as int32.
Tensor integer_bias(std::span<const double> bias, const Quantization& weights, float input_scale);

}  // namespace edgewise::tflite
