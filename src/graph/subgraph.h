// Taking some nodes out of a graph.
#pragma once

#include <span>
#include <vector>

#include "graph/graph.h"

namespace edgewise {

std::vector<NodeId> all_nodes(const Graph& graph);

/// For each tensor, the last node that reads it, or -1. An output of the graph is read by a node past the end.
std::vector<NodeId> find_last_readers(const Graph& graph);

struct Subgraph {
  Graph graph;
  /// The whole graph's tensors that are its inputs and outputs. Constants stay constants.
  std::vector<TensorId> inputs;
  std::vector<TensorId> outputs;
};

/// The nodes, which must be in an order in which they can run. Its outputs are what the rest of the graph reads.
Subgraph extract(const Graph& graph, std::span<const NodeId> nodes);

}  // namespace edgewise
