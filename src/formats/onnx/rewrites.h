#pragma once

#include "formats/onnx/proto.h"

namespace edgewise::onnx {

/// Restates what cannot be lowered one node at a time, here and in nested graphs: the chains of dynamic
/// quantisation, and Scan's batched form. Nodes that this leaves unread stay, and are never lowered.
void rewrite(GraphProto& graph, int64_t opset);

}  // namespace edgewise::onnx
