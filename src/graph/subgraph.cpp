#include "graph/subgraph.h"

#include <map>
#include <numeric>

namespace edgewise {
namespace {

std::vector<bool> read_outside(const Graph& graph, std::span<const NodeId> nodes) {
  std::vector<bool> inside(graph.nodes.size());
  for (const NodeId id : nodes) inside[id] = true;
  std::vector<bool> read(graph.tensors.size());
  for (const TensorId id : graph.outputs) read[id] = true;
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    for (const TensorId id : graph.nodes[i].inputs) {
      if (!inside[i] && id != kNoTensor) read[id] = true;
    }
  }
  return read;
}

}  // namespace

std::vector<NodeId> all_nodes(const Graph& graph) {
  std::vector<NodeId> nodes(graph.nodes.size());
  std::iota(nodes.begin(), nodes.end(), 0);
  return nodes;
}

std::vector<NodeId> find_last_readers(const Graph& graph) {
  std::vector<NodeId> readers(graph.tensors.size(), -1);
  for (const NodeId id : all_nodes(graph)) {
    for (const TensorId input : graph.nodes[id].inputs) {
      if (input != kNoTensor) readers[input] = id;
    }
  }
  for (const TensorId output : graph.outputs) readers[output] = static_cast<NodeId>(graph.nodes.size());
  return readers;
}

Subgraph extract(const Graph& graph, std::span<const NodeId> nodes) {
  const std::vector<bool> is_output = read_outside(graph, nodes);
  Subgraph part;
  std::map<TensorId, TensorId> copies = {{kNoTensor, kNoTensor}};
  const auto copy = [&](TensorId id, bool crosses, std::vector<TensorId>& theirs, std::vector<TensorId>& ours) {
    const auto [entry, is_new] = copies.emplace(id, static_cast<TensorId>(part.graph.tensors.size()));
    if (is_new) part.graph.tensors.push_back(graph.tensors[id]);
    if (is_new && crosses) {
      theirs.push_back(id);
      ours.push_back(entry->second);
    }
    return entry->second;
  };
  for (const NodeId index : nodes) {
    Node node = graph.nodes[index];
    for (TensorId& id : node.inputs) id = copy(id, !graph.is_constant(id), part.inputs, part.graph.inputs);
    for (TensorId& id : node.outputs) id = copy(id, id != kNoTensor && is_output[id], part.outputs, part.graph.outputs);
    part.graph.nodes.push_back(std::move(node));
  }
  return part;
}

}  // namespace edgewise
