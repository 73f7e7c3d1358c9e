#pragma once

#include "graph/graph.h"

namespace edgewise {

class ConstantFolder;

/// Runs every pass, in order. The graph keeps its inputs and outputs, and integer nodes keep their very bits.
void optimize(Graph& graph, ConstantFolder& folder);

/// The same for a graph that only Edgewise's own backends will run, which have kernels for whole attention and for
/// weights in blocks. The others spell those operators out.
void optimize_for_kernels(Graph& graph, ConstantFolder& folder);

/// The same for a graph that another runtime is to run. It leaves out what only suits Edgewise's kernels, and keeps as
/// much of a quantised model in integers as it can.
void optimize_for_export(Graph& graph, ConstantFolder& folder);

/// The first pass of all but `optimize_for_kernels`: leaves only basic operators.
void spell_out_operators(Graph& graph, ConstantFolder& folder);

}  // namespace edgewise
