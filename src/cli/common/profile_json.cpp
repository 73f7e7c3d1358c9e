#include "cli/common/profile_json.h"

#include <algorithm>

#include "base/sha256.h"
#include "cli/common/json.h"
#include "cli/common/machine.h"
#include "diagnose/explanation.h"
#include "runtime/runner.h"
#include "runtime/settings.h"
#include "runtime/stage.h"

namespace edgewise::cli {

Json conditions_json(const Runner& runner) {
  std::vector<std::string> devices;
  for (const Backend* accelerator : runner.settings().accelerators()) {
    if (const auto seen = accelerator->devices(); !seen.empty()) devices.push_back(seen.front());
  }
  Json machine = describe_machine();
  machine.set("accelerators", devices);
  return {{"model", runner.model().name()},
          {"model_sha256", sha256_of_file(runner.model().file())},
          {"machine", machine},
          {"backends", runner.backend_names()},
          {"auto", runner.settings().measured},
          {"threads", runner.threads()},
          {"exact", runner.exact()}};
}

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

Json coverage_json(const PlanReport& plan) {
  struct Share {
    std::string backend;
    int64_t nodes = 0;
    int64_t multiply_adds = 0;
  };
  std::vector<Share> shares;
  const auto share_of = [&](const std::string& backend) -> Share& {
    const auto found = std::ranges::find(shares, backend, &Share::backend);
    return found != shares.end() ? *found : shares.emplace_back(Share{backend});
  };
  const Explanation explanation = explain(plan, 1);
  for (const Explanation::ModelNode& node : explanation.nodes) ++share_of(node.backend).nodes;
  for (const Explanation::Partition& part : explanation.partitions)
    share_of(part.backend).multiply_adds += part.multiply_adds;
  return array_of(shares, [](const Share& share) {
    return Json{{"backend", share.backend}, {"nodes", share.nodes}, {"multiply_adds", share.multiply_adds}};
  });
}

Json arena_json(const PlanReport& plan) {
  if (plan.stages.empty()) return {};
  const Stage& stage = **std::ranges::max_element(plan.stages, {}, &Stage::arena_bytes);
  Json buffers = Json::array();
  for (const ArenaBuffer& buffer : stage.memory().buffers) {
    if (buffer.size == 0) continue;
    const StepReport writer = stage.report(buffer.first_step);
    buffers.push_back({{"offset", buffer.offset},
                       {"bytes", buffer.size},
                       {"first_step", buffer.first_step},
                       {"last_step", std::min(buffer.last_step, stage.steps().size() - 1)},
                       {"op", writer.op},
                       {"node", writer.names.empty() ? "" : writer.names.back()}});
  }
  return {{"bytes", stage.arena_bytes()}, {"steps", stage.steps().size()}, {"buffers", buffers}};
}

}  // namespace edgewise::cli
