#pragma once

#include "backends/cpu_acc/step_builder.h"

namespace edgewise::cpu_acc {

/// The float32 tensors, in ascending order, that can hold float16 values instead where float16 arithmetic is allowed:
/// a layer that computes in it writes them, and only layers among these nodes read them.
std::vector<TensorId> find_half_tensors(const Context& context, std::span<const NodeId> nodes);

}  // namespace edgewise::cpu_acc
