#include <cmath>

#include "ops/linear.h"

namespace edgewise {
namespace {

constexpr IntegerRange kSymmetric{-127, 127};
constexpr IntegerRange kSigned{-128, 127};
constexpr IntegerRange kUnsigned{0, 255};

/// The zero point comes from whichever end of the range gives it with less error.
DynamicRange signed_range(double min, double max) {
  const double scale = (max - min) / 255;
  const bool from_min = 128 - min / scale < 127 + max / scale;
  const double zero_point = std::round(from_min ? -128 - min / scale : 127 - max / scale);
  return {static_cast<float>(scale),
          kSigned.clamp(round_to_integer(static_cast<float>(zero_point), Rounding::FixedPoint))};
}

}  // namespace

DynamicRange DynamicRange::of(float min, float max, InputQuantization mode) {
  min = std::min(min, 0.0F);
  max = std::max(max, 0.0F);
  if (min == max) return {1, 0};
  if (mode == InputQuantization::SymmetricRows) return {std::max(-min, max) / 127, 0};
  if (mode == InputQuantization::AsymmetricRows) return signed_range(min, max);
  const float scale = (max - min) / 255;
  return {scale, kUnsigned.clamp(round_to_integer(-min / scale, Rounding::NearestEven))};
}

float DynamicRange::quantize(std::span<const float> values, InputQuantization mode, int32_t* steps) {
  float min = 0;
  float max = 0;
  for (const float value : values) {
    min = std::min(min, value);
    max = std::max(max, value);
  }
  const DynamicRange range = of(min, max, mode);
  const float inverse = mode == InputQuantization::SymmetricRows ? 127 / std::max(-min, max) : 1 / range.scale;
  const auto stored = [&](float value) {
    if (mode == InputQuantization::AsymmetricTensor) {
      return Quantizer{range.scale, range.zero_point, kUnsigned}.stored(value, Rounding::NearestEven);
    }
    const int32_t rounded =
        round_to_integer(static_cast<float>(range.zero_point) + value * inverse, Rounding::FixedPoint);
    return (mode == InputQuantization::SymmetricRows ? kSymmetric : kSigned).clamp(rounded);
  };
  for (const float value : values) *steps++ = stored(value) - range.zero_point;
  return range.scale;
}

}  // namespace edgewise
