// Time per node, and the original's tables of it.
#pragma once

#include <string>
#include <vector>

#include "compat/benchmark_model/timings.h"
#include "runtime/runner.h"

namespace edgewise::compat::benchmark {

struct NodeProfile {
  /// One step. Times are per call, in microseconds.
  struct Row {
    std::string type;
    std::string name;
    double first = 0;
    double mean = 0;
    double calls = 1;  ///< Per run.

    double per_run() const { return mean * calls; }
  };

  /// From the reports after the first profiled run, and after the last.
  static NodeProfile of_runs(const LoadedModel& model, const PlanReport& first, const PlanReport& last, Timings runs);

  std::vector<Row> rows;
  Timings runs;
};

/// "Run Order", "Top by Computation Time" and "Summary by node type".
std::string profile_tables(const NodeProfile& profile, bool csv);

}  // namespace edgewise::compat::benchmark
