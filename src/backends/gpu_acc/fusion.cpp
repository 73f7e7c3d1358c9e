#include "backends/gpu_acc/fusion.h"

#include <algorithm>
#include <set>

#include "backends/gpu_acc/kernels/kernels.h"
#include "ops/cache_append.h"

namespace edgewise::gpu_acc {
namespace {

/// Keeps a kernel's parameters within the 1024 bytes that every device allows.
constexpr size_t kLargestGroup = 9;

using Readers = std::vector<std::vector<NodeId>>;

/// The graph's outputs are read by a node past the last.
Readers readers_of(const Graph& graph) {
  Readers readers(graph.tensors.size());
  for (NodeId id = 0; id < std::ssize(graph.nodes); ++id) {
    for (const TensorId input : graph.nodes[id].inputs) {
      if (input != kNoTensor) readers[input].push_back(id);
    }
  }
  for (const TensorId output : graph.outputs) readers[output].push_back(static_cast<NodeId>(graph.nodes.size()));
  return readers;
}

/// Takes readers in the graph's order, and ends at the last one that left no other reader waiting.
std::vector<NodeId> grow_group(const Graph& graph, const Readers& readers, const std::set<NodeId>& free, NodeId head) {
  std::vector<NodeId> group{head};
  size_t complete = 1;
  std::set<NodeId> waiting;
  while (group.size() < kLargestGroup) {
    const TensorId latest = graph.nodes[group.back()].output();
    waiting.insert(readers[latest].begin(), readers[latest].end());
    if (waiting.empty()) break;
    const NodeId next = waiting.extract(waiting.begin()).value();
    if (!free.contains(next) || graph.nodes[next].op.family() != OpFamily::Elementwise ||
        graph.shape(graph.nodes[next].output()) != graph.shape(latest)) {
      break;
    }
    group.push_back(next);
    if (waiting.empty()) complete = group.size();
  }
  group.resize(complete);
  return group;
}

}  // namespace

Fusion fuse(const Graph& graph, std::span<const NodeId> nodes) {
  const Readers readers = readers_of(graph);
  std::set<NodeId> free(nodes.begin(), nodes.end());
  Fusion fusion;
  std::set<TensorId> known;
  for (const NodeId id : nodes) {
    const Node& node = graph.nodes[id];
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      const TensorId input = node.inputs[i];
      if (input == kNoTensor || graph.is_constant(input) || is_paged_input(node, i)) continue;
      if (graph.type(input).size() > 0 && known.insert(input).second) fusion.inputs.push_back(input);
    }
    if (node.op.as<AppendInPlace>() != nullptr) continue;
    const TensorId output = graph.nodes[id].output();
    known.insert(output);
    if (std::ranges::any_of(readers[output], [&](NodeId reader) { return !free.contains(reader); }))
      fusion.outputs.push_back(output);
  }
  while (!free.empty()) {
    fusion.groups.push_back(grow_group(graph, readers, free, *free.begin()));
    for (const NodeId id : fusion.groups.back()) free.erase(id);
  }
  // By its last node, all of a group's operands are ready.
  std::ranges::sort(fusion.groups, {}, [](const std::vector<NodeId>& group) { return group.back(); });
  return fusion;
}

}  // namespace edgewise::gpu_acc
