#pragma once

#include "graph/op.h"
#include "ops/requantization.h"

namespace edgewise {

enum class Interpolation : uint8_t { Nearest, Linear, Cubic };

/// Where each output position of one axis reads from: a weighted sum of `taps` input positions.
/// Readers work this out, so that every format's coordinate conventions stay in formats/.
struct ResizeAxis {
  int axis = 0;
  int64_t taps = 1;
  std::vector<int32_t> sources;  ///< [output length, taps], each inside the input.
  std::vector<float> weights;    ///< [output length, taps]; all 1 for Nearest.

  int64_t output_length() const { return std::ssize(sources) / taps; }
  bool operator==(const ResizeAxis&) const = default;
};

/// Throws if a table would be too large. Readers ask before they fill one.
void require_table_fits(int64_t output_length, double taps);

/// Resamples the listed axes, in any layout. A quantised output keeps the input's scale.
struct Resize {
  Interpolation interpolation = Interpolation::Nearest;
  std::vector<ResizeAxis> axes;  ///< Ascending.
  /// FixedPoint is TFLite's integer bilinear recipe, whose weights are multiples of 2^-10 for int8 and int16.
  Rounding rounding = Rounding::FixedPoint;

  static constexpr std::string_view kName = "Resize";
  void infer(Inference& inference) const;
  void trace(Tracing& tracing) const;
  void run(const Operands& operands) const;
  Resize before_transpose(const Permutation& permutation) const;
  Int8Role int8_role(const Graph&, const Node&) const {
    return interpolation == Interpolation::Nearest ? Int8Role::Picks : Int8Role::Mixes;
  }
  bool operator==(const Resize&) const = default;
};

}  // namespace edgewise
