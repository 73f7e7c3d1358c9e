#include "cli/bench.h"
#include "cli/json.h"

namespace edgewise::cli {
namespace {

Json profile_json(const Profile& profile) {
  const auto with_cost = [&](Json json, const Cost& cost) {
    json.update(Json{{"calls", cost.calls},
                     {"ms", cost.milliseconds},
                     {"share", cost.share_of(profile.total)},
                     {"multiply_adds", cost.multiply_adds},
                     {"gmacs", cost.gmacs()}});
    return json;
  };
  const auto step_json = [&](const Profile::Step& step) {
    const StepReport& report = step.report;
    return with_cost({{"nodes", report.names},
                      {"model_ops", report.model_ops},
                      {"op", report.op},
                      {"backend", report.backend},
                      {"kernel", report.kernel},
                      {"refusals", report.refusals},
                      {"outputs", array_of(report.outputs, type_json)}},
                     step.cost);
  };
  const auto operator_json = [&](const Profile::Operator& row) {
    return with_cost({{"op", row.op}, {"backend", row.backend}, {"steps", row.steps}}, row.cost);
  };
  return {{"runs", profile.runs},
          {"total_ms", profile.total.milliseconds},
          {"steps", array_of(profile.steps, step_json)},
          {"operators", array_of(profile.operators, operator_json)}};
}

}  // namespace

Json to_json(const Benchmark& benchmark) {
  const Statistics& latency = benchmark.latency.milliseconds;
  Json json = {{"model", benchmark.model},
               {"backends", benchmark.backends},
               {"threads", benchmark.threads},
               {"exact", benchmark.exact},
               {"inputs", array_of(benchmark.inputs, input_json)},
               {"init_ms", benchmark.load_ms + benchmark.prepare_ms},
               {"load_ms", benchmark.load_ms},
               {"prepare_ms", benchmark.prepare_ms},
               {"init_memory_bytes", benchmark.init_memory_bytes},
               {"first_run_ms", benchmark.first_run_ms},
               {"runs", latency.count},
               {"latency_ms",
                {{"min", latency.min},
                 {"median", latency.median},
                 {"mean", latency.mean},
                 {"p95", latency.p95},
                 {"max", latency.max},
                 {"deviation", latency.deviation}}},
               {"cpu_ms", benchmark.latency.cpu_milliseconds},
               {"peak_memory_bytes", benchmark.peak_memory_bytes},
               {"arena_bytes", benchmark.arena_bytes},
               {"multiply_adds", benchmark.multiply_adds}};
  if (benchmark.profile) json.set("profile", profile_json(*benchmark.profile));
  return json;
}

}  // namespace edgewise::cli
