#include "runtime/whole_node_fallback.h"

#include <algorithm>

#include "graph/subgraph.h"
#include "passes/passes.h"
#include "runtime/stage.h"
#include "runtime/workspace.h"

namespace edgewise {

WholeNodeFallback::WholeNodeFallback(Graph& graph, Placement& placement, Workspace& workspace, bool keeps_accelerators)
    : graph_(graph),
      placement_(placement),
      workspace_(workspace),
      keeps_accelerators_(keeps_accelerators),
      claiming_backend_(workspace.settings().claiming_backend()) {}

bool WholeNodeFallback::goes_to_earlier_backend(const Graph& lowered) const {
  for (const auto& backend : workspace_.settings().backends) {
    if (backend.get() == claiming_backend_) break;
    const auto refuses = [&](const Node& node) {
      return backend->refusal(workspace_.context_for(lowered), node).has_value();
    };
    if (std::ranges::none_of(lowered.nodes, refuses)) return true;
  }
  return false;
}

std::vector<NodeId> WholeNodeFallback::unclaimed_nodes() const {
  std::vector<NodeId> nodes;
  for (NodeId id = 0; claiming_backend_ != nullptr && id < std::ssize(graph_.nodes); ++id) {
    const auto* whole = graph_.nodes[id].op.as<WholeNode>();
    if (whole == nullptr) continue;
    if (placement_.backend_of(id) != claiming_backend_ || (whole->lowered && goes_to_earlier_backend(*whole->lowered)))
      nodes.push_back(id);
  }
  return nodes;
}

void WholeNodeFallback::apply() {
  const std::vector<NodeId> nodes = unclaimed_nodes();
  if (nodes.empty()) return;
  for (const NodeId id : nodes) {
    const Node& node = graph_.nodes[id];
    const std::string reason =
        placement_.reason(*claiming_backend_, id).value_or("it comes later in the list of backends");
    require_supported(node.op.as<WholeNode>()->lowered != nullptr, "{}: the operator is not supported; {}: {}",
                      describe(node), claiming_backend_->name(), reason);
    for (const SourceNode* origin : node.origins) reasons_.emplace(origin, reason);
  }
  std::vector<const Backend*> idle;
  if (keeps_accelerators_) idle = workspace_.settings().accelerators();
  for (const NodeId id : all_nodes(graph_)) std::erase(idle, placement_.backend_of(id));
  expand_whole_nodes(graph_, nodes);
  optimize(graph_, workspace_.model().folder());
  place_afresh(idle);
}

void WholeNodeFallback::place_afresh(const std::vector<const Backend*>& idle) {
  placement_ = Placement(workspace_.context_for(graph_), workspace_.settings().backends);
  for (const Backend* accelerator : idle) placement_.rule_out(*accelerator, all_nodes(graph_), "");
  for (const NodeId id : all_nodes(graph_)) {
    const Node& node = graph_.nodes[id];
    const auto origin =
        std::ranges::find_if(node.origins, [&](const SourceNode* source) { return reasons_.contains(source); });
    if (node.op.as<WholeNode>() == nullptr && origin != node.origins.end())
      placement_.reason(*claiming_backend_, id) = reasons_[*origin];
  }
}

bool has_vendor_operator(const PlanReport& plan) {
  return std::ranges::any_of(plan.stages, [](const Stage* stage) { return has_vendor_operator(stage->graph()); });
}

}  // namespace edgewise
