#pragma once

#include "edgewise/encoded_value.h"
#include "formats/onnx/proto.h"

namespace edgewise::onnx {

/// Replaces sequences by tensors, here and in nested graphs.
///
/// A node that reads a sequence reads what it was made from, where that is a list of tensors or one split tensor. Any
/// other sequence is packed into two vectors, one of its items' elements and one of their shapes, which branches and
/// loops hand on like any tensor. The sequence's own name is left to a node that refuses, if anything else still reads
/// that name.
///
/// The main graph's inputs and outputs may be sequences too. They are packed, and returned.
std::vector<EncodedValue> replace_sequences(GraphProto& graph, bool is_main);

}  // namespace edgewise::onnx
