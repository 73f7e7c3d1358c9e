#include "measure/statistics.h"

#include <algorithm>
#include <cmath>

namespace edgewise {
namespace {

/// Interpolates between neighbours, as NumPy does.
double percentile(const std::vector<double>& sorted, double share) {
  const double position = share * static_cast<double>(sorted.size() - 1);
  const auto below = static_cast<size_t>(position);
  return std::lerp(sorted[below], sorted[std::min(below + 1, sorted.size() - 1)], position - std::floor(position));
}

}  // namespace

bool is_noisy(const Statistics& milliseconds) {
  constexpr double kSpread = 0.25;
  constexpr double kClockJitter = 0.002;
  return milliseconds.percentiles[90] - milliseconds.percentiles[10] > kSpread * milliseconds.median + kClockJitter;
}

Estimate estimate(const std::vector<double>& samples) {
  constexpr double kQuantiles[] = {0, 12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262, 2.228};
  Series series;
  for (const double sample : samples) series.add(sample);
  const Statistics found = series.statistics();
  const size_t freedom = samples.size() - 1;
  // Past the table, this is within 1%.
  const double quantile =
      freedom < std::size(kQuantiles) ? kQuantiles[freedom] : 1.96 + 2.6 / static_cast<double>(freedom);
  return {found.mean, quantile * found.deviation / std::sqrt(static_cast<double>(found.count))};
}

void Series::add(double value) {
  if (running_.count % stride_ == 0) kept_.push_back(value);
  if (kept_.size() > capacity_) {
    for (size_t i = 0; 2 * i < kept_.size(); ++i) kept_[i] = kept_[2 * i];
    kept_.resize((kept_.size() + 1) / 2);
    stride_ *= 2;
  }
  const bool first = running_.count++ == 0;
  running_.min = first ? value : std::min(running_.min, value);
  running_.max = first ? value : std::max(running_.max, value);
  const double difference = value - running_.mean;  // Welford's method.
  running_.mean += difference / static_cast<double>(running_.count);
  squares_ += difference * (value - running_.mean);
}

Statistics Series::statistics() const {
  Statistics result = running_;
  if (result.count == 0) return result;
  std::vector<double> sorted = kept_;
  std::ranges::sort(sorted);
  for (int percent = 0; percent <= 100; ++percent) result.percentiles.push_back(percentile(sorted, percent / 100.0));
  result.median = result.percentiles[50];
  result.p95 = result.percentiles[95];
  if (result.count > 1) result.deviation = std::sqrt(squares_ / static_cast<double>(result.count - 1));
  return result;
}

}  // namespace edgewise
