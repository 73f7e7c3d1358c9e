#pragma once

#include "formats/onnx/proto.h"

namespace edgewise::onnx {

/// Replaces sequences by tensors, here and in nested graphs.
///
/// A node that reads a sequence reads what it was made from, where that is a list of tensors or one split tensor. Any
/// other sequence is packed into two vectors, one of its items' elements and one of their shapes, which branches and
/// loops hand on like any tensor. The sequence's own name is left to a node that refuses, if anything else still reads
/// that name.
void replace_sequences(GraphProto& graph);

}  // namespace edgewise::onnx
