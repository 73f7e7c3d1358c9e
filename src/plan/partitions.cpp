#include "plan/partitions.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "graph/subgraph.h"

namespace edgewise {
namespace {

const Backend* accelerator_of(const Placement& placement, NodeId node) {
  const Backend* backend = placement.backend_of(node);
  return backend != nullptr && backend->is_accelerator() ? backend : nullptr;
}

/// For each node, those that must wait for it.
std::vector<std::vector<NodeId>> find_followers(const Graph& graph) {
  std::vector<std::vector<NodeId>> followers(graph.nodes.size());
  std::vector<std::optional<NodeId>> writers(graph.tensors.size());
  std::optional<NodeId> last_with_effects;
  for (const NodeId id : all_nodes(graph)) {
    const Node& node = graph.nodes[id];
    for (const TensorId input : node.inputs) {
      if (input != kNoTensor && writers[input]) followers[*writers[input]].push_back(id);
    }
    for (const TensorId output : node.outputs) {
      if (output != kNoTensor) writers[output] = id;
    }
    if (node.op.uses_environment()) {
      if (last_with_effects) followers[*last_with_effects].push_back(id);
      last_with_effects = id;
    }
    for (NodeId earlier = 0; node.dynamic && earlier < id; ++earlier) followers[earlier].push_back(id);
  }
  return followers;
}

size_t count_model_nodes(const Graph& graph, const Partition& partition) {
  std::set<const SourceNode*> origins;
  for (const NodeId id : partition.nodes)
    origins.insert(graph.nodes[id].origins.begin(), graph.nodes[id].origins.end());
  return origins.empty() ? partition.nodes.size() : origins.size();
}

std::pair<int64_t, size_t> weight_of(const Graph& graph, const Partition& partition) {
  int64_t multiply_adds = 0;
  for (const NodeId id : partition.nodes) multiply_adds += graph.nodes[id].multiply_adds;
  return {multiply_adds, partition.nodes.size()};
}

}  // namespace

// The CPU does all that it can before each of an accelerator's turns, and that turn then does all that it can.
std::vector<Partition> find_partitions(const Graph& graph, const Placement& placement) {
  const std::vector<std::vector<NodeId>> followers = find_followers(graph);
  std::vector<int> awaited(graph.nodes.size());
  for (const std::vector<NodeId>& list : followers) {
    for (const NodeId id : list) ++awaited[id];
  }
  std::map<const Backend*, std::set<NodeId>> ready;
  for (const NodeId id : all_nodes(graph)) {
    if (awaited[id] == 0) ready[accelerator_of(placement, id)].insert(id);
  }
  std::vector<Partition> partitions;
  while (!ready.empty()) {
    const auto turn = std::ranges::min_element(
        ready, {}, [](const auto& entry) { return entry.first == nullptr ? -1 : *entry.second.begin(); });
    Partition& partition = partitions.emplace_back(Partition{turn->first});
    for (std::set<NodeId>& queue = turn->second; !queue.empty();) {
      const NodeId id = partition.nodes.emplace_back(queue.extract(queue.begin()).value());
      for (const NodeId next : followers[id]) {
        if (--awaited[next] == 0) ready[accelerator_of(placement, next)].insert(next);
      }
    }
    ready.erase(turn);
  }
  return partitions;
}

void gather_partitions(Graph& graph, Placement& placement) {
  if (std::ranges::none_of(all_nodes(graph), [&](NodeId id) { return accelerator_of(placement, id); })) return;
  std::vector<NodeId> order;
  for (const Partition& partition : find_partitions(graph, placement)) {
    order.insert(order.end(), partition.nodes.begin(), partition.nodes.end());
  }
  std::vector<Node> nodes;
  for (const NodeId id : order) nodes.push_back(std::move(graph.nodes[id]));
  graph.nodes = std::move(nodes);
  placement = placement.of(order);
}

void limit_partitions(const Graph& graph, Placement& placement, const Backend& accelerator, PartitionLimits limits) {
  std::vector<Partition> partitions = find_partitions(graph, placement);
  std::erase_if(partitions, [&](const Partition& partition) { return partition.accelerator != &accelerator; });
  std::ranges::stable_sort(partitions, std::greater(), [&](const Partition& p) { return weight_of(graph, p); });
  int kept = 0;
  for (const Partition& partition : partitions) {
    if (std::cmp_less(count_model_nodes(graph, partition), limits.fewest_nodes)) {
      placement.rule_out(accelerator, partition.nodes,
                         fmt::format("its partition is below min_nodes_per_partition ({})", limits.fewest_nodes));
    } else if (limits.most_partitions > 0 && ++kept > limits.most_partitions) {
      placement.rule_out(accelerator, partition.nodes,
                         fmt::format("larger partitions use up max_delegated_partitions ({})", limits.most_partitions));
    }
  }
}

}  // namespace edgewise
