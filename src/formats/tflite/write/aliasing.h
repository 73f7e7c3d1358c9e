#pragma once

#include "graph/constant_folder.h"

namespace edgewise::tflite {

/// Adds a copy wherever LiteRT would overwrite values that are still needed. The graph's nodes must be builtins.
///
/// LiteRT lets some operators write over an operand. It counts the readers of that operand and of the tensor that
/// first owned the memory, but not of those between, so it misses a second reader of a tensor that was itself written
/// in place and is then reshaped.
void separate_aliases(Graph& graph, ConstantFolder& folder);

}  // namespace edgewise::tflite
