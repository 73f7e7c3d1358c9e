// A function for each operator, which adds a node to the schedule's latest layer.
//
// Each throws Unsupported for a form that the kernels lack, with a phrase that names the form.
#pragma once

#include <optional>

#include "aot/kernel_arguments.h"
#include "aot/refusals.h"
#include "aot/schedule_builder.h"
#include "ops/checks.h"
#include "ops/sampled_function.h"

namespace edgewise::aot {

/// Adds every node that has a kernel, and refuses the others.
void schedule_nodes(ScheduleBuilder& builder, Refusals& refusals);
/// Adds a layer for it, unless an earlier one does its work.
void schedule_node(ScheduleBuilder& builder, const Node& node);

// schedule_linear.cpp
void schedule_conv(ScheduleBuilder& builder, const Node& node);
void schedule_transposed_conv(ScheduleBuilder& builder, const Node& node);
void schedule_dense(ScheduleBuilder& builder, const Node& node);
void schedule_matmul(ScheduleBuilder& builder, const Node& node);

// schedule_elementwise.cpp
void schedule_unary(ScheduleBuilder& builder, const Node& node);
void schedule_quantize(ScheduleBuilder& builder, const Node& node);
void schedule_dequantize(ScheduleBuilder& builder, const Node& node);
void schedule_cast(ScheduleBuilder& builder, const Node& node);
/// Adds the samples to the weights, and gives their address.
Address samples_of(ScheduleBuilder& builder, std::string_view role, const SampledFunction& function);
/// For a node from one 8-bit tensor to another, and those after it that only go on from there: the reference kernels
/// fill a table, so every function and rounding rule is exact. False if the node is not of that kind.
bool schedule_table(ScheduleBuilder& builder, const Node& node);
/// An output with an input's size and type may start where that does.
int64_t elementwise_lead(const TensorType& input, const TensorType& output);

// schedule_binary.cpp
void schedule_binary(ScheduleBuilder& builder, const Node& node);
void schedule_select(ScheduleBuilder& builder, const Node& node);

/// A node that one of the kernels in pairs.h can do.
struct QuickPair {
  TensorId first;
  TensorId second;
  bool broadcasts;
  std::string_view kernel;
  Record parameters;

  static std::optional<QuickPair> of(const ScheduleBuilder& builder, const Node& node);
};

// schedule_reductions.cpp
void schedule_pool(ScheduleBuilder& builder, const Node& node);
void schedule_reduce(ScheduleBuilder& builder, const Node& node);
void schedule_arg_extreme(ScheduleBuilder& builder, const Node& node);
void schedule_normalize(ScheduleBuilder& builder, const Node& node);
void schedule_softmax(ScheduleBuilder& builder, const Node& node);
void schedule_cum_sum(ScheduleBuilder& builder, const Node& node);
void schedule_top_k(ScheduleBuilder& builder, const Node& node);
void schedule_integer_l2_normalize(ScheduleBuilder& builder, const Node& node);

// schedule_indexing.cpp
void schedule_computed_gather(ScheduleBuilder& builder, const Node& node);
void schedule_gather_nd(ScheduleBuilder& builder, const Node& node);
void schedule_scatter_nd(ScheduleBuilder& builder, const Node& node);

// schedule_signal.cpp
void schedule_fourier(ScheduleBuilder& builder, const Node& node);
void schedule_signal(ScheduleBuilder& builder, const Node& node);

// schedule_detection.cpp
void schedule_suppression(ScheduleBuilder& builder, const Node& node);
void schedule_detection(ScheduleBuilder& builder, const Node& node);

// schedule_control.cpp
void schedule_nested_graphs(ScheduleBuilder& builder, const Node& node);

// schedule_movement.cpp
void schedule_reshape(ScheduleBuilder& builder, const Node& node);
void schedule_transpose(ScheduleBuilder& builder, const Node& node);
void schedule_slice(ScheduleBuilder& builder, const Node& node);
void schedule_concat(ScheduleBuilder& builder, const Node& node);
void schedule_broadcast(ScheduleBuilder& builder, const Node& node);
void schedule_pad(ScheduleBuilder& builder, const Node& node);
void schedule_gather(ScheduleBuilder& builder, const Node& node);
void schedule_resize(ScheduleBuilder& builder, const Node& node);
/// An ew_copy of a block of this shape.
void schedule_copy(ScheduleBuilder& builder, const Shape& shape, DataType element, Address from,
                   const Index& from_strides, Address to, const Index& to_strides);

// schedule_state.cpp
void schedule_read_variable(ScheduleBuilder& builder, const Node& node);
void schedule_write_variable(ScheduleBuilder& builder, const Node& node);
void schedule_recurrent(ScheduleBuilder& builder, const Node& node);
void schedule_integer_lstm(ScheduleBuilder& builder, const Node& node);
/// Whether a Dense node only computes the inputs' share of a recurrent layer's gates, which that layer does itself.
bool feeds_gates(const ScheduleBuilder& builder, const Node& dense);

}  // namespace edgewise::aot
