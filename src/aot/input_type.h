// Giving a bundle 8-bit inputs, where the model takes floats only to quantise them.
#pragma once

#include <string>

#include "graph/graph.h"

namespace edgewise::aot {

/// Makes the input int8 or uint8, with the scale that the model quantises it to. Leaves one that holds no real values.
/// Throws if the model computes with it as floats.
void change_input_type(Graph& graph, size_t index, const std::string& name, DataType element);

/// The same real values, between such an input and the model's own.
Tensor converted(const Tensor& values, const TensorType& type);

}  // namespace edgewise::aot
