#include "formats/tflite/write/weights.h"

#include <cmath>

#include "graph/types.h"
#include "ops/requantization.h"

namespace edgewise::tflite {

Tensor symmetric_weights(const Tensor& weights, std::span<const double> bias, float input_scale,
                         const Quantization& least) {
  constexpr double kLargestBias = 1 << 30;  // Leaves as much again for the products.
  constexpr double kFinestScale = 1e-12;    // Keeps the products of scales normal.
  const int64_t channels = weights.shape().front();
  const int64_t depth = product(weights.shape(), 1, weights.rank());
  Quantization quantization{.zero_points = std::vector<int32_t>(channels)};
  for (int64_t channel = 0; channel < channels; ++channel) {
    double peak = 0;
    for (const float value : weights.values<float>().subspan(channel * depth, depth)) {
      require(std::isfinite(value), "a weight is {}", value);
      peak = std::max<double>(peak, std::abs(value));
    }
    const double for_bias = bias.empty() ? 0 : std::abs(bias[channel]) / input_scale / kLargestBias;
    const double given = least.empty() ? 0 : std::abs(least.scale(channel));
    quantization.scales.push_back(static_cast<float>(std::max({peak / 127, for_bias, given, kFinestScale})));
  }
  Tensor result({DataType::Int8, weights.shape(), quantization});
  for (int64_t channel = 0; channel < channels; ++channel) {
    const Quantizer quantizer{quantization.scales[channel], 0, {-127, 127}};
    for (int64_t i = channel * depth; i < (channel + 1) * depth; ++i) {
      result.data<int8_t>()[i] = static_cast<int8_t>(quantizer.stored(weights.data<float>()[i], Rounding::FixedPoint));
    }
  }
  return result;
}

Quantization sum_quantization(const Quantization& weights, float input_scale) {
  Quantization result{weights.scales, std::vector<int32_t>(weights.scales.size())};
  for (float& scale : result.scales) scale *= input_scale;
  return result;
}

Tensor integer_bias(std::span<const double> bias, const Quantization& weights, float input_scale) {
  Tensor result({DataType::Int32, {std::ssize(bias)}, sum_quantization(weights, input_scale)});
  for (int64_t i = 0; i < result.size(); ++i) store_number(result, i, bias[i] / result.quantization().scale(i));
  return result;
}

}  // namespace edgewise::tflite
