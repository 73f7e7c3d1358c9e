// Elementwise nodes as ElementOps.
#pragma once

#include <span>

#include "backends/cpu_acc/element_op.h"

namespace edgewise::cpu_acc {

/// The kernel and parameters of a Binary node, if there are any. `swapped`: the kernel's x is the node's second input.
std::optional<ElementOp> binary_op(const Context& context, const Node& node, bool y_per_row, bool swapped);

/// Whether an ElementOp can compute the node from `x`, one of its inputs.
bool is_element_op(const Context& context, const Node& node, TensorId x);

/// Such a node can be an ElementOp too, but only on blocks that have all the channels.
bool is_softmax_of_pixels(const Context& context, const Node& node);

/// The ops that compute these nodes in turn, starting from `x`. Runs of tabulable nodes become one lookup.
std::vector<ElementOp> element_ops(StepBuilder& builder, std::span<const NodeId> nodes, TensorId x);

/// The last dimension, which a tensor seen as [pixels, channels] keeps.
inline int64_t channels_of(const Shape& shape) { return shape.empty() ? 1 : shape.back(); }

}  // namespace edgewise::cpu_acc
