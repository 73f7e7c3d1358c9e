#include "graph/rewriter.h"

#include <algorithm>
#include <utility>

#include "graph/shape_trace.h"

namespace edgewise {
namespace {

constexpr NodeId kNoNode = -1;
/// A long chain that collapses into one node would otherwise make merging quadratic.
constexpr size_t kMaxOrigins = 64;

/// Keeps origins in the model's order, so that a fused node is named after the first of them.
void merge_origins(std::vector<const SourceNode*>& origins, const std::vector<const SourceNode*>& more) {
  origins.insert(origins.end(), more.begin(), more.end());
  std::ranges::sort(origins);
  origins.erase(std::unique(origins.begin(), origins.end()), origins.end());
  if (origins.size() > kMaxOrigins) origins.resize(kMaxOrigins);
}

}  // namespace

bool Rewriter::apply(Graph& graph, ConstantFolder& folder, Rule rule) {
  remove_dead_nodes(graph);
  Rewriter rewriter(graph, folder);
  std::vector<Node> nodes = std::exchange(graph.nodes, {});
  graph.nodes.reserve(nodes.size());
  for (Node& node : nodes) rewriter.visit(std::move(node), rule);
  for (TensorId& id : graph.outputs) id = rewriter.current(id);
  remove_dead_nodes(graph);
  return rewriter.changed_;
}

Rewriter::Rewriter(Graph& graph, ConstantFolder& folder)
    : GraphBuilder(graph, folder),
      readers_(graph.tensors.size()),
      producers_(graph.tensors.size(), kNoNode),
      replacements_(graph.tensors.size(), kNoTensor) {
  for (const Node& node : graph.nodes) {
    for (const TensorId id : node.inputs) {
      if (id != kNoTensor) ++readers_[id];
    }
  }
  for (const TensorId id : graph.outputs) ++readers_[id];
}

const Node* Rewriter::producer(TensorId id) const {
  if (id == kNoTensor) return nullptr;
  if (id < std::ssize(producers_)) return producers_[id] == kNoNode ? nullptr : &graph_.nodes[producers_[id]];
  for (size_t i = removed_.size(); i < graph_.nodes.size(); ++i) {  // Built by the running rule.
    if (std::ranges::count(graph_.nodes[i].outputs, id) > 0) return &graph_.nodes[i];
  }
  return nullptr;
}

void Rewriter::visit(Node node, Rule rule) {
  for (TensorId& id : node.inputs) id = current(id);
  const size_t first_new = graph_.nodes.size();
  set_origins(node.origins);
  if (!node.dynamic && !node.op.uses_environment()) {
    const auto is_known = [&](TensorId id) { return id == kNoTensor || is_constant(id); };
    if (node.op.variation() == nullptr && std::ranges::all_of(node.inputs, is_known)) {
      std::vector<ElementType> elements;
      for (const TensorId id : node.outputs) elements.emplace_back(graph_.type(id));
      return replace(node, add_many(node.op, node.inputs, elements), first_new);
    }
    if (const TensorId result = node.outputs.size() == 1 ? offer(node, rule) : kNoTensor; result != kNoTensor) {
      return replace(node, {result}, first_new);
    }
  }
  graph_.nodes.erase(graph_.nodes.begin() + static_cast<ptrdiff_t>(first_new), graph_.nodes.end());
  for (const TensorId id : node.outputs) producers_[id] = static_cast<NodeId>(first_new);
  graph_.nodes.push_back(std::move(node));
  removed_.push_back(false);
}

TensorId Rewriter::offer(const Node& node, Rule rule) {
  if (!graph_.trace) return rule(*this, node);
  const size_t guards = graph_.trace->guard_count();
  TensorId result;
  try {
    result = rule(*this, node);
  } catch (const Pinned&) {
    result = kNoTensor;
  }
  if (result == kNoTensor) graph_.trace->drop_guards_from(guards);
  return result;
}

void Rewriter::adopt_new_nodes() {
  readers_.resize(graph_.tensors.size());
  producers_.resize(graph_.tensors.size(), kNoNode);
  for (size_t i = removed_.size(); i < graph_.nodes.size(); ++i) {
    for (const TensorId id : graph_.nodes[i].inputs) {
      if (id != kNoTensor) ++readers_[id];
    }
    for (const TensorId id : graph_.nodes[i].outputs) producers_[id] = static_cast<NodeId>(i);
    removed_.push_back(false);
  }
}

void Rewriter::replace(const Node& node, const std::vector<TensorId>& results, size_t first_new) {
  changed_ = true;
  adopt_new_nodes();
  for (size_t i = 0; i < results.size(); ++i) {
    const TensorId old = node.outputs[i];
    require(graph_.type(results[i]) == graph_.type(old), "a rewrite of {} turned {} into {}", describe(node),
            graph_.type(old), graph_.type(results[i]));
    replacements_[old] = results[i];
    readers_[results[i]] += std::exchange(readers_[old], 0);
  }
  std::vector<const SourceNode*> orphans;
  for (const TensorId id : node.inputs) drop_reader(id, orphans);
  for (size_t i = graph_.nodes.size(); i-- > first_new;) {  // Nodes that the rule built and then did not use.
    if (removed_[i] || !is_dead(graph_.nodes[i])) continue;
    removed_[i] = true;
    for (const TensorId id : graph_.nodes[i].inputs) drop_reader(id, orphans);
  }
  for (size_t i = first_new; i < graph_.nodes.size(); ++i) merge_origins(graph_.nodes[i].origins, orphans);
}

void Rewriter::drop_reader(TensorId id, std::vector<const SourceNode*>& orphans) {
  for (std::vector<TensorId> pending{id}; !pending.empty();) {
    const TensorId tensor = pending.back();
    pending.pop_back();
    if (tensor == kNoTensor || --readers_[tensor] > 0 || producers_[tensor] == kNoNode) continue;
    const Node& writer = graph_.nodes[producers_[tensor]];
    if (removed_[producers_[tensor]] || !is_dead(writer)) continue;
    removed_[producers_[tensor]] = true;
    // A conversion of layout borrows the name of the node that it serves; it is not that node's work.
    if (writer.op.name() != "Transpose" && writer.op.name() != "Reshape") merge_origins(orphans, writer.origins);
    pending.insert(pending.end(), writer.inputs.begin(), writer.inputs.end());
  }
}

bool Rewriter::is_dead(const Node& node) const {
  return !node.op.uses_environment() && std::ranges::all_of(node.outputs, [&](auto id) { return readers_[id] == 0; });
}

TensorId Rewriter::current(TensorId id) const {
  return id != kNoTensor && id < std::ssize(replacements_) && replacements_[id] != kNoTensor ? replacements_[id] : id;
}

void remove_dead_nodes(Graph& graph) {
  std::vector<bool> needed(graph.tensors.size());
  for (const TensorId id : graph.outputs) needed[id] = true;
  auto first_live = graph.nodes.end();
  for (auto node = graph.nodes.end(); node != graph.nodes.begin();) {
    --node;
    if (!node->op.uses_environment() && std::ranges::none_of(node->outputs, [&](auto id) { return needed[id]; }))
      continue;
    for (const TensorId id : node->inputs) {
      if (id != kNoTensor) needed[id] = true;
    }
    if (--first_live != node) *first_live = std::move(*node);
  }
  graph.nodes.erase(graph.nodes.begin(), first_live);
}

void remove_dead_tensors(Graph& graph) {
  std::vector<TensorId> numbers(graph.tensors.size(), kNoTensor);
  std::vector<GraphTensor> live;
  const auto renumber = [&](std::vector<TensorId>& ids) {
    for (TensorId& id : ids) {
      if (id == kNoTensor) continue;
      if (numbers[id] == kNoTensor) {
        numbers[id] = static_cast<TensorId>(live.size());
        live.push_back(std::move(graph.tensors[id]));
      }
      id = numbers[id];
    }
  };
  renumber(graph.inputs);
  for (Node& node : graph.nodes) {
    renumber(node.inputs);
    renumber(node.outputs);
  }
  renumber(graph.outputs);
  graph.tensors = std::move(live);
}

}  // namespace edgewise
