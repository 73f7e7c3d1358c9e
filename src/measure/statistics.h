#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace edgewise {

struct Statistics {
  int64_t count = 0;
  double min = 0;
  double median = 0;
  double mean = 0;
  double p95 = 0;
  double max = 0;
  double deviation = 0;             ///< The sample's standard deviation.
  std::vector<double> percentiles;  ///< From the 0th to the 100th.
};

/// Whether times vary so much that something else probably had the machine.
bool is_noisy(const Statistics& milliseconds);

/// A mean, with its 95% confidence interval by Student's t.
struct Estimate {
  double value = 0;
  double margin = 0;  ///< 0 for a single sample.
};

Estimate estimate(const std::vector<double>& samples);

/// Gathers any number of measurements in bounded memory, so that timing a tiny model does not raise the peak.
/// Past `capacity` of them, the percentiles come from an evenly spaced sample; the other figures stay exact.
class Series {
 public:
  explicit Series(size_t capacity = 8192) : capacity_(capacity) {}

  void add(double value);
  int64_t count() const { return running_.count; }
  Statistics statistics() const;

 private:
  size_t capacity_;
  int64_t stride_ = 1;
  std::vector<double> kept_;
  Statistics running_;
  double squares_ = 0;  ///< Of the differences from the mean.
};

}  // namespace edgewise
