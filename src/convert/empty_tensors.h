#pragma once

#include "graph/constant_folder.h"

namespace edgewise {

/// Restates the nodes that make values out of an empty tensor, since a file cannot hold one.
void bypass_empty_tensors(Graph& graph, ConstantFolder& folder);

}  // namespace edgewise
