// A function for each operator, which adds a node to the listing's latest layer.
//
// Each throws Unsupported for a form that the kernels lack, with a phrase that names the form.
#pragma once

#include <string>

#include "aot/listing.h"
#include "aot/refusals.h"
#include "ops/binary.h"
#include "ops/checks.h"
#include "ops/sampled_function.h"
#include "ops/unary.h"
#include "ops/window.h"

namespace edgewise::aot {

/// Adds every node that has a kernel, and refuses the others.
void emit_nodes(Listing& listing, Refusals& refusals);

// emit_linear.cpp
void emit_conv(Listing& listing, const Node& node);
void emit_transposed_conv(Listing& listing, const Node& node);
void emit_dense(Listing& listing, const Node& node);
void emit_matmul(Listing& listing, const Node& node);

// emit_elementwise.cpp
void emit_unary(Listing& listing, const Node& node);
void emit_binary(Listing& listing, const Node& node);
void emit_quantize(Listing& listing, const Node& node);
void emit_dequantize(Listing& listing, const Node& node);
void emit_cast(Listing& listing, const Node& node);
/// Adds the samples to the weights, and gives their address.
std::string samples_of(Listing& listing, std::string_view role, const SampledFunction& function);
/// Defines the function in C, and gives its name.
std::string real_function(Listing& listing, const Unary& op);

/// An Add that ew_add_s8 can do.
struct QuickAdd {
  TensorId coarse;
  TensorId fine;
  std::vector<std::string> fields;  ///< Of its ew_add.

  static std::optional<QuickAdd> of(const Listing& listing, const Node& node);
};

// emit_reductions.cpp
void emit_pool(Listing& listing, const Node& node);
void emit_reduce(Listing& listing, const Node& node);
void emit_arg_extreme(Listing& listing, const Node& node);
void emit_normalize(Listing& listing, const Node& node);
void emit_softmax(Listing& listing, const Node& node);
/// Over images [N, H, W, C].
ew_window window_of(const Window& window, const Shape& input, const Shape& output);

// emit_movement.cpp
void emit_reshape(Listing& listing, const Node& node);
void emit_transpose(Listing& listing, const Node& node);
void emit_slice(Listing& listing, const Node& node);
void emit_concat(Listing& listing, const Node& node);
void emit_broadcast(Listing& listing, const Node& node);
void emit_pad(Listing& listing, const Node& node);
void emit_gather(Listing& listing, const Node& node);
void emit_resize(Listing& listing, const Node& node);
/// The initialiser of an ew_walk over a shape, with the strides of two operands.
std::string c_walk(const Shape& shape, const Index& a, const Index& b);
/// An ew_copy of a block of this shape.
void emit_copy(Listing& listing, const Shape& shape, DataType element, const std::string& from,
               const Index& from_strides, const std::string& to, const Index& to_strides);
/// A pointer some elements after another.
std::string advanced(const std::string& pointer, DataType element, int64_t count, bool writable = false);

// emit_state.cpp
void emit_read_variable(Listing& listing, const Node& node);
void emit_write_variable(Listing& listing, const Node& node);
void emit_recurrent(Listing& listing, const Node& node);
void emit_integer_lstm(Listing& listing, const Node& node);
/// Whether a Dense node only computes the inputs' share of a recurrent layer's gates, which that layer does itself.
bool feeds_gates(const Listing& listing, const Node& dense);

}  // namespace edgewise::aot
