#include "runtime/program.h"

#include <algorithm>
#include <cstring>
#include <map>

#include "backends/npu/npu.h"
#include "backends/npu/offering.h"
#include "passes/passes.h"
#include "runtime/workspace.h"

namespace edgewise {
namespace {

/// A plan holds no weights and no arena, only its graph and per-channel tables. Past this many, the older half goes.
constexpr size_t kMaxPlans = 128;

}  // namespace

struct Program::Plan {
  std::vector<GraphTensor> arguments;  ///< What it was specialised for.
  Bytes deciding_values;               ///< Those of the previous plan's deciding output.
  std::unique_ptr<Stage> stage;
  std::optional<Cursor> rest;
  std::optional<size_t> deciding_output;
  Plans next_plans;
  uint64_t last_use = 0;
  uint64_t last_run = 0;  ///< The workspace's run, which may call this program many times.

  bool serves(const Plan* previous, std::span<const Tensor* const> given,
              std::span<const ConstantPtr> constants) const {
    if (previous != nullptr && previous->deciding_output) {
      const Tensor& deciding = *given[*previous->deciding_output];
      if (std::string_view(deciding.data<char>(), deciding.byte_size()) != deciding_values.text()) return false;
    }
    for (size_t i = 0; i < given.size(); ++i) {
      if (arguments[i].type != given[i]->type()) return false;
      if (previous == nullptr && arguments[i].constant.get() != (constants.empty() ? nullptr : constants[i].get())) {
        return false;
      }
    }
    return true;
  }
};

Program::Program(Workspace& workspace, size_t graph, std::vector<TensorId> inputs, std::vector<TensorId> outputs)
    : workspace_(workspace),
      graph_(graph),
      specializer_(workspace.model().source(), workspace.model().folder(), workspace.settings().custom_operators, graph,
                   std::move(inputs), outputs),
      results_(outputs.size()),
      copies_(outputs.size()) {}

Program::~Program() = default;

void Program::prepare(std::span<const Tensor* const> arguments) {
  begin();
  const Plan& plan = enter(nullptr, 0, arguments, {});
  if (plan.rest) {
    copies_.assign(copies_.size(), Tensor());
  } else {
    publish(*plan.stage);
  }
}

void Program::run(std::span<const Tensor* const> arguments, std::span<const ConstantPtr> constants) {
  begin();
  Plan* plan = &enter(nullptr, 0, arguments, constants);
  plan->stage->run();
  for (size_t depth = 1; plan->rest; ++depth) {
    plan = &enter(plan, depth, plan->stage->outputs(), {});
    plan->stage->run();
  }
  publish(*plan->stage);
}

template <typename Visitor>
void Program::for_each_plan(Visitor visit) const {
  std::vector<Plan*> pending;
  for (const auto& plan : first_plans_) pending.push_back(plan.get());
  for (size_t i = 0; i < pending.size(); ++i) {
    Plan& plan = *pending[i];
    visit(plan);
    for (const auto& next : plan.next_plans) pending.push_back(next.get());
  }
}

void Program::begin() {
  std::ranges::fill(results_, nullptr);
  complete_ = false;
  ++clock_;
  if (plan_count_ <= kMaxPlans + arenas_.size()) return;

  // A plan is used whenever one that follows it is, so dropping by age never cuts a newer plan off.
  std::vector<uint64_t> uses;
  for_each_plan([&](const Plan& plan) { uses.push_back(plan.last_use); });
  std::ranges::sort(uses);
  const uint64_t cutoff = std::min(uses[uses.size() / 2] + 1, uses.back());
  const auto is_old = [&](const auto& plan) { return plan->last_use < cutoff; };
  std::erase_if(first_plans_, is_old);
  for_each_plan([&](Plan& plan) { std::erase_if(plan.next_plans, is_old); });
  plan_count_ = std::ranges::count_if(uses, [&](uint64_t use) { return use >= cutoff; });
  const ForkGuard::Scope planning(workspace_.model().planning());
  workspace_.model().weights().drop_unused();
}

Program::Plan& Program::enter(Plan* previous, size_t depth, std::span<const Tensor* const> arguments,
                              std::span<const ConstantPtr> constants) {
  Plans& plans = previous != nullptr ? previous->next_plans : first_plans_;
  auto found = std::ranges::find_if(plans, [&](const auto& p) { return p->serves(previous, arguments, constants); });
  if (found == plans.end()) {
    found = plans.insert(found, make_plan(previous, arguments, constants));
    ++plan_count_;
  }
  std::rotate(plans.begin(), found, found + 1);
  Plan& plan = *plans.front();
  plan.last_use = clock_;
  plan.last_run = workspace_.run_number();

  if (depth == arenas_.size()) arenas_.emplace_back();
  Arena& arena = arenas_[depth];
  if (const size_t size = plan.stage->arena_bytes(); !arena.memory || arena.size < size) {
    arena = {};
    arena = {allocate(size), size};
  }
  plan.stage->bind(arguments, arena.memory.get());
  return plan;
}

std::unique_ptr<Program::Plan> Program::make_plan(const Plan* previous, std::span<const Tensor* const> arguments,
                                                  std::span<const ConstantPtr> constants) {
  const ForkGuard::Scope planning(workspace_.model().planning());
  auto plan = std::make_unique<Plan>();
  for (size_t i = 0; i < arguments.size(); ++i) {
    plan->arguments.push_back({arguments[i]->type(), constants.empty() ? nullptr : constants[i]});
  }
  if (previous != nullptr && previous->deciding_output) {
    const Tensor& deciding = *arguments[*previous->deciding_output];
    plan->deciding_values = Bytes::copy_of(deciding.data(), deciding.byte_size());
    plan->arguments[*previous->deciding_output].constant = Constant::stored(plan->deciding_values);
  }
  Segment segment = specialize(previous, plan->arguments);
  optimize(segment.graph, workspace_.model().folder());
  if (workspace_.on_planned) workspace_.on_planned(segment.graph);
  plan->stage = std::make_unique<Stage>(std::move(segment.graph), workspace_);
  plan->rest = std::move(segment.rest);
  plan->deciding_output = segment.deciding_output;
  return plan;
}

/// An NPU's delegate takes its share before any pass.
Segment Program::specialize(const Plan* previous, std::span<const GraphTensor> arguments) {
  const Cursor from = previous != nullptr ? *previous->rest : specializer_.start();
  if (workspace_.npu == nullptr) return specializer_.specialize(from, arguments);
  const LoadedModel& model = workspace_.model();
  npu::Offering offering(model.file(), model.source(), graph_, model.folder());
  Segment segment = specializer_.specialize(from, arguments, std::bind_front(&npu::Offering::keep, &offering));
  offering.finish(segment.graph);
  workspace_.npu->ask(segment.graph, previous != nullptr);
  return segment;
}

void Program::publish(const Stage& last) {
  for (size_t i = 0; i < results_.size(); ++i) {
    if (last.owns_output(i)) {
      results_[i] = last.outputs()[i];
    } else {
      copies_[i] = *last.outputs()[i];
    }
  }
  complete_ = true;
}

void Program::clear_times() {
  for_each_plan([](const Plan& plan) { plan.stage->clear_times(); });
}

void Program::add_to(PlanReport& report) const {
  // Plans for different shapes or values repeat the same steps; those share a row.
  using Identity = std::pair<std::vector<std::string>, std::string>;
  std::map<std::pair<Identity, int>, size_t> rows;
  bool used = false;
  for_each_plan([&](const Plan& plan) {
    if (plan.last_run != workspace_.run_number() && !plan.stage->has_times()) return;
    used = true;
    report.stages.push_back(plan.stage.get());
    std::map<Identity, int> repeats;
    for (StepReport& step : plan.stage->report()) {
      const Identity identity(step.names, step.op);
      const auto [row, is_new] = rows.emplace(std::pair(identity, repeats[identity]++), report.steps.size());
      if (is_new) {
        report.steps.push_back(std::move(step));
      } else {
        report.steps[row->second].calls += step.calls;
        report.steps[row->second].seconds += step.seconds;
      }
    }
  });
  if (!used) return;
  for (const Arena& arena : arenas_) report.arena_bytes += arena.size;
  report.complete = report.complete && complete_;
}

}  // namespace edgewise
