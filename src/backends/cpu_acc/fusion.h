// Which nodes share a step.
#pragma once

#include <span>
#include <vector>

#include "backends/cpu_acc/operators.h"

namespace edgewise::cpu_acc {

/// A node, and the elementwise nodes that run in its epilogue.
struct Unit {
  const KernelEntry* entry;
  std::vector<NodeId> nodes;
};

/// Units that run depth-first, each pulling rows from the one before. Most chains have one.
struct Chain {
  std::vector<Unit> units;
  std::optional<Destination> destination;  ///< Set if the chain writes straight into a concatenation.
  std::vector<TensorId> already_placed;    ///< Of a concatenation: the inputs that other chains write there.
};

/// Groups consecutive nodes. The chains come in an order in which they can run.
std::vector<Chain> fuse(const Context& context, std::span<const NodeId> nodes);

}  // namespace edgewise::cpu_acc
