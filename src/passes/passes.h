#pragma once

#include "graph/graph.h"

namespace edgewise {

class ConstantFolder;

/// Runs every pass, in order. The graph keeps its inputs and outputs, and integer nodes keep their very bits.
void optimize(Graph& graph, ConstantFolder& folder);

}  // namespace edgewise
