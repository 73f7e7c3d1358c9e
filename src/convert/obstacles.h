// Finding and reporting all that stands in the way of a conversion.
#pragma once

#include <vector>

#include "export/obstacle.h"
#include "graph/constant_folder.h"

namespace edgewise {

/// The stand-ins, and the nodes that the writer refuses.
std::vector<Obstacle> obstacles_in(const Graph& graph, ConstantFolder& folder);

/// Throws Unsupported, naming them all and a place to cut `graph` at.
[[noreturn]] void fail_on(const std::vector<Obstacle>& obstacles, const SourceGraph& graph);

}  // namespace edgewise
