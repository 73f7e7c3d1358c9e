// Which nodes share a kernel.
#pragma once

#include <span>
#include <vector>

#include "graph/graph.h"

namespace edgewise::gpu_acc {

/// A run of nodes as the device sees it.
struct Fusion {
  std::vector<TensorId> inputs;   ///< Computed elsewhere, and neither constant nor paged.
  std::vector<TensorId> outputs;  ///< Read elsewhere.
  /// In an order in which they can run. Each is any node, then elementwise ones of the same shape. Only the last one's
  /// output is read outside the group.
  std::vector<std::vector<NodeId>> groups;
};

Fusion fuse(const Graph& graph, std::span<const NodeId> nodes);

}  // namespace edgewise::gpu_acc
