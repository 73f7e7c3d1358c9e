#include "export/flatten.h"

#include <set>

#include "diagnose/census.h"
#include "graph/builder.h"
#include "ops/compose.h"
#include "ops/loop.h"
#include "ops/while.h"
#include "plan/specializer.h"

namespace edgewise {
namespace {

using Ids = std::vector<TensorId>;

/// Over all loops, so that nested ones cannot multiply it.
constexpr int64_t kMostLoopSteps = 4096;

class Flattener {
 public:
  Flattener(const SourceModel& model, ConstantFolder& folder, Graph& graph, std::vector<Obstacle>& obstacles)
      : model_(model), folder_(folder), graph_(graph), builder_(graph, folder), obstacles_(obstacles) {}

  void flatten(const EntryPoint& entry, const std::vector<GraphTensor>& arguments) {
    Ids ids;
    for (const GraphTensor& given : arguments) {
      ids.push_back(given.constant ? builder_.add_constant(given.type, given.constant)
                                   : builder_.add_input(given.type));
      input_names_[ids.back()] = entry.inputs[ids.size() - 1].name;
    }
    graph_.outputs = lower(entry.graph, tensors_of(entry.inputs), tensors_of(entry.outputs), ids);
  }

 private:
  Ids lower(size_t index, Ids inputs, Ids outputs, Ids arguments) {
    const CustomOperators none;
    Specializer specializer(model_, folder_, none, index, std::move(inputs), std::move(outputs));
    for (Cursor cursor = specializer.start();;) {
      std::vector<GraphTensor> tensors;
      for (const TensorId id : arguments) tensors.push_back(graph_.tensors[id]);
      Segment segment = specializer.specialize(cursor, tensors);
      arguments = append(segment.graph, arguments);
      if (!segment.rest) return arguments;
      cursor = std::move(*segment.rest);
      if (!segment.deciding_output) continue;
      TensorId& deciding = arguments[*segment.deciding_output];
      const Cursor::Frame& frame = cursor.frames.back();
      obstacles_.push_back(dependence(&model_.graphs[frame.graph].nodes[frame.next_node], deciding));
      deciding = builder_.add_constant(Tensor(builder_.type(deciding)));
    }
  }

  Ids call(size_t index, const Ids& arguments, size_t result_count) {
    const SourceGraph& callee = model_.graphs[index];
    require(callee.inputs.size() == arguments.size() && callee.outputs.size() == result_count,
            "graph '{}' has {} inputs and {} outputs, but needs {} and {}", callee.name, callee.inputs.size(),
            callee.outputs.size(), arguments.size(), result_count);
    require_within(Limit::Nesting, ++nesting_, "loops nest too deep");
    Ids results = lower(index, callee.inputs, callee.outputs, arguments);
    --nesting_;
    return results;
  }

  /// Copies a segment's nodes, and returns its outputs.
  Ids append(const Graph& segment, const Ids& arguments) {
    Ids ids(segment.tensors.size(), kNoTensor);
    for (size_t i = 0; i < arguments.size(); ++i) ids[segment.inputs[i]] = arguments[i];
    const auto translated = [&](Ids own) {
      for (TensorId& id : own) {
        if (id == kNoTensor) continue;
        if (ids[id] == kNoTensor) ids[id] = builder_.add_constant(segment.type(id), segment.tensors[id].constant);
        id = ids[id];
      }
      return own;
    };
    for (Node node : segment.nodes) {
      node.inputs = translated(node.inputs);
      if (node.dynamic) {
        const Ids results = resolve(node);
        for (size_t i = 0; i < results.size(); ++i) ids[node.outputs[i]] = results[i];
      } else {
        node.outputs = translated(node.outputs);
        graph_.nodes.push_back(std::move(node));
      }
    }
    return translated(segment.outputs);
  }

  /// The results of a node whose shape rule cannot tell their types.
  Ids resolve(const Node& node) {
    if (const auto* loop = node.op.as<While>()) return unroll(node, *loop);
    if (const auto* loop = node.op.as<Loop>()) return unroll(node, *loop);
    if (const auto* loop = node.op.as<Scan>()) return unroll(node, *loop);
    const bool constant = !node.op.uses_environment() && std::ranges::all_of(node.inputs, [&](TensorId id) {
      return id == kNoTensor || graph_.is_constant(id);
    });
    if (!constant) obstacles_.push_back({node.origins.front(), "the size of its result depends on values"});
    require_supported(!node.op.uses_environment(), "what follows is not known");
    Ids results;
    for (const Tensor& result : try_out(node)) {
      results.push_back(constant ? builder_.add_constant(result) : builder_.add_input(result.type()));
    }
    return results;
  }

  /// Runs a node, on zeros in place of what is not constant.
  std::vector<Tensor> try_out(const Node& node) const {
    std::vector<Tensor> inputs(node.inputs.size());
    std::vector<const Tensor*> sources;
    for (const TensorId id : node.inputs) {
      Tensor& input = inputs[sources.size()];
      if (id != kNoTensor)
        input = graph_.is_constant(id) ? *ConstantValues(graph_.tensors[id]) : Tensor(graph_.type(id));
      sources.push_back(id != kNoTensor ? &input : nullptr);
    }
    std::vector<Tensor> outputs(node.outputs.size());
    std::vector<Tensor*> targets;
    targets.reserve(outputs.size());
    for (Tensor& output : outputs) targets.push_back(&output);
    run_reference(node, {sources, targets, allocate(node.scratch_bytes).get()});
    return outputs;
  }

  /// For a node that needs the value of a tensor that is not constant.
  Obstacle dependence(const SourceNode* dependent, TensorId id) const {
    std::set<TensorId> sources{id};
    for (auto node = graph_.nodes.rbegin(); node != graph_.nodes.rend(); ++node) {
      const auto is_source = [&](TensorId output) { return sources.contains(output); };
      if (std::ranges::any_of(node->outputs, is_source)) sources.insert(node->inputs.begin(), node->inputs.end());
    }
    std::erase_if(sources,
                  [&](TensorId source) { return !input_names_.contains(source) || graph_.is_constant(source); });
    if (sources.size() != 1 || graph_.type(*sources.begin()).size() > kMaxRank)
      return {dependent, "what it does depends on computed values"};
    const std::string& input = input_names_.at(*sources.begin());
    return {dependent, fmt::format("what it does depends on input '{}'", input), input};
  }

  /// Whether a loop takes another step. Where that is not known, it stops, and is an obstacle.
  bool goes_on(const Node& node, TensorId condition) {
    const std::optional<double> value = builder_.scalar_value(condition);
    if (value == 0.0) return false;
    if (value && ++steps_ <= kMostLoopSteps) return true;
    if (value) {
      obstacles_.push_back({node.origins.front(), fmt::format("loops are unrolled, up to {} steps", kMostLoopSteps)});
    } else {
      obstacles_.push_back(dependence(node.origins.front(), condition));
    }
    return false;
  }

  Ids unroll(const Node& node, const While& loop) {
    Ids state = node.inputs;
    while (goes_on(node, call(loop.condition, state, 1).front())) state = call(loop.body, state, state.size());
    return state;
  }

  Ids unroll(const Node& node, const Loop& loop) {
    Ids arguments = node.inputs;
    if (arguments[1] == kNoTensor) arguments[1] = builder_.add_scalar(1, DataType::Bool);
    std::vector<Ids> steps;
    for (;;) {
      builder_.set_origins(node.origins);
      arguments[0] = builder_.add_scalar(static_cast<double>(steps.size()), DataType::Int64);
      const TensorId limit = node.input(0);
      if (limit != kNoTensor && !builder_.is_constant(limit) && !goes_on(node, limit)) break;
      if (limit != kNoTensor && !(builder_.scalar_value(limit) > static_cast<double>(steps.size()))) break;
      if (!goes_on(node, arguments[1])) break;
      const Ids& results = steps.emplace_back(call(loop.body, arguments, 1 + loop.states + loop.stacks.size()));
      std::copy_n(results.begin(), 1 + loop.states, arguments.begin() + 1);
    }
    return with_stacks(node, std::span(arguments).subspan(2, loop.states), steps, loop.stacks);
  }

  Ids unroll(const Node& node, const Scan& loop) {
    Ids arguments = node.inputs;
    const int64_t length = builder_.dimension(node.input(loop.states), 0);
    std::vector<Ids> steps;
    while (goes_on(node, builder_.add_scalar(std::ssize(steps) < length ? 1 : 0))) {
      builder_.set_origins(node.origins);
      for (size_t i = loop.states; i < loop.states + loop.sequences; ++i) {
        arguments[i] = squeeze(builder_, slice(builder_, node.input(i), 0, std::ssize(steps), 1), {0});
      }
      const Ids& results = steps.emplace_back(call(loop.body, arguments, loop.states + loop.stacks.size()));
      std::copy_n(results.begin(), loop.states, arguments.begin());
    }
    return with_stacks(node, std::span(arguments).first(loop.states), steps, loop.stacks);
  }

  /// A loop's outputs. Each step's results end with those to be stacked.
  Ids with_stacks(const Node& node, std::span<const TensorId> state, const std::vector<Ids>& steps,
                  const std::vector<Stacking>& stacks) {
    builder_.set_origins(node.origins);
    Ids outputs(state.begin(), state.end());
    for (size_t i = 0; i < stacks.size(); ++i) {
      const auto& [axis, reverse, if_empty, joins] = stacks[i];
      Ids parts;
      for (const Ids& results : steps) {
        const TensorId result = results[results.size() - stacks.size() + i];
        parts.push_back(joins ? reshape(builder_, result, {builder_.size(result)}) : unsqueeze(builder_, result, axis));
      }
      if (reverse) std::ranges::reverse(parts);
      if (parts.empty())
        parts = {slice(builder_, unsqueeze(builder_, builder_.add_constant(Tensor(if_empty)), axis), axis, 0, 0)};
      outputs.push_back(concat(builder_, parts, axis));
    }
    return outputs;
  }

  const SourceModel& model_;
  ConstantFolder& folder_;
  Graph& graph_;
  GraphBuilder builder_;
  std::vector<Obstacle>& obstacles_;
  std::map<TensorId, std::string> input_names_;
  int64_t steps_ = 0;
  int nesting_ = 0;
};

Ids unread_tensors(const Graph& graph) {
  std::set<TensorId> unread;
  for (const Node& node : graph.nodes) {
    for (const TensorId id : node.inputs) unread.erase(id);
    unread.insert(node.outputs.begin(), node.outputs.end());
  }
  return {unread.begin(), unread.end()};
}

}  // namespace

Flattened flatten(const SourceModel& model, ConstantFolder& folder, const EntryPoint& entry,
                  const std::vector<GraphTensor>& arguments) {
  Flattened result;
  try {
    Flattener(model, folder, result.graph, result.obstacles).flatten(entry, arguments);
  } catch (const Error&) {
    // The shapes after an obstacle are guesses, so the failure may not be the model's.
    std::vector<Obstacle> unknown;
    for (const SourceNode* node : take_census(model, entry.graph, tensors_of(entry.outputs)).nodes) {
      if (is_unknown(*node)) unknown.push_back({node, std::string(kUnknownOperator)});
    }
    if (result.obstacles.empty() && unknown.empty()) throw;
    result.obstacles.insert(result.obstacles.end(), unknown.begin(), unknown.end());
  }
  // Every node is to be judged, so none may be dead.
  if (!result.obstacles.empty()) result.graph.outputs = unread_tensors(result.graph);
  return result;
}

}  // namespace edgewise
