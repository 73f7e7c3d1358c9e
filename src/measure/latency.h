// Timing repeated runs.
#pragma once

#include <cstdint>

#include "base/function_ref.h"
#include "measure/statistics.h"

namespace edgewise {

/// Runs go on until both minimums are met.
struct RunLength {
  int64_t runs = 1;
  double seconds = 0;
};

struct Latency {
  Statistics milliseconds;
  double cpu_milliseconds = 0;  ///< Per run, summed over threads.
};

Latency measure_latency(FunctionRef<void()> run, RunLength length);

}  // namespace edgewise
