// From the values that a tensor takes to its scale and zero point.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "graph/types.h"

namespace edgewise {

/// Always holds zero, which a quantised tensor must be able to show.
struct Range {
  float low = 0;
  float high = 0;

  static constexpr Range everything() {
    return {-std::numeric_limits<float>::infinity(), std::numeric_limits<float>::infinity()};
  }
  /// NaN makes it everything.
  static Range of(std::span<const float> values);
  Range joined(Range other) const { return {std::min(low, other.low), std::max(high, other.high)}; }
  Range within(Range other) const { return {std::max(low, other.low), std::min(high, other.high)}; }
  Range times(float factor) const { return {low * factor, high * factor}; }
  /// Masks of "minus infinity", or of nearly that, leave no steps for anything else.
  bool can_be_quantized() const { return high - low < 1e9F; }
};

/// 256 even steps over the range, one of which is zero.
ElementType int8_over(Range range);

/// Values beyond the range count as its ends.
class Histogram {
 public:
  explicit Histogram(Range range) : range_(range), counts_(kBins) {}

  void add(std::span<const float> values);
  /// Leaves out this share of the values at each end.
  Range without_tails(double share) const;
  /// The part of `widest` in which rounding and clipping cost least, if some inputs make every value `growth` times
  /// as large.
  Range least_squares(Range widest, float growth) const;

 private:
  static constexpr int kBins = 2048;

  double edge(double bin) const { return range_.low + (double{range_.high} - range_.low) * bin / kBins; }

  Range range_;
  std::vector<int64_t> counts_;
  int64_t zeros_ = 0;  ///< Counted apart, as they are never rounded.
};

}  // namespace edgewise
