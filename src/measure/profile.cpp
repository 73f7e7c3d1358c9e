#include "measure/profile.h"

#include <algorithm>

#include "base/checked.h"
#include "runtime/runner.h"

namespace edgewise {
namespace {

Profile::Operator& row_for(std::vector<Profile::Operator>& rows, const StepReport& step) {
  for (Profile::Operator& row : rows) {
    if (row.op == step.op && row.backend == step.backend) return row;
  }
  return rows.emplace_back(Profile::Operator{.op = step.op, .backend = step.backend});
}

}  // namespace

Cost& Cost::operator+=(const Cost& other) {
  calls += other.calls;
  milliseconds += other.milliseconds;
  multiply_adds += other.multiply_adds;
  return *this;
}

Profile summarise_profile(const PlanReport& report, int64_t runs) {
  Profile profile{.runs = runs};
  for (const StepReport& step : report.steps) {
    const double calls = static_cast<double>(step.calls) / static_cast<double>(runs);
    const Cost cost{calls, 1e3 * step.seconds / static_cast<double>(runs),
                    calls * static_cast<double>(step.multiply_adds)};
    profile.steps.push_back({step, cost});
    Profile::Operator& row = row_for(profile.operators, step);
    ++row.steps;
    row.cost += cost;
    profile.total += cost;
  }
  std::ranges::sort(profile.operators, std::greater(), [](const auto& row) { return row.cost.milliseconds; });
  return profile;
}

Profile measure_profile(Runner& runner, RunLength length) {
  return measure_profile(runner, length, [&] { runner.run(); });
}

Profile measure_profile(Runner& runner, RunLength length, FunctionRef<void()> run) {
  runner.set_profiling(true);
  const int64_t runs = measure_latency(run, length).milliseconds.count;
  const PlanReport report = runner.report();
  runner.set_profiling(false);
  return summarise_profile(report, runs);
}

int64_t total_multiply_adds(const PlanReport& report) {
  int64_t total = 0;
  for (const StepReport& step : report.steps) total = checked_add(total, step.multiply_adds);
  return total;
}

}  // namespace edgewise
