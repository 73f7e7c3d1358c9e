// Changing the layout and the types of a graph's inputs and outputs. The passes then cancel what is added.
#pragma once

#include <vector>

#include "graph/constant_folder.h"

namespace edgewise {

/// For a graph as it was lowered. An input or output has its channels first if it is transposed so for the nearest
/// spatial operator. Returns which inputs were changed.
std::vector<bool> put_channels_last(Graph& graph, ConstantFolder& folder);

/// An integer input that is read only under one quantisation takes that as its own.
void label_inputs(Graph& graph);

/// Computes in float32 all that was float16.
void widen_float16(Graph& graph, ConstantFolder& folder);

/// For each input that is quantised, or about to be.
void set_input_types(Graph& graph, DataType element);
/// The same for each output that is quantised, or just was.
void set_output_types(Graph& graph, ConstantFolder& folder, DataType element);

}  // namespace edgewise
