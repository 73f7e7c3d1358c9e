// Arithmetic on every element type without a kernel for each: values pass through buffers of a few wide types, which
// are float, double, int64_t and uint64_t.
#pragma once

#include <span>

#include "graph/op.h"
#include "ops/requantization.h"

namespace edgewise {

/// How many values a kernel holds on its stack at a time.
inline constexpr int64_t kChunk = 256;

/// Some elements of a tensor.
struct Run {
  int64_t start;
  int64_t count;
  int64_t step = 1;
};

/// Calls `visit(start, count)` for consecutive parts of [0, size), none longer than kChunk.
template <typename Visitor>
void for_each_chunk(int64_t size, const Visitor& visit) {
  for (int64_t start = 0; start < size; start += kChunk) visit(start, std::min(kChunk, size - start));
}

/// Converts stored values, ignoring quantisation. Integers wrap; floats outside an integer's range saturate.
template <typename Wide>
void load_stored(const Tensor& tensor, Run run, Wide* values);
template <typename Wide>
void save_stored(Tensor& tensor, Run run, const Wide* values);

/// The same, except that floats are the real values of a tensor that is quantised as a whole.
template <typename Wide>
void load_values(const Tensor& tensor, Run run, Wide* values);
template <typename Wide>
void save_values(Tensor& tensor, Run run, const Wide* values, Rounding rounding = Rounding::NearestEven);

/// Calls `visit(Wide{})` with the type that holds these stored values exactly.
template <typename Visitor>
void visit_wide(DataType type, const Visitor& visit) {
  if (type == DataType::Float64) return visit(double{});
  if (is_float(type)) return visit(float{});
  if (type == DataType::UInt64) return visit(uint64_t{});
  visit(int64_t{});
}

/// The same, but with float for a quantised tensor whose rounding rule works on real values.
template <typename Visitor>
void visit_wide(const TensorType& type, Rounding rounding, const Visitor& visit) {
  visit_wide(is_quantized(type) && rounding == Rounding::NearestEven ? DataType::Float32 : type.element, visit);
}

/// Sums and products in which integers wrap.
template <typename Wide>
using Wrapping = std::conditional_t<std::is_integral_v<Wide>, uint64_t, Wide>;

/// These give NaN if either value is NaN.
template <typename Wide>
Wide smaller_of(Wide a, Wide b) {
  return a < b || a != a ? a : b;
}
template <typename Wide>
Wide larger_of(Wide a, Wide b) {
  return a > b || a != a ? a : b;
}

/// The least and the greatest value that a type's elements have in `Wide`. Infinite for float and double.
template <typename Wide>
std::array<Wide, 2> limits_of(DataType type) {
  using Limits = std::numeric_limits<Wide>;
  if constexpr (std::is_floating_point_v<Wide>) {
    return {-Limits::infinity(), Limits::infinity()};
  } else {
    const Wide greatest = Limits::max() >> (64 - 8 * size_of(type));
    if (type == DataType::Bool) return {0, 1};
    if (type == DataType::UInt8 || type == DataType::UInt16 || type == DataType::UInt32) return {0, 2 * greatest + 1};
    return {static_cast<Wide>(~greatest), greatest};
  }
}

/// Truncates a float to an integer type, saturating. NaN gives 0.
template <typename Integer, typename Real>
Integer saturate_cast(Real value) {
  using Limits = std::numeric_limits<Integer>;
  if (value >= static_cast<Real>(Limits::max())) return Limits::max();
  if (value > static_cast<Real>(Limits::min())) return static_cast<Integer>(value);
  return value == value ? Limits::min() : 0;
}

/// A clamp on real values, or on plain integers.
template <typename Wide>
Wide clamped(Wide value, Clamp clamp) {
  if constexpr (std::is_floating_point_v<Wide>) {
    return clamp.apply(value);
  } else {
    return std::min(std::max(value, saturate_cast<Wide>(clamp.min)), saturate_cast<Wide>(clamp.max));
  }
}

}  // namespace edgewise
