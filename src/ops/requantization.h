// How integer sums become quantised outputs. CpuRef and the fast backends share these rules.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>

#include "graph/types.h"

namespace edgewise {

/// Formats disagree on rounding, so each integer node carries its rule.
enum class Rounding : uint8_t {
  /// A Q31 multiplier and a shift, each rounded: TFLite's reference kernels and TFLite Micro.
  FixedPoint,
  /// The same, but input scale times weight scale is first rounded to float, as those kernels do per tensor.
  FixedPointFloatProduct,
  /// Scale in float, round ties to even, then add the zero point: ONNX.
  NearestEven,
};

/// A fused activation, in real values.
struct Clamp {
  float min = -std::numeric_limits<float>::infinity();
  float max = std::numeric_limits<float>::infinity();

  bool is_open() const { return *this == Clamp{}; }
  /// Keeps NaN.
  template <typename Real>
  Real apply(Real value) const {
    return std::min<Real>(std::max<Real>(value, min), max);
  }
  bool operator==(const Clamp&) const = default;
};

struct IntegerRange {
  int32_t min;
  int32_t max;

  int32_t clamp(int64_t value) const {
    return static_cast<int32_t>(std::min<int64_t>(std::max<int64_t>(value, min), max));
  }
};

/// To the nearest integer: ties go to even for NearestEven, else away from zero. Saturates, and NaN gives 0.
inline int32_t round_to_integer(float value, Rounding rounding) {
  if (!(std::fabs(value) < 0x1p31F)) return value > 0 ? INT32_MAX : value < 0 ? INT32_MIN : 0;
  const auto whole = static_cast<int32_t>(value);
  const float rest = std::fabs(value - static_cast<float>(whole));
  const bool away = rest > 0.5F || (rest == 0.5F && (rounding != Rounding::NearestEven || whole % 2 != 0));
  return whole + (away ? (value < 0 ? -1 : 1) : 0);
}

/// The stored values that a clamp leaves to a quantised tensor of up to 32 bits.
IntegerRange stored_range(const TensorType& output, Clamp clamp, Rounding rounding);

/// A real factor in both of the forms that the rounding rules use.
struct Rescale {
  float factor;
  int32_t multiplier;  ///< Q31: factor = multiplier * 2^(shift - 31).
  int32_t shift;       ///< From -31 to 30.

  static Rescale of(double factor);
  /// From the sums of one output channel of a convolution or dense layer to its output.
  static Rescale of_sums(float input_scale, float weight_scale, float output_scale, Rounding rounding);

  /// Before the zero point is added.
  int32_t apply(int32_t value, Rounding rounding) const;
  /// For the 64-bit sums of int16 operators, where FixedPoint shortens the multiplier to 16 bits and rounds once.
  int32_t apply_wide(int64_t value, Rounding rounding) const;
};

/// One scale and zero point, and the stored values that a result may take.
struct Quantizer {
  float scale;
  int32_t zero_point;
  IntegerRange range;

  /// For a tensor of up to 32 bits that is quantised as a whole.
  static Quantizer of(const TensorType& type, Clamp clamp = {}, Rounding rounding = Rounding::FixedPoint);

  float real(int32_t stored) const { return static_cast<float>(int64_t{stored} - zero_point) * scale; }
  int32_t stored(float real, Rounding rounding) const { return from_steps(round_to_integer(real / scale, rounding)); }
  /// Adds the zero point and clamps.
  int32_t from_steps(int64_t steps) const { return range.clamp(steps + zero_point); }
};

}  // namespace edgewise
