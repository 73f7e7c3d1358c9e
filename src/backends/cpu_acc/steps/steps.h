// The nodes that do not go by rows, and so make a step of their own. Each `check` says whether its `make` can be
// called.
#pragma once

#include "backends/cpu_acc/step_builder.h"

namespace edgewise::cpu_acc {

/// A Binary node with any broadcasting.
Refusal check_broadcast(const Context& context, const Node& node);
Step make_broadcast_step(StepBuilder& builder, NodeId id);

/// Reduce, and a Pool that averages whole images.
Refusal check_reduce(const Context& context, const Node& node);
bool is_global_average(const Context& context, const Node& node);
Step make_reduce_step(StepBuilder& builder, NodeId id);

Refusal check_arg_extreme(const Context& context, const Node& node);
Step make_arg_extreme_step(StepBuilder& builder, NodeId id);

Step make_dynamic_scale_step(StepBuilder& builder, NodeId id);

Refusal check_softmax(const Context& context, const Node& node);
Step make_softmax_step(StepBuilder& builder, NodeId id);

Refusal check_normalize(const Context& context, const Node& node);
Step make_normalize_step(StepBuilder& builder, NodeId id);

Refusal check_recurrent(const Context& context, const Node& node);
Step make_recurrent_step(StepBuilder& builder, NodeId id);

Refusal check_integer_lstm(const Context& context, const Node& node);
Step make_integer_lstm_step(StepBuilder& builder, NodeId id);

Refusal check_fourier(const Context& context, const Node& node);
Step make_fourier_step(StepBuilder& builder, NodeId id);

Step make_attention_step(StepBuilder& builder, NodeId id);

/// Any operator that only moves elements.
Step make_movement_step(StepBuilder& builder, NodeId id);
/// Nothing unless the node gathers rows of a large constant that would otherwise be held twice.
std::optional<Step> make_table_step(StepBuilder& builder, NodeId id);
/// A Concat along the channels, of which some inputs are already in their place in the output.
Step make_joining_step(StepBuilder& builder, NodeId id, std::span<const TensorId> already_placed);

}  // namespace edgewise::cpu_acc
