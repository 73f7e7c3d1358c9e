// The backend list `auto`.
#pragma once

#include "plan/placement.h"

namespace edgewise {

class Workspace;

/// Times each accelerator's partitions against the CPU, transfers included, and then the whole graph with those that
/// won. Leaves nodes only to the accelerator that makes the graph fastest, if any does. The times are cached on disk.
/// An accelerator that must first build kernels does that on another thread, and gets nothing until the next plan.
void keep_what_is_faster(const Graph& graph, Placement& placement, Workspace& workspace);

}  // namespace edgewise
