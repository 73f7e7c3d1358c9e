// Chains of elementwise nodes on 8-bit values, as lookup tables that give CpuRef's bits.
#pragma once

#include <span>

#include "graph/graph.h"

namespace edgewise {

/// Whether a node's output is a function of one 8-bit tensor's elements, given that these tensors are.
bool is_tabulable(const Graph& graph, const Node& node, std::span<const TensorId> known);

/// The last node's output for each of the 256 bytes that an element of `x` may be.
Tensor tabulate(const Graph& graph, std::span<const NodeId> nodes, TensorId x);

}  // namespace edgewise
