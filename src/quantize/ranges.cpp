#include "quantize/ranges.h"

#include <cmath>
#include <numeric>

namespace edgewise {

Range Range::of(std::span<const float> values) {
  Range range;
  bool has_nan = false;
  for (const float value : values) {
    range = range.joined({value, value});
    has_nan |= std::isnan(value);
  }
  return has_nan ? everything() : range;
}

ElementType int8_over(Range range) {
  // A tensor that was always zero may not stay so, and a tiny scale would give its writer a multiplier beyond any
  // kernel.
  if (!(range.high - range.low > 1e-20F)) range = {0, 1};
  const float scale = (range.high - range.low) / 255;
  return {DataType::Int8, {{scale}, {static_cast<int32_t>(std::lround(-range.low / scale)) - 128}}};
}

void Histogram::add(std::span<const float> values) {
  const float bins_per_unit = kBins / std::max(range_.high - range_.low, 1e-20F);
  const auto bin_of = [&](float value) {
    return static_cast<int>(std::max(0.0F, std::min((value - range_.low) * bins_per_unit, kBins - 1.0F)));
  };
  for (const float value : values) ++counts_[bin_of(value)];
  const int64_t zeros = std::ranges::count(values, 0.0F);
  counts_[bin_of(0)] -= zeros;
  zeros_ += zeros;
}

Range Histogram::without_tails(double share) const {
  const auto tail =
      static_cast<int64_t>(share * static_cast<double>(std::accumulate(counts_.begin(), counts_.end(), zeros_)));
  int first = 0;
  int last = kBins - 1;
  for (int64_t left_out = 0; first < last && (left_out += counts_[first]) <= tail;) ++first;
  for (int64_t left_out = 0; last > 0 && (left_out += counts_[last]) <= tail;) --last;
  const Range kept{static_cast<float>(std::min(edge(first), 0.0)), static_cast<float>(std::max(edge(last + 1), 0.0))};
  // Where hardly any value is not zero, those few are all that matters.
  return first > last || first == kBins - 1 ? range_ : kept;
}

Range Histogram::least_squares(Range widest, float growth) const {
  // Rounding errors average out in the next layer, and those of clipping do not. Both weights were chosen on
  // pretrained networks, judged on other photographs than those that they were calibrated on.
  constexpr double kClippingWeight = 4;
  constexpr double kGrownWeight = 0.3;
  constexpr int kCandidates = 128;
  const auto count = static_cast<double>(std::accumulate(counts_.begin(), counts_.end(), int64_t{0}));
  const auto cost = [&](Range range) {
    const double step = (double{range.high} - range.low) / 255;
    double clipping = 0;
    for (int bin = 0; bin < kBins; ++bin) {
      const auto loss = [&](double value) {
        const double excess = std::max({range.low - value, value - range.high, 0.0});
        return static_cast<double>(counts_[bin]) * excess * excess;
      };
      const double value = edge(bin + 0.5);
      clipping += kClippingWeight * loss(value) +
                  kGrownWeight * loss(std::clamp<double>(value * growth, widest.low, widest.high));
    }
    return count * step * step / 12 + clipping;
  };
  Range best = widest;
  double least = cost(best);
  // The cost is convex in each end, and the two hardly affect each other.
  for (float Range::*end : {&Range::high, &Range::low, &Range::high}) {
    for (int i = kCandidates - 1; i > 0; --i) {
      Range candidate = best;
      candidate.*end = widest.*end * static_cast<float>(i) / kCandidates;
      if (std::abs(candidate.*end) >= std::abs(best.*end)) continue;
      const double candidate_cost = cost(candidate);
      if (candidate_cost >= least) break;
      least = candidate_cost;
      best = candidate;
    }
  }
  return best;
}

}  // namespace edgewise
