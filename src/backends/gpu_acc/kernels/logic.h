// Elementwise nodes on masks and indices: plain integers and bool, comparisons, selections and casts.
#pragma once

#include <string>

#include "graph/graph.h"

namespace edgewise::gpu_acc {

/// Of {0}, {1} and {2}, the node's inputs. Empty if the node is not of this kind, or has no kernel.
std::string logic_formula(const Graph& graph, const Node& node);

}  // namespace edgewise::gpu_acc
