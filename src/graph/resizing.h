// Giving a traced graph other shapes.
#pragma once

#include "graph/graph.h"

namespace edgewise {

/// Sets the shapes and attributes for these values of the graph's trace, whose guards must hold. `tensors` and `nodes`
/// are all that vary.
/// Throws if a shape rule refuses its node, and the graph is then of no further use.
void resize_graph(Graph& graph, TermValues values, std::span<const TensorId> tensors, std::span<const NodeId> nodes);

}  // namespace edgewise
