// Common constructions from the basic operators, for readers and passes.
// Axes may count from the end. Each checks its arguments, and adds no node where none is needed.
#pragma once

#include <vector>

#include "graph/builder.h"
#include "ops/binary.h"
#include "ops/reduce.h"
#include "ops/unary.h"

namespace edgewise {

TensorId reshape(GraphBuilder& builder, TensorId x, const Extents& shape);
/// The same bytes as another element type or quantisation. It always adds a node.
TensorId reshape(GraphBuilder& builder, TensorId x, const Extents& shape, const ElementType& element);
/// Inserts an axis of length 1, so that it has this index in the result.
TensorId unsqueeze(GraphBuilder& builder, TensorId x, int64_t axis);
/// Removes these axes, which must have length 1.
TensorId squeeze(GraphBuilder& builder, TensorId x, const std::vector<int64_t>& axes);
TensorId transpose(GraphBuilder& builder, TensorId x, std::vector<int> permutation);
/// Moves one axis to another place, keeping the order of the rest.
TensorId move_axis(GraphBuilder& builder, TensorId x, int64_t from, int64_t to);
/// What a slice takes from one axis.
struct AxisPart {
  Extent start;
  Extent length;
  int64_t step = 1;
};
/// With an entry for each axis.
TensorId slice(GraphBuilder& builder, TensorId x, const std::vector<AxisPart>& axes);
TensorId slice(GraphBuilder& builder, TensorId x, int64_t axis, Extent start, Extent length, int64_t step = 1);
/// The lengths must add up to the axis's.
std::vector<TensorId> split(GraphBuilder& builder, TensorId x, int64_t axis, const Extents& lengths);
TensorId concat(GraphBuilder& builder, std::vector<TensorId> parts, int64_t axis);
TensorId broadcast(GraphBuilder& builder, TensorId x, const Extents& shape);
/// Repeats each position of an axis.
TensorId repeat_each(GraphBuilder& builder, TensorId x, int64_t axis, Extent times);
TensorId tile(GraphBuilder& builder, TensorId x, const Extents& repeats);
TensorId cast(GraphBuilder& builder, TensorId x, DataType element);
/// 0, 1, ..., count - 1
TensorId iota(GraphBuilder& builder, Extent count, DataType element);

TensorId unary(GraphBuilder& builder, UnaryKind kind, TensorId x, float alpha = 0, float beta = 0);
TensorId binary(GraphBuilder& builder, BinaryKind kind, TensorId a, TensorId b);
/// With a scalar of a's element type.
TensorId binary_scalar(GraphBuilder& builder, BinaryKind kind, TensorId a, double b);

/// Resolved, sorted and without repeats.
std::vector<int> resolve_axes(const std::vector<int64_t>& axes, int rank);
TensorId reduce(GraphBuilder& builder, ReduceKind kind, TensorId x, const std::vector<int64_t>& axes, bool keep_axes);

}  // namespace edgewise
