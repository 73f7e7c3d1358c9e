// What TFLite's int8 specification makes of each float node.
#pragma once

#include "graph/constant_folder.h"
#include "quantize/ranges.h"

namespace edgewise {

Int8Role role_of(const Graph& graph, const Node& node);

/// Whether values beyond the range of a node's output might as well be clipped before it.
bool passes_values_on(const Graph& graph, const Node& node);

/// Beyond this range of its input, the node's int8 output no longer changes.
Range telling_inputs(const Node& node);

/// For each tensor, limits that no input can take it beyond, such as those of a ReLU6.
std::vector<Range> possible_ranges(const Graph& graph);

/// Restates the float nodes that have a better form for int8: see the rules in roles.cpp.
void prepare_for_int8(Graph& graph, ConstantFolder& folder);

}  // namespace edgewise
