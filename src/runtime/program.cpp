#include "runtime/program.h"

#include <algorithm>
#include <map>

#include "runtime/workspace.h"

namespace edgewise {
namespace {

/// A later stage may be handed a view of an argument.
bool lies_within(const Tensor& part, std::span<const Tensor* const> wholes) {
  return std::ranges::any_of(wholes, [&](const Tensor* whole) {
    return !std::less()(part.data(), whole->data()) && std::less()(part.data(), whole->data() + whole->byte_size());
  });
}

}  // namespace

Program::Program(Workspace& workspace, size_t graph, std::vector<TensorId> inputs, std::vector<TensorId> outputs,
                 size_t carried, bool separate_results)
    : workspace_(workspace),
      plans_(workspace, graph, std::move(inputs), outputs, carried, separate_results),
      result_memory_(outputs.size()),
      result_addresses_(outputs.size()),
      results_(outputs.size()),
      copies_(outputs.size()) {}

void Program::prepare(std::span<const Tensor* const> arguments) {
  begin();
  const auto [plan, stage] = enter({.arguments = arguments, .needs_longest_stage = true}, 0, {});
  if (plan.rest) {
    copies_.assign(copies_.size(), Tensor());
  } else {
    publish(stage);
  }
}

void Program::run(std::span<const Tensor* const> arguments, std::span<const ConstantPtr> constants,
                  std::span<const Tensor* const> unpadded) {
  begin();
  PlanCache::Call call{nullptr, arguments, constants};
  for (size_t depth = 0;; ++depth) {
    const auto [plan, stage] = enter(call, depth, unpadded);
    stage.run();
    if (!plan.rest) return publish(stage);
    call = {&plan, stage.outputs()};
  }
}

void Program::begin() {
  std::ranges::fill(results_, nullptr);
  complete_ = false;
}

PlanCache::Found Program::enter(const PlanCache::Call& call, size_t depth, std::span<const Tensor* const> unpadded) {
  const auto [plan, stage] = plans_.find(call);
  if (depth == 0 && !plan.paged.empty()) workspace_.carried.arrange(plan.paged);
  if (!plan.rest) give_results_memory(stage, call.arguments, unpadded);

  if (depth == levels_.size()) levels_.emplace_back();
  Level& level = levels_[depth];
  if (!level.arena || level.arena_bytes < stage.arena_bytes()) {
    // Growing by half at least makes this rare, and what is never touched takes no memory.
    const size_t size = std::max(stage.arena_bytes(), level.arena_bytes + level.arena_bytes / 2);
    level.arena = nullptr;
    level.arena = allocate(size);
    level.arena_bytes = size;
  }

  std::span<const Tensor* const> arguments = call.arguments;
  if (!unpadded.empty()) {
    level.arguments.assign(arguments.begin(), arguments.end());
    level.padded_copies.resize(arguments.size());
    for (size_t i = 0; i < arguments.size(); ++i) {
      if (!stage.reads_past(i) || !lies_within(*arguments[i], unpadded)) continue;
      level.padded_copies[i] = *arguments[i];
      level.arguments[i] = &level.padded_copies[i];
    }
    arguments = level.arguments;
  }
  stage.bind(arguments, level.arena.get(), result_addresses_);
  return {plan, stage};
}

void Program::give_results_memory(const Stage& last, std::span<const Tensor* const> arguments,
                                  std::span<const Tensor* const> unpadded) {
  for (size_t i = 0; i < result_memory_.size(); ++i) {
    const std::optional<size_t> bytes = last.result_bytes(i);
    if (!bytes) {
      if (result_memory_[i].current()) result_memory_[i] = {};
      continue;
    }
    // A caller may write to the arrays that it holds, so one that it has lent must not become part of another.
    const std::optional<size_t> extended = last.extended_argument(i);
    const Tensor* prefix = extended && !lies_within(*arguments[*extended], unpadded) ? arguments[*extended] : nullptr;
    result_addresses_[i] = prefix != nullptr ? result_memory_[i].extend(prefix->values<std::byte>(), *bytes)
                                             : result_memory_[i].take(*bytes);
  }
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
  plans_.for_each_instance([](const Plan::Instance& instance) { instance.stage->clear_times(); });
}

void Program::add_to(PlanReport& report) const {
  // Plans for different shapes or values repeat the same steps; those share a row.
  using Identity = std::pair<std::vector<std::string>, std::string>;
  std::map<std::pair<Identity, int>, size_t> rows;
  bool used = false;
  plans_.for_each_instance([&](const Plan::Instance& instance) {
    if (instance.last_run != workspace_.run_number() && !instance.stage->has_times()) return;
    used = true;
    report.stages.push_back(instance.stage.get());
    std::map<Identity, int> repeats;
    for (StepReport& step : instance.stage->report()) {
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
  for (const Level& level : levels_) report.arena_bytes += level.arena_bytes;
  report.complete = report.complete && complete_;
}

}  // namespace edgewise
