#include "cli/measure/trace.h"

#include <algorithm>

#include "runtime/runner.h"
#include "runtime/stage.h"

namespace edgewise {

void Trace::add(std::string_view name, std::string_view category, double seconds, const Json& details) {
  add_at(clock_.seconds(), name, category, seconds, details);
}

void Trace::add_at(double end, std::string_view name, std::string_view category, double seconds, const Json& details) {
  events_.push_back({{"name", name},
                     {"cat", category},
                     {"ph", "X"},
                     {"ts", 1e6 * (end - seconds)},
                     {"dur", 1e6 * seconds},
                     {"pid", 1},
                     {"tid", 1},
                     {"args", details}});
}

void Trace::add_runs(Runner& runner) {
  constexpr int kRuns = 5;
  constexpr size_t kMostStepsPerRun = 20'000;
  struct Ending {
    const Stage* stage;
    size_t step;
    double at;
    double seconds;
  };
  // Steps are only noted as they end, and described afterwards, so that the timeline has no gaps of our making.
  std::vector<Ending> endings;
  endings.reserve(kMostStepsPerRun);
  runner.set_profiling(true, [&](const Stage& stage, size_t step, double seconds) {
    if (endings.size() < kMostStepsPerRun) endings.push_back({&stage, step, clock_.seconds(), seconds});
  });
  for (int run = 0; run < kRuns; ++run) {
    endings.clear();
    const Stopwatch watch;
    runner.run();
    add("run", "edgewise", watch.seconds());
    const std::vector<const Stage*> alive = runner.report().stages;
    for (const Ending& ending : endings) {
      if (std::ranges::count(alive, ending.stage) == 0) continue;
      const StepReport step = ending.stage->report(ending.step);
      add_at(ending.at, step.op, step.backend, ending.seconds,
             {{"nodes", step.names}, {"backend", step.backend}, {"kernel", step.kernel}});
    }
  }
  runner.set_profiling(false);
}

Json Trace::to_json() const { return {{"displayTimeUnit", "ms"}, {"traceEvents", events_}}; }

}  // namespace edgewise
