#include "plan/specializer.h"

#include <algorithm>
#include <set>

#include "graph/lowering.h"
#include "graph/tracing.h"
#include "ops/custom.h"

namespace edgewise {
namespace {

/// "from node 'conv1' (Conv)", for messages.
std::string provenance(const SourceGraph& graph, TensorId id) {
  for (const SourceNode& node : graph.nodes) {
    if (std::ranges::count(node.outputs, id) > 0) return "from " + describe(node);
  }
  return graph.tensors[id].constant ? "a constant" : "an input";
}

std::string describe_inputs(const SourceGraph& source, const SourceNode& node, const Lowering& lowering) {
  constexpr size_t kMostListed = 4;
  std::string text;
  for (size_t i = 0; i < std::min(node.inputs.size(), kMostListed); ++i) {
    if (node.inputs[i] == kNoTensor) continue;
    text +=
        fmt::format("{} '{}' is {}, {}", text.empty() ? ". Its input" : ";", source.tensors[node.inputs[i]].info.name,
                    lowering.graph().type(lowering.input(i)), provenance(source, node.inputs[i]));
  }
  return text;
}

std::vector<size_t> scalar_arguments_behind(const Graph& graph, TensorId id) {
  std::vector<bool> unknown(graph.tensors.size());
  const auto need = [&](TensorId input) {
    if (input != kNoTensor && !graph.is_constant(input) && graph.tensors[input].values.empty()) unknown[input] = true;
  };
  need(id);
  for (size_t i = graph.nodes.size(); i-- > 0;) {
    const Node& node = graph.nodes[i];
    if (std::ranges::none_of(node.outputs, [&](TensorId output) { return unknown[output]; })) continue;
    if (node.op.uses_environment()) return {};
    std::ranges::for_each(node.inputs, need);
  }
  std::vector<size_t> arguments;
  for (size_t i = 0; i < graph.inputs.size(); ++i) {
    if (!unknown[graph.inputs[i]]) continue;
    const TensorType& type = graph.type(graph.inputs[i]);
    if (type.size() != 1 || !(can_trace_values(type) || type.element == DataType::Bool)) return {};
    arguments.push_back(i);
  }
  return arguments;
}

}  // namespace

/// The making of one segment.
class Specializer::Walk {
 public:
  Walk(Specializer& owner, const Cursor& from, std::span<const GraphTensor> arguments, const Interceptor& intercept)
      : owner_(owner), intercept_(intercept), builder_(segment_.graph, owner.folder_) {
    for (const GraphTensor& argument : arguments) {
      const TensorId input = builder_.add_input(argument.type);
      segment_.graph.tensors[input] = argument;
    }
    for (const Cursor::Frame& saved : from.frames) {
      Frame& frame = enter(saved.graph);
      frame.next = saved.next_node;
      for (const auto& [source, argument, folded] : saved.bindings) {
        frame.bound[source] =
            folded.constant ? builder_.add_constant(folded.type, folded.constant) : segment_.graph.inputs[argument];
      }
    }
  }

  Segment finish() && {
    for (int64_t count = 0;; ++count) {
      // Functions that each call the next twice would otherwise expand without end.
      require_within(Limit::Nodes, count, "the model expands to too many nodes");
      Frame& frame = frames_.back();
      if (frame.next == frame.graph->nodes.size()) {
        if (frames_.size() == 1) break;
        leave();
      } else if (!frame.schedule->needed[frame.next]) {
        ++frame.next;
      } else if (const TensorId wanted = lower_next(); wanted != kNoTensor) {
        return split(wanted);
      } else if (!segment_.graph.nodes.empty() && segment_.graph.nodes.back().dynamic) {
        return split(kNoTensor);
      }
    }
    segment_.graph.outputs = resolve(frames_.back(), frames_.back().schedule->outputs);
    return std::move(segment_);
  }

 private:
  struct Frame {
    size_t index;
    const SourceGraph* graph;
    const Schedule* schedule;
    std::vector<TensorId> bound;  ///< Our tensor for each of the model's.
    size_t next = 0;
  };

  Frame& enter(size_t index) {
    require_within(Limit::Nesting, std::ssize(frames_), "graphs nest too deep");
    require(index < owner_.model_.graphs.size(), "graph {} does not exist", index);
    const SourceGraph& graph = owner_.model_.graphs[index];
    const Schedule* order = &owner_.root_;
    if (!frames_.empty()) {
      if (!owner_.inlined_.contains(index)) owner_.inlined_[index] = schedule(graph, graph.outputs);
      order = &owner_.inlined_[index];
    }
    return frames_.emplace_back(Frame{index, &graph, order, std::vector(graph.tensors.size(), kNoTensor)});
  }

  void leave() {
    const std::vector<TensorId> results = resolve(frames_.back(), frames_.back().schedule->outputs);
    frames_.pop_back();
    complete_node(results);
  }

  std::vector<TensorId> resolve(Frame& frame, std::vector<TensorId> ids) {
    for (TensorId& id : ids) {
      if (id == kNoTensor) continue;
      const SourceTensor& source = frame.graph->tensors[id];
      if (frame.bound[id] == kNoTensor) {
        require(source.constant != nullptr, "tensor '{}' is given no value", source.info.name);
        frame.bound[id] = builder_.add_constant(source.info.type, source.constant);
      }
      id = frame.bound[id];
    }
    return ids;
  }

  void complete_node(const std::vector<TensorId>& results) {
    Frame& frame = frames_.back();
    const SourceNode& node = frame.graph->nodes[frame.next++];
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      const TensorId output = node.outputs[i];
      if (output == kNoTensor || frame.schedule->read_until[output] == 0) continue;
      require(i < results.size() && results[i] != kNoTensor, "{} does not give its output {}", describe(node), i);
      frame.bound[output] = results[i];
    }
  }

  /// Returns the tensor whose values the node needs before it can be lowered, if there is one.
  TensorId lower_next() {
    const SourceGraph& source = *frames_.back().graph;
    const SourceNode& node = source.nodes[frames_.back().next];
    std::vector<Node>& nodes = segment_.graph.nodes;
    const auto first_new = std::ssize(nodes);
    Lowering lowering(segment_.graph, owner_.folder_, node, resolve(frames_.back(), node.inputs));
    try {
      if (const auto custom = owner_.custom_.find(node.op); !node.lower && custom != owner_.custom_.end()) {
        lowering.set_outputs(lowering.add_many(Custom{custom->second, node.options}, lowering.inputs()));
      } else if (!intercept_ || !intercept_(lowering, node)) {
        require_supported(node.lower != nullptr, "the operator is not supported");
        node.lower(lowering);
      }
      if (lowering.call()) call(*lowering.call());
    } catch (const Lowering::ValuesNeeded& needed) {
      nodes.erase(nodes.begin() + first_new, nodes.end());
      return needed.tensor;
    } catch (const Error& error) {
      fail(error.kind(), "{}: {}{}", describe(node), error.what(), describe_inputs(source, node, lowering));
    }
    if (!lowering.call()) complete_node(lowering.outputs());
    return kNoTensor;
  }

  void call(const Lowering::Call& call) {
    Frame& callee = enter(call.graph);
    const std::vector<TensorId>& parameters = callee.graph->inputs;
    require(parameters.size() == call.arguments.size(), "graph '{}' takes {} inputs, not {}", callee.graph->name,
            parameters.size(), call.arguments.size());
    for (size_t i = 0; i < parameters.size(); ++i) callee.bound[parameters[i]] = call.arguments[i];
  }

  /// Ends the segment here, handing on every tensor that is still to be read.
  Segment split(TensorId deciding) {
    Graph& graph = segment_.graph;
    std::map<TensorId, size_t> positions;
    const auto hand_on = [&](TensorId id) {
      const auto [entry, is_new] = positions.emplace(id, graph.outputs.size());
      if (is_new) graph.outputs.push_back(id);
      return entry->second;
    };
    segment_.rest.emplace();
    for (const Frame& frame : frames_) {
      Cursor::Frame& saved = segment_.rest->frames.emplace_back(Cursor::Frame{frame.index, frame.next, {}});
      for (TensorId source = 0; source < std::ssize(frame.bound); ++source) {
        const TensorId id = frame.bound[source];
        if (id == kNoTensor || frame.schedule->read_until[source] <= frame.next) continue;
        saved.bindings.push_back(graph.is_constant(id) ? Cursor::Binding{source, 0, graph.tensors[id]}
                                                       : Cursor::Binding{source, hand_on(id), {}});
      }
    }
    if (deciding != kNoTensor) {
      segment_.deciding_output = hand_on(deciding);
      segment_.deciding_arguments = scalar_arguments_behind(graph, deciding);
    }
    for (size_t i = 0; i < graph.outputs.size(); ++i) {
      if (graph.outputs[i] == deciding || !graph.tensors[graph.outputs[i]].values.empty())
        segment_.known_outputs.push_back(i);
    }
    return std::move(segment_);
  }

  Specializer& owner_;
  const Interceptor& intercept_;
  Segment segment_;
  GraphBuilder builder_;
  std::vector<Frame> frames_;
};

Specializer::Specializer(const SourceModel& model, ConstantFolder& folder, const CustomOperators& custom, size_t graph,
                         std::vector<TensorId> inputs, std::vector<TensorId> outputs)
    : model_(model),
      folder_(folder),
      custom_(custom),
      graph_(graph),
      inputs_(std::move(inputs)),
      root_(schedule(model.graphs[graph], std::move(outputs))) {}

Specializer::Schedule Specializer::schedule(const SourceGraph& graph, std::vector<TensorId> outputs) {
  Schedule result{std::move(outputs), std::vector<bool>(graph.nodes.size()), std::vector<size_t>(graph.tensors.size())};
  for (const TensorId id : result.outputs) result.read_until[id] = graph.nodes.size() + 1;
  const auto is_read = [&](TensorId id) { return id != kNoTensor && result.read_until[id] > 0; };
  for (size_t i = graph.nodes.size(); i-- > 0;) {
    const SourceNode& node = graph.nodes[i];
    if (!node.has_side_effects && std::ranges::none_of(node.outputs, is_read)) continue;
    result.needed[i] = true;
    for (const TensorId id : node.inputs) {
      if (id != kNoTensor) result.read_until[id] = std::max(result.read_until[id], i + 1);
    }
  }
  return result;
}

void Specializer::require_known_operators() const {
  std::map<std::string, int> unknown;
  std::set<size_t> seen;
  std::vector<size_t> pending;
  const auto scan = [&](const SourceGraph& graph, const Schedule& order) {
    for (size_t i = 0; i < graph.nodes.size(); ++i) {
      const SourceNode& node = graph.nodes[i];
      if (!order.needed[i]) continue;
      if (!node.lower && !custom_.contains(node.op)) ++unknown[node.op];
      for (const size_t nested : node.subgraphs) {
        if (seen.insert(nested).second) pending.push_back(nested);
      }
    }
  };
  scan(model_.graphs[graph_], root_);
  while (!pending.empty()) {
    const SourceGraph& graph = model_.graphs[pending.back()];
    pending.pop_back();
    scan(graph, schedule(graph, graph.outputs));
  }
  std::string list;
  for (const auto& [name, count] : unknown) {
    list += fmt::format("{}{}{}", list.empty() ? "" : ", ", name, count > 1 ? fmt::format(" ({} nodes)", count) : "");
  }
  require_supported(unknown.empty(), "unsupported operator{}: {}", unknown.size() > 1 ? "s" : "", list);
}

Cursor Specializer::start() const {
  Cursor::Frame frame{graph_, 0, {}};
  for (size_t i = 0; i < inputs_.size(); ++i) frame.bindings.push_back({inputs_[i], i, {}});
  return {{std::move(frame)}};
}

Segment Specializer::specialize(const Cursor& from, std::span<const GraphTensor> arguments,
                                const Interceptor& intercept) {
  return Walk(*this, from, arguments, intercept).finish();
}

}  // namespace edgewise
