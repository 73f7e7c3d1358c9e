// Where a run's time goes.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "measure/latency.h"
#include "runtime/report.h"

namespace edgewise {

class Runner;

/// Means per run of the model.
struct Cost {
  double calls = 0;
  double milliseconds = 0;
  double multiply_adds = 0;

  Cost& operator+=(const Cost& other);
  /// Billions of multiply-adds per second.
  double gmacs() const { return milliseconds > 0 ? 1e-6 * multiply_adds / milliseconds : 0; }
  double share_of(const Cost& total) const { return total.milliseconds > 0 ? milliseconds / total.milliseconds : 0; }
};

struct Profile {
  struct Step {
    StepReport report;
    Cost cost;
  };
  struct Operator {
    std::string op;
    std::string backend;
    int steps = 0;
    Cost cost;
  };

  int64_t runs = 0;
  std::vector<Step> steps;          ///< In the plan's order.
  std::vector<Operator> operators;  ///< The slowest first.
  Cost total;
};

/// From a report whose calls and times were summed over `runs` runs.
Profile summarise_profile(const PlanReport& report, int64_t runs);

/// Makes runs of its own, because timing each step slows a run down.
Profile measure_profile(Runner& runner, RunLength length);
/// The same where a run takes more than `runner.run()`.
Profile measure_profile(Runner& runner, RunLength length, FunctionRef<void()> run);

int64_t total_multiply_adds(const PlanReport& report);

}  // namespace edgewise
