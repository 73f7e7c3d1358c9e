#include "runtime/npu_fallback.h"

#include <algorithm>

#include "backends/npu/npu.h"
#include "backends/npu/original.h"
#include "graph/subgraph.h"
#include "passes/passes.h"
#include "runtime/stage.h"
#include "runtime/workspace.h"

namespace edgewise {

using npu::Original;

NpuFallback::NpuFallback(Graph& graph, Placement& placement, Workspace& workspace, bool keeps_accelerators)
    : graph_(graph),
      placement_(placement),
      workspace_(workspace),
      keeps_accelerators_(keeps_accelerators),
      npu_(workspace.settings().npu()) {}

bool NpuFallback::goes_to_earlier_backend(const Graph& lowered) const {
  for (const auto& backend : workspace_.settings().backends) {
    if (backend.get() == npu_) break;
    const auto refuses = [&](const Node& node) {
      return backend->refusal(workspace_.context_for(lowered), node).has_value();
    };
    if (std::ranges::none_of(lowered.nodes, refuses)) return true;
  }
  return false;
}

std::vector<NodeId> NpuFallback::stranded() const {
  std::vector<NodeId> nodes;
  for (NodeId id = 0; npu_ != nullptr && id < std::ssize(graph_.nodes); ++id) {
    const auto* original = graph_.nodes[id].op.as<Original>();
    if (original == nullptr) continue;
    if (placement_.backend_of(id) != npu_ || (original->lowered && goes_to_earlier_backend(*original->lowered)))
      nodes.push_back(id);
  }
  return nodes;
}

void NpuFallback::apply() {
  const std::vector<NodeId> nodes = stranded();
  if (nodes.empty()) return;
  for (const NodeId id : nodes) {
    const Node& node = graph_.nodes[id];
    const std::string reason = placement_.reason(*npu_, id).value_or("it comes later in the list of backends");
    require_supported(node.op.as<Original>()->lowered != nullptr, "{}: the operator is not supported; Npu: {}",
                      describe(node), reason);
    for (const SourceNode* origin : node.origins) reasons_.emplace(origin, reason);
  }
  std::vector<const Backend*> idle;
  if (keeps_accelerators_) idle = workspace_.settings().accelerators();
  for (const NodeId id : all_nodes(graph_)) std::erase(idle, placement_.backend_of(id));
  npu::expand(graph_, nodes);
  optimize(graph_, workspace_.model().folder());
  place_afresh(idle);
}

void NpuFallback::place_afresh(const std::vector<const Backend*>& idle) {
  placement_ = Placement(workspace_.context_for(graph_), workspace_.settings().backends);
  for (const Backend* accelerator : idle) placement_.rule_out(*accelerator, all_nodes(graph_), "");
  for (const NodeId id : all_nodes(graph_)) {
    const Node& node = graph_.nodes[id];
    const auto origin =
        std::ranges::find_if(node.origins, [&](const SourceNode* source) { return reasons_.contains(source); });
    if (node.op.as<Original>() == nullptr && origin != node.origins.end())
      placement_.reason(*npu_, id) = reasons_[*origin];
  }
}

bool needs_npu(const Graph& graph) {
  return std::ranges::any_of(graph.nodes, [](const Node& node) {
    return node.op.as<Original>() != nullptr && node.op.as<Original>()->lowered == nullptr;
  });
}

bool needs_npu(const PlanReport& plan) {
  return std::ranges::any_of(plan.stages, [](const Stage* stage) { return needs_npu(stage->graph()); });
}

}  // namespace edgewise
