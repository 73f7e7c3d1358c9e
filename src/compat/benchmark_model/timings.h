#pragma once

#include <string>

#include "measure/statistics.h"

namespace edgewise::compat::benchmark {

/// A series of times in microseconds, with its first and last.
class Timings {
 public:
  void add(double microseconds) {
    if (series_.count() == 0) first_ = microseconds;
    last_ = microseconds;
    series_.add(microseconds);
  }

  int64_t count() const { return series_.count(); }
  double first() const { return first_; }
  double last() const { return last_; }
  Statistics statistics() const { return series_.statistics(); }
  /// "count=50 first=812 curr=790 min=781 max=903 avg=797.4 std=21", and perhaps " p5=783 median=792 p95=840".
  std::string text(bool with_percentiles) const;

 private:
  Series series_;
  double first_ = 0;
  double last_ = 0;
};

}  // namespace edgewise::compat::benchmark
