#include "ops/compose.h"

#include <numeric>

#include "base/checked.h"
#include "ops/convert.h"
#include "ops/movement.h"

namespace edgewise {

TensorId reshape(GraphBuilder& builder, TensorId x, Shape shape) {
  return builder.shape(x) == shape ? x : builder.add(Reshape{std::move(shape)}, {x});
}

TensorId unsqueeze(GraphBuilder& builder, TensorId x, int64_t axis) {
  Shape shape = builder.shape(x);
  shape.insert(shape.begin() + resolve_axis(axis, builder.rank(x) + 1), 1);
  return reshape(builder, x, std::move(shape));
}

TensorId squeeze(GraphBuilder& builder, TensorId x, const std::vector<int64_t>& axes) {
  Shape shape = builder.shape(x);
  const std::vector<int> resolved = resolve_axes(axes, builder.rank(x));
  for (auto axis = resolved.rbegin(); axis != resolved.rend(); ++axis) {
    require(shape[*axis] == 1, "axis {} of {} cannot be removed, as its length is not 1", *axis, builder.type(x));
    shape.erase(shape.begin() + *axis);
  }
  return reshape(builder, x, std::move(shape));
}

TensorId transpose(GraphBuilder& builder, TensorId x, std::vector<int> permutation) {
  const int rank = builder.rank(x);
  bool identity = std::ssize(permutation) == rank;
  for (int i = 0; i < std::ssize(permutation); ++i) {
    permutation[i] = resolve_axis(permutation[i], rank);
    identity = identity && permutation[i] == i;
  }
  return identity ? x : builder.add(Transpose{std::move(permutation)}, {x});
}

TensorId move_axis(GraphBuilder& builder, TensorId x, int64_t from, int64_t to) {
  const int rank = builder.rank(x);
  const int moved = resolve_axis(from, rank);
  std::vector<int> permutation(rank);
  std::iota(permutation.begin(), permutation.end(), 0);
  permutation.erase(permutation.begin() + moved);
  permutation.insert(permutation.begin() + resolve_axis(to, rank), moved);
  return transpose(builder, x, std::move(permutation));
}

TensorId slice(GraphBuilder& builder, TensorId x, int64_t axis, int64_t start, int64_t length, int64_t step) {
  Slice op;
  for (const int64_t dimension : builder.shape(x)) op.axes.push_back({0, dimension, 1});
  SliceAxis& sliced = op.axes[resolve_axis(axis, builder.rank(x))];
  if (sliced == SliceAxis{start, length, step}) return x;
  sliced = {start, length, step};
  return builder.add(std::move(op), {x});
}

std::vector<TensorId> split(GraphBuilder& builder, TensorId x, int64_t axis, const std::vector<int64_t>& lengths) {
  require(std::accumulate(lengths.begin(), lengths.end(), int64_t{0}, checked_add) == builder.dimension(x, axis),
          "the lengths {} do not add up to axis {} of {}", Dims{lengths}, axis, builder.type(x));
  std::vector<TensorId> parts;
  int64_t start = 0;
  for (const int64_t length : lengths) {
    parts.push_back(slice(builder, x, axis, start, length));
    start += length;
  }
  return parts;
}

TensorId concat(GraphBuilder& builder, std::vector<TensorId> parts, int64_t axis) {
  require(!parts.empty(), "there is nothing to join");
  const Concat op{resolve_axis(axis, builder.rank(parts[0]))};
  return parts.size() == 1 ? parts[0] : builder.add(op, std::move(parts));
}

TensorId broadcast(GraphBuilder& builder, TensorId x, Shape shape) {
  return builder.shape(x) == shape ? x : builder.add(Broadcast{std::move(shape)}, {x});
}

/// Each repeated axis gets a new one before it, to broadcast along. One at a time keeps the rank low.
TensorId tile(GraphBuilder& builder, TensorId x, const std::vector<int64_t>& repeats) {
  require(std::ssize(repeats) == builder.rank(x) && std::ranges::all_of(repeats, [](int64_t n) { return n >= 0; }),
          "{} cannot be repeated {} times", builder.type(x), Dims{repeats});
  for (int axis = builder.rank(x); axis-- > 0;) {
    if (repeats[axis] == 1) continue;
    Shape shape = builder.shape(x);
    const int64_t outer = product(shape, 0, axis);
    const int64_t inner = product(shape, axis, builder.rank(x));
    const bool single = shape[axis] == 1;
    shape[axis] = checked_multiply(shape[axis], repeats[axis]);
    x = single ? broadcast(builder, x, std::move(shape))
               : reshape(builder,
                         broadcast(builder, reshape(builder, x, {outer, 1, inner}), {outer, repeats[axis], inner}),
                         std::move(shape));
  }
  return x;
}

TensorId cast(GraphBuilder& builder, TensorId x, DataType element) {
  return ElementType(builder.type(x)) == element ? x : builder.add(Cast{}, {x}, element);
}

TensorId iota(GraphBuilder& builder, int64_t count, DataType element) {
  Tensor values(TensorType{element, {count}});
  for (int64_t i = 0; i < count; ++i) store_number(values, i, static_cast<double>(i));
  return builder.add_constant(values);
}

TensorId unary(GraphBuilder& builder, UnaryKind kind, TensorId x, float alpha, float beta) {
  return builder.add(Unary{kind, alpha, beta}, {x});
}

TensorId binary(GraphBuilder& builder, BinaryKind kind, TensorId a, TensorId b) {
  return builder.add(Binary{kind}, {a, b});
}

TensorId binary_scalar(GraphBuilder& builder, BinaryKind kind, TensorId a, double b) {
  return binary(builder, kind, a, builder.add_scalar(b, builder.element(a)));
}

std::vector<int> resolve_axes(const std::vector<int64_t>& axes, int rank) {
  std::vector<int> resolved;
  for (const int64_t axis : axes) resolved.push_back(resolve_axis(axis, rank));
  std::ranges::sort(resolved);
  resolved.erase(std::unique(resolved.begin(), resolved.end()), resolved.end());
  return resolved;
}

TensorId reduce(GraphBuilder& builder, ReduceKind kind, TensorId x, const std::vector<int64_t>& axes, bool keep_axes) {
  if (axes.empty()) return x;
  const TensorId reduced = builder.add(Reduce{kind, resolve_axes(axes, builder.rank(x))}, {x});
  return keep_axes ? reduced : squeeze(builder, reduced, axes);
}

}  // namespace edgewise
