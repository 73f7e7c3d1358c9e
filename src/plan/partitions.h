// Grouping an accelerator's nodes, so that tensors cross to it as seldom as possible.
#pragma once

#include <vector>

#include "plan/placement.h"

namespace edgewise {

/// Nodes that can run together, in this order.
struct Partition {
  const Backend* accelerator = nullptr;  ///< Null for the CPU, whichever of its backends run them.
  std::vector<NodeId> nodes;
};

/// In an order in which they can run. With one accelerator, it gets the fewest that the graph allows.
std::vector<Partition> find_partitions(const Graph& graph, const Placement& placement);

/// Renumbers the nodes, so that each partition's are consecutive.
void gather_partitions(Graph& graph, Placement& placement);

/// 0 sets no limit.
struct PartitionLimits {
  int most_partitions = 0;  ///< For each accelerator, which keeps those with the most arithmetic.
  int fewest_nodes = 0;     ///< Of the model's own.
};

void limit_partitions(const Graph& graph, Placement& placement, const Backend& accelerator, PartitionLimits limits);

}  // namespace edgewise
