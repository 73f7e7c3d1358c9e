// The backend list `auto`.
#pragma once

#include "plan/placement.h"

namespace edgewise {

class Workspace;

/// Times each accelerator's partitions against the CPU, transfers included, and then the whole graph with those that
/// won. Leaves nodes only to the accelerator that makes the graph fastest, if any does. The times are cached on disk.
void keep_what_is_faster(const Graph& graph, Placement& placement, Workspace& workspace);

}  // namespace edgewise
