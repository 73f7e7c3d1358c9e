#include "plan/placement.h"

#include <algorithm>

#include "base/text.h"
#include "graph/subgraph.h"

namespace edgewise {

void compile_nodes(const CompileContext& context, Placement& placement, std::span<const NodeId> nodes,
                   std::vector<PlacedStep>& steps) {
  while (!nodes.empty()) {
    const Backend* backend = placement.backend_of(nodes.front());
    // An accelerator's partition stays whole, since each piece would cost transfers.
    const bool splits = context.graph.trace && (backend == nullptr || !backend->is_accelerator());
    const auto varies = [&](NodeId id) { return splits && context.graph.varies(context.graph.nodes[id]); };
    const bool run_varies = varies(nodes.front());
    const auto end = std::ranges::find_if(
        nodes, [&](NodeId id) { return placement.backend_of(id) != backend || varies(id) != run_varies; });
    const std::span<const NodeId> run(nodes.begin(), end);
    nodes = nodes.subspan(run.size());
    if (backend == nullptr) continue;
    try {
      for (Step& step : backend->compile(context, run)) steps.push_back({std::move(step), backend});
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::Unsupported) throw;
      placement.rule_out(*backend, run, error.what());
      compile_nodes(context, placement, run, steps);
    }
  }
}

Placement::Placement(const CompileContext& context, const Backends& backends) {
  for (const auto& backend : backends) backends_.push_back(backend.get());
  for (const Node& node : context.graph.nodes) {
    auto& reasons = reasons_.emplace_back();
    for (const Backend* backend : backends_) reasons.push_back(backend->refusal(context, node));
  }
}

void Placement::reconsider(const CompileContext& context, NodeId node) {
  for (size_t i = 0; i < backends_.size(); ++i) {
    if (!backends_[i]->is_accelerator() || !reasons_[node][i])
      reasons_[node][i] = backends_[i]->refusal(context, context.graph.nodes[node]);
  }
}

size_t Placement::choice(NodeId node) const {
  return std::find(reasons_[node].begin(), reasons_[node].end(), std::nullopt) - reasons_[node].begin();
}

const Backend* Placement::backend_of(NodeId node) const {
  const size_t index = choice(node);
  return index < backends_.size() ? backends_[index] : nullptr;
}

std::vector<std::string> Placement::refusals(NodeId node) const {
  std::vector<std::string> lines;
  for (size_t i = 0; i < choice(node); ++i) {
    lines.push_back(fmt::format("{}: {}", backends_[i]->name(), *reasons_[node][i]));
  }
  return lines;
}

std::optional<std::string>& Placement::reason(const Backend& backend, NodeId node) {
  return reasons_[node][std::ranges::find(backends_, &backend) - backends_.begin()];
}

void Placement::rule_out(const Backend& backend, std::span<const NodeId> nodes, const std::string& why) {
  for (const NodeId id : nodes) {
    if (!reason(backend, id)) reason(backend, id) = why;
  }
}

Placement Placement::of(std::span<const NodeId> nodes) const {
  Placement part(backends_);
  for (const NodeId id : nodes) part.reasons_.push_back(reasons_[id]);
  return part;
}

std::vector<PlacedStep> compile(const CompileContext& context, Placement& placement) {
  const std::vector<NodeId> nodes = all_nodes(context.graph);
  std::vector<PlacedStep> steps;
  const std::vector<NodeId> last_readers = find_last_readers(context.graph);
  CompileContext informed = context;
  informed.last_readers = last_readers;
  compile_nodes(informed, placement, nodes, steps);
  std::vector<std::string> unplaced;
  for (const NodeId id : nodes) {
    if (placement.backend_of(id) != nullptr || context.graph.nodes[id].op.as<WholeNode>() != nullptr) continue;
    unplaced.push_back(fmt::format("{}: {}", describe(context.graph.nodes[id]), placement.refusals(id).back()));
  }
  require_supported(unplaced.empty(), "strict mode allows no fallback, which {} node(s) need: {}", unplaced.size(),
                    join(unplaced, "; "));
  return steps;
}

}  // namespace edgewise
