// How integer sums become quantised outputs. CpuRef and the fast backends share these rules.
#pragma once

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
  bool operator==(const Clamp&) const = default;
};

struct IntegerRange {
  int32_t min;
  int32_t max;
};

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
};

}  // namespace edgewise
