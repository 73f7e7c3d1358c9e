#include "runtime/stage.h"

#include <algorithm>
#include <map>
#include <utility>

#include "base/os/file.h"
#include "base/stopwatch.h"
#include "graph/resizing.h"
#include "graph/subgraph.h"
#include "runtime/measured_placement.h"
#include "runtime/whole_node_fallback.h"
#include "runtime/workspace.h"

namespace edgewise {
namespace {

void refine_placement(const Graph& graph, Placement& placement, Workspace& workspace) {
  const Settings& settings = workspace.settings();
  for (const Backend* accelerator : settings.accelerators()) {
    limit_partitions(graph, placement, *accelerator, settings.partition_limits);
  }
  if (settings.measured && !has_vendor_operator(graph)) keep_what_is_faster(graph, placement, workspace);
}

}  // namespace

Stage::Stage(Graph graph, Workspace& workspace, std::optional<Placement> placement, bool separate_results)
    : workspace_(workspace),
      graph_(std::move(graph)),
      placement_(placement ? std::move(*placement)
                           : Placement(workspace.context_for(graph_), workspace.settings().backends)),
      separate_results_(separate_results) {
  WholeNodeFallback fallback(graph_, placement_, workspace, placement.has_value());
  do {
    steps_.clear();
    fallback.apply();
    if (!placement) refine_placement(graph_, placement_, workspace);
    if (fallback.is_needed()) continue;
    gather_partitions(graph_, placement_);
    steps_ = compile(workspace.context_for(graph_), placement_);
  } while (fallback.is_needed());
  if (graph_.trace) find_sections();
  tensors_.resize(graph_.tensors.size());
  for (const TensorId id : graph_.outputs) outputs_.push_back(&tensors_[id]);
  lay_out();
}

void Stage::find_sections() {
  constexpr size_t kLargestParameter = 16 << 10;
  last_readers_ = find_last_readers(graph_);
  std::vector<Section*> sections_by_node(graph_.nodes.size());
  sections_.reserve(graph_.nodes.size());
  // An accelerator's partitions are compiled whole.
  const auto is_accelerated = [&](NodeId id) {
    return placement_.backend_of(id) != nullptr && placement_.backend_of(id)->is_accelerator();
  };
  const bool partitions_vary = std::ranges::any_of(
      all_nodes(graph_), [&](NodeId id) { return is_accelerated(id) && graph_.varies(graph_.nodes[id]); });
  for (const NodeId id : all_nodes(graph_)) {
    if (!graph_.varies(graph_.nodes[id]) && !(partitions_vary && is_accelerated(id))) continue;
    if (varying_nodes_.empty() || varying_nodes_.back() != id - 1) sections_.push_back({varying_nodes_.size()});
    varying_nodes_.push_back(id);
    ++sections_.back().node_count;
    sections_by_node[id] = &sections_.back();
    for (const TensorId input : graph_.nodes[id].inputs) {
      if (graph_.is_constant(input) && graph_.type(input).byte_size() <= kLargestParameter) {
        parameters_.push_back(graph_.tensors[input].constant->bytes());
      }
    }
  }
  for (size_t i = 0; i < steps_.size(); ++i) {
    Section* section = sections_by_node[steps_[i].nodes.front()];
    if (section != nullptr && section->step_count++ == 0) section->first_step = i;
  }
  for (TensorId id = 0; id < std::ssize(graph_.tensors); ++id) {
    if (graph_.varies(id)) varying_tensors_.push_back(id);
  }
}

void Stage::resize(TermValues terms) {
  resize_graph(graph_, terms, varying_tensors_, varying_nodes_);
  CompileContext context = workspace_.context_for(graph_);
  context.last_readers = last_readers_;
  bool layout_serves = true;
  for (Section& section : sections_) layout_serves = compile_again(section, context) && layout_serves;
  if (!layout_serves) return lay_out();
  for (const TensorId id : varying_tensors_) {
    if (memory_.tensors[id].kind != Location::Unused)
      tensors_[id] = Tensor::borrow(graph_.type(id), tensors_[id].data());
  }
}

bool Stage::compile_again(Section& section, const CompileContext& context) {
  const std::span nodes = std::span(varying_nodes_).subspan(section.first_node, section.node_count);
  for (const NodeId id : nodes) placement_.reconsider(context, id);
  std::vector<PlacedStep> fresh;
  fresh.reserve(section.step_count);
  compile_nodes(context, placement_, nodes, fresh);

  const auto first = steps_.begin() + static_cast<ptrdiff_t>(section.first_step);
  if (fresh.size() != section.step_count) {
    steps_.insert(steps_.erase(first, first + static_cast<ptrdiff_t>(section.step_count)),
                  std::make_move_iterator(fresh.begin()), std::make_move_iterator(fresh.end()));
    for (Section& later : std::span(sections_).subspan(&section - sections_.data() + 1)) {
      later.first_step += fresh.size() - section.step_count;
    }
    section.step_count = fresh.size();
    memory_.scratch_buffers.clear();  // Its steps are numbered otherwise.
    return false;
  }
  bool serves = !memory_.scratch_buffers.empty();
  for (size_t i = 0; i < fresh.size(); ++i) {
    PlacedStep& step = steps_[section.first_step + i];
    serves = serves && step.inputs == fresh[i].inputs && step.outputs == fresh[i].outputs &&
             step.view_offset == fresh[i].view_offset && step.exact_inputs == fresh[i].exact_inputs &&
             step.extends_input == fresh[i].extends_input && fits(graph_, memory_, fresh[i], section.first_step + i);
    step = std::move(fresh[i]);
  }
  return serves;
}

void Stage::lay_out() {
  memory_ = plan_memory(graph_, steps_, separate_results_);
  require_within(Limit::ArenaBytes, static_cast<int64_t>(memory_.arena_bytes), "a run needs {} bytes of working memory",
                 memory_.arena_bytes);
  make_tensors();
  make_calls();
  find_extensions();
  arena_ = nullptr;
}

void Stage::make_tensors() {
  const std::vector<Bytes> earlier_constants = std::exchange(constants_, {});  // Held, so none is computed again.
  outside_views_.clear();
  for (TensorId id = 0; id < std::ssize(tensors_); ++id) {
    const Location& location = memory_.tensors[id];
    if (location.kind == Location::Unused || location.kind == Location::Dynamic) continue;
    if (graph_.varies(id) || tensors_[id].type() != graph_.type(id))
      tensors_[id] = Tensor::borrow(graph_.type(id), nullptr);
    if (location.kind == Location::Argument || location.kind == Location::Result) outside_views_.push_back(id);
    if (location.kind == Location::Constant) {
      const Bytes& bytes = constants_.emplace_back(graph_.tensors[location.base].constant->bytes());
      tensors_[id].point_to(const_cast<std::byte*>(bytes.data()) + location.offset);
    }
  }
}

void Stage::make_calls() {
  std::map<NodeId, Call> timed;
  for (const Call& call : std::exchange(calls_, {})) {
    if (call.count > 0) timed.emplace(call.last_node, call);
  }
  size_t count = 0;
  for (const Step& step : steps_) count += step.inputs.size() + step.outputs.size();
  operands_.clear();
  operands_.reserve(count);
  const auto gather = [&](const std::vector<TensorId>& ids) {
    for (const TensorId id : ids) operands_.push_back(id == kNoTensor ? nullptr : &tensors_[id]);
    return std::span(operands_).last(ids.size());
  };
  reads_past_.assign(graph_.inputs.size(), false);
  for (size_t i = 0; i < steps_.size(); ++i) {
    const Step& step = steps_[i];
    if (step.view_offset) continue;
    const std::span<Tensor*> inputs = gather(step.inputs);
    Call& call = calls_.emplace_back(
        Call{i, step.nodes.back(), {{inputs.data(), inputs.size()}, gather(step.outputs), nullptr, &workspace_}});
    if (const auto earlier = timed.find(call.last_node); earlier != timed.end()) {
      call.count = earlier->second.count;
      call.seconds = earlier->second.seconds;
    }
    for (size_t k = 0; k < step.inputs.size(); ++k) {
      const bool is_exact = k < 64 && (step.exact_inputs >> k & 1) != 0;
      if (is_exact || step.inputs[k] == kNoTensor) continue;
      const Location& location = memory_.tensors[step.inputs[k]];
      if (location.kind == Location::Argument) reads_past_[location.base] = true;
    }
  }
}

void Stage::find_extensions() {
  extended_arguments_.assign(graph_.outputs.size(), std::nullopt);
  for (const Step& step : steps_) {
    if (!step.extends_input) continue;
    const Location& output = memory_.tensors[step.outputs.front()];
    const Location& input = memory_.tensors[step.inputs.front()];
    if (output.kind == Location::Result && input.kind == Location::Argument &&
        graph_.inputs[input.base] == step.inputs.front()) {
      extended_arguments_[output.base] = input.base;
    }
  }
}

size_t Stage::own_bytes() const {
  // A node with its tensors, its step and its tables, as measured on convolutional networks and transformers.
  constexpr size_t kBytesPerNode = 2 << 10;
  size_t bytes = graph_.nodes.size() * kBytesPerNode;
  for (const Bytes& constant : constants_) bytes += is_mapped(constant) ? 0 : constant.size();
  return bytes;
}

std::optional<size_t> Stage::result_bytes(size_t index) const {
  const TensorId id = memory_.results[index];
  return id != kNoTensor ? std::optional(graph_.type(id).byte_size()) : std::nullopt;
}

void Stage::bind(std::span<const Tensor* const> arguments, std::byte* arena, std::span<std::byte* const> results) {
  for (const TensorId id : outside_views_) {
    const Location& location = memory_.tensors[id];
    std::byte* base = location.kind == Location::Result ? results[location.base]
                                                        : const_cast<std::byte*>(arguments[location.base]->data());
    tensors_[id].point_to(base + location.offset);
  }
  if (std::exchange(arena_, arena) == arena) return;
  for (size_t id = 0; id < tensors_.size(); ++id) {
    if (memory_.tensors[id].kind == Location::Arena) tensors_[id].point_to(arena + memory_.tensors[id].offset);
  }
  for (Call& call : calls_) call.operands.scratch = arena + memory_.buffers[memory_.scratch_buffers[call.step]].offset;
}

void Stage::run() {
  const Workspace::Running running(workspace_, *this);
  const bool timed = workspace_.profiling();
  for (Call& call : calls_) {
    workspace_.watchdog.check();
    try {
      if (timed) {
        run_timed(call);
      } else {
        steps_[call.step].run(call.operands);
      }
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
  return kind != Location::Argument && kind != Location::Constant;
}

ConstantPtr Stage::constant_behind(const Tensor* tensor) const {
  const Tensor* first = tensors_.data();
  if (std::less()(tensor, first) || !std::less()(tensor, first + tensors_.size())) return nullptr;
  return graph_.tensors[tensor - first].constant;
}

void Stage::clear_times() {
  for (Call& call : calls_) call = {call.step, call.last_node, call.operands};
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
  if (last.op.as<WholeNode>() != nullptr) report.op = "Delegate";
  for (const TensorId id : last.outputs) report.outputs.push_back(last.dynamic ? tensors_[id].type() : graph_.type(id));
  return report;
}

}  // namespace edgewise
