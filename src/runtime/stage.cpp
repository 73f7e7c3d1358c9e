#include "runtime/stage.h"

#include <algorithm>
#include <utility>

#include "backends/npu/original.h"
#include "base/stopwatch.h"
#include "runtime/measured_placement.h"
#include "runtime/npu_fallback.h"
#include "runtime/workspace.h"

namespace edgewise {
namespace {

void refine_placement(const Graph& graph, Placement& placement, Workspace& workspace) {
  const Settings& settings = workspace.settings();
  for (const Backend* accelerator : settings.accelerators()) {
    limit_partitions(graph, placement, *accelerator, settings.partition_limits);
  }
  if (settings.measured && !needs_npu(graph)) keep_what_is_faster(graph, placement, workspace);
}

}  // namespace

Stage::Stage(Graph graph, Workspace& workspace, std::optional<Placement> placement)
    : workspace_(workspace),
      graph_(std::move(graph)),
      placement_(placement ? std::move(*placement)
                           : Placement(workspace.context_for(graph_), workspace.settings().backends)) {
  NpuFallback fallback(graph_, placement_, workspace, placement.has_value());
  do {
    steps_.clear();
    fallback.apply();
    if (!placement) refine_placement(graph_, placement_, workspace);
    if (fallback.is_needed()) continue;
    gather_partitions(graph_, placement_);
    steps_ = compile(workspace.context_for(graph_), placement_);
  } while (fallback.is_needed());
  memory_ = plan_memory(graph_, steps_);
  require_within(Limit::ArenaBytes, static_cast<int64_t>(memory_.arena_bytes), "a run needs {} bytes of working memory",
                 memory_.arena_bytes);
  make_tensors();
  make_calls();
  for (const TensorId id : graph_.outputs) outputs_.push_back(&tensors_[id]);
}

void Stage::make_tensors() {
  tensors_.resize(graph_.tensors.size());
  for (TensorId id = 0; id < std::ssize(tensors_); ++id) {
    const Location& location = memory_.tensors[id];
    if (location.kind == Location::Unused || location.kind == Location::Dynamic) continue;
    tensors_[id] = Tensor::borrow(graph_.type(id), nullptr);
    if (location.kind == Location::Argument) argument_views_.push_back(id);
    if (location.kind == Location::Constant) {
      const Bytes& bytes = constants_.emplace_back(graph_.tensors[location.base].constant->bytes());
      tensors_[id].point_to(const_cast<std::byte*>(bytes.data()) + location.offset);
    }
  }
}

void Stage::make_calls() {
  size_t count = 0;
  for (const Step& step : steps_) count += step.inputs.size() + step.outputs.size();
  operands_.reserve(count);
  const auto gather = [&](const std::vector<TensorId>& ids) {
    for (const TensorId id : ids) operands_.push_back(id == kNoTensor ? nullptr : &tensors_[id]);
    return std::span(operands_).last(ids.size());
  };
  for (size_t i = 0; i < steps_.size(); ++i) {
    if (steps_[i].view_offset) continue;
    const std::span<Tensor*> inputs = gather(steps_[i].inputs);
    calls_.push_back({i, {{inputs.data(), inputs.size()}, gather(steps_[i].outputs), nullptr, &workspace_}});
  }
}

void Stage::bind(std::span<const Tensor* const> arguments, std::byte* arena) {
  for (const TensorId id : argument_views_) {
    const Location& location = memory_.tensors[id];
    tensors_[id].point_to(const_cast<std::byte*>(arguments[location.base]->data()) + location.offset);
  }
  if (std::exchange(arena_, arena) == arena) return;
  for (size_t id = 0; id < tensors_.size(); ++id) {
    if (memory_.tensors[id].kind == Location::Arena) tensors_[id].point_to(arena + memory_.tensors[id].offset);
  }
  for (Call& call : calls_) call.operands.scratch = arena + memory_.scratch_offsets[call.step];
}

void Stage::run() {
  const Workspace::Running running(workspace_, *this);
  const bool timed = workspace_.profiling();
  for (Call& call : calls_) {
    workspace_.watchdog.check();
    try {
      timed ? run_timed(call) : steps_[call.step].run(call.operands);
    } catch (const Error& error) {
      throw with_context(error, describe(graph_.nodes[steps_[call.step].nodes.front()]));
    }
  }
}

void Stage::run_timed(Call& call) {
  double& accounted = workspace_.accounted_seconds();
  const double before = accounted;
  const Step& step = steps_[call.step];
  const Stopwatch watch;
  const double on_device = step.run_timed ? step.run_timed(call.operands) : (step.run(call.operands), 0);
  const double elapsed = watch.seconds();
  call.seconds += step.run_timed ? on_device : elapsed - (accounted - before);  // Less what nested graphs took.
  ++call.count;
  accounted = before + elapsed;
  if (workspace_.step_observer) workspace_.step_observer(*this, call.step, elapsed);
}

bool Stage::owns_output(size_t index) const {
  const Location::Kind kind = memory_.tensors[graph_.outputs[index]].kind;
  return kind == Location::Arena || kind == Location::Dynamic;
}

ConstantPtr Stage::constant_behind(const Tensor* tensor) const {
  const Tensor* first = tensors_.data();
  if (std::less()(tensor, first) || !std::less()(tensor, first + tensors_.size())) return nullptr;
  return graph_.tensors[tensor - first].constant;
}

void Stage::clear_times() {
  for (Call& call : calls_) call = {call.step, call.operands};
}

std::vector<StepReport> Stage::report() const {
  std::vector<StepReport> reports;
  for (const Call& call : calls_) reports.push_back(report(call.step));
  return reports;
}

StepReport Stage::report(size_t index) const {
  const PlacedStep& step = steps_[index];
  StepReport report{.backend = std::string(step.backend->name()), .kernel = step.kernel};
  if (const auto call = std::ranges::lower_bound(calls_, index, {}, &Call::step); !step.view_offset) {
    report.calls = call->count;
    report.seconds = call->seconds;
  }
  if (step.transfer) {
    report.op = kTransferOp;
    for (const TensorId id : step.outputs.empty() ? step.inputs : step.outputs)
      report.outputs.push_back(graph_.type(id));
    return report;
  }
  report.refusals = placement_.refusals(step.nodes.front());
  for (const NodeId id : step.nodes) {
    const Node& node = graph_.nodes[id];
    report.op += fmt::format("{}{}", report.op.empty() ? "" : "+", node.op.name());
    report.multiply_adds += node.multiply_adds;
    for (const SourceNode* origin : node.origins) {
      if (std::ranges::count(report.origins, origin) > 0) continue;
      report.origins.push_back(origin);
      report.names.push_back(origin->name);
      report.model_ops.push_back(origin->op);
    }
  }
  const Node& last = graph_.nodes[step.nodes.back()];
  if (last.op.as<npu::Original>() != nullptr) report.op = "Delegate";
  for (const TensorId id : last.outputs) report.outputs.push_back(last.dynamic ? tensors_[id].type() : graph_.type(id));
  return report;
}

}  // namespace edgewise
