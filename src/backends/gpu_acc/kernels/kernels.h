// For each family of operators: why a node cannot run, and the kernel that runs it.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "backends/gpu_acc/recorder.h"

namespace edgewise::gpu_acc {

using Refusal = std::optional<std::string>;

/// Called only for nodes whose tensors the device can hold.
using Check = Refusal(const CompileContext& context, const Node& node);
/// Emits any launches that must come first, and returns the last one with its epilogue still open.
using Write = KernelWriter(Recorder& recorder, const Node& node);

Check check_linear, check_matmul, check_pool, check_resize, check_reduce, check_softmax, check_normalize;
Write write_linear, write_matmul, write_pool, write_resize, write_reduce, write_softmax, write_normalize;

Check check_block_dense, check_gather, check_iota;
Write write_block_dense, write_attention, write_cache_append, write_append_in_place, write_gather, write_iota;

Check check_movement;
Write write_reshape, write_transpose, write_slice, write_concat, write_broadcast, write_pad;
/// Whether a reshape moves nothing.
bool is_same_layout(const Shape& from, const Shape& to);
KernelWriter reshaping(const DeviceTensor& x, const Shape& shape);

Check check_elementwise;
/// A body that computes nothing: the node itself goes into the epilogue.
Write write_elementwise;
/// Appends elementwise nodes of the kernel's shape to its epilogue, whose result so far is the tensor `computed`.
void splice(Recorder& recorder, KernelWriter& kernel, std::span<const NodeId> nodes, TensorId computed);

}  // namespace edgewise::gpu_acc
