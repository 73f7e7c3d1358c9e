// The Protocol Buffers messages that the original writes.
#pragma once

#include <string>

#include "compat/benchmark_model/node_profile.h"

namespace edgewise::compat::benchmark {

struct Results {
  std::string name;
  double model_megabytes = 0;
  double input_bytes = 0;
  double init_microseconds = 0;
  Timings warm_up;
  Timings timed;
  int64_t init_bytes = 0;  ///< Growth of the peak resident memory.
  int64_t overall_bytes = 0;
  int64_t peak_bytes = 0;
};

/// A BenchmarkResult.
std::string result_message(const Results& results);
/// A BenchmarkProfilingData.
std::string profile_message(const std::string& model, const NodeProfile& start_up, const NodeProfile& runs);
/// A tensorflow.Example, with a feature for each output.
std::string outputs_message(const Runner& runner);

}  // namespace edgewise::compat::benchmark
