#include "ops/requantization.h"

#include "micro/fixed_point.h"

namespace edgewise {
namespace {

IntegerRange range_of(DataType type) {
  // clang-format off
  switch (type) {
    case DataType::Int8: return {INT8_MIN, INT8_MAX};
    case DataType::UInt8: return {0, UINT8_MAX};
    case DataType::Int16: return {INT16_MIN, INT16_MAX};
    case DataType::UInt16: return {0, UINT16_MAX};
    default: return {INT32_MIN, INT32_MAX};
  }
  // clang-format on
}

}  // namespace

IntegerRange stored_range(const TensorType& output, Clamp clamp, Rounding rounding) {
  const Quantizer whole{output.quantization.scale(), output.quantization.zero_point(), range_of(output.element)};
  if (clamp.is_open()) return whole.range;
  const int32_t low = whole.stored(clamp.min, rounding);
  const int32_t high = whole.stored(clamp.max, rounding);
  return whole.scale < 0 ? IntegerRange{high, low} : IntegerRange{low, high};
}

Rescale Rescale::of(double factor) {
  constexpr double kLargest = 0x1p30 - 0.5;
  const double bounded = std::isnan(factor) ? 0 : std::clamp(factor, -kLargest, kLargest);
  int shift = 0;
  int64_t multiplier = std::llround(std::frexp(bounded, &shift) * 0x1p31);
  if (multiplier > INT32_MAX) {
    multiplier /= 2;
    ++shift;
  }
  if (shift < -31) return {static_cast<float>(bounded), 0, 0};
  return {static_cast<float>(bounded), static_cast<int32_t>(multiplier), shift};
}

Rescale Rescale::of_sums(float input_scale, float weight_scale, float output_scale, Rounding rounding) {
  if (rounding == Rounding::NearestEven) return of(input_scale * weight_scale / output_scale);
  if (rounding == Rounding::FixedPointFloatProduct) return of(double{input_scale * weight_scale} / output_scale);
  return of(double{input_scale} * weight_scale / output_scale);
}

int32_t Rescale::apply(int32_t value, Rounding rounding) const {
  return rounding == Rounding::NearestEven ? apply_wide(value, rounding) : ew_rescale(value, multiplier, shift);
}

int32_t Rescale::apply_wide(int64_t value, Rounding rounding) const {
  if (rounding == Rounding::NearestEven) return round_to_integer(static_cast<float>(value) * factor, rounding);
  return ew_rescale_wide(value, multiplier, shift);
}

Quantizer Quantizer::of(const TensorType& type, Clamp clamp, Rounding rounding) {
  return {type.quantization.scale(), type.quantization.zero_point(), stored_range(type, clamp, rounding)};
}

}  // namespace edgewise
