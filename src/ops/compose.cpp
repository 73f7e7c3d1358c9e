#include "ops/compose.h"

#include <numeric>

#include "ops/convert.h"
#include "ops/iota.h"
#include "ops/movement.h"

namespace edgewise {

namespace {

/// For an operator whose only attribute is its output's shape.
template <typename Kind>
Op with_shape(const Extents& shape) {
  if (!shape.varies()) return Kind{shape};
  return Op::varying({shape, shape, [](const Shape& lengths) { return Kind{lengths}; }});
}

}  // namespace

TensorId reshape(GraphBuilder& builder, TensorId x, const Extents& shape) {
  if (builder.extents(x).is(shape)) return x;
  // A large table may be read under two shapes, as tied embeddings are, and should not be copied for that.
  const GraphTensor& source = builder.graph().tensors[x];
  const bool is_table = source.constant && source.constant->stored_bytes().size() >= kHugePageSize &&
                        !source.constant->provenance() && !is_quantized(source.type);
  if (is_table && !shape.varies() && shape.product() == source.type.size()) {
    return builder.add_constant({source.type.element, shape}, source.constant);
  }
  return builder.add(with_shape<Reshape>(shape), {x});
}

TensorId reshape(GraphBuilder& builder, TensorId x, const Extents& shape, const ElementType& element) {
  return builder.add(with_shape<Reshape>(shape), {x}, element);
}

TensorId unsqueeze(GraphBuilder& builder, TensorId x, int64_t axis) {
  Extents shape = builder.extents(x);
  shape.insert(shape.begin() + resolve_axis(axis, builder.rank(x) + 1), 1);
  return reshape(builder, x, shape);
}

TensorId squeeze(GraphBuilder& builder, TensorId x, const std::vector<int64_t>& axes) {
  Extents shape = builder.extents(x);
  const std::vector<int> resolved = resolve_axes(axes, builder.rank(x));
  for (auto axis = resolved.rbegin(); axis != resolved.rend(); ++axis) {
    require(shape[*axis] == 1, "axis {} of {} cannot be removed, as its length is not 1", *axis,
            builder.graph().type(x));
    shape.erase(shape.begin() + *axis);
  }
  return reshape(builder, x, shape);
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

TensorId slice(GraphBuilder& builder, TensorId x, const std::vector<AxisPart>& axes) {
  Extents arguments;
  Extents shape;
  bool only_forwards = true;
  for (const auto& [start, length, step] : axes) {
    arguments.insert(arguments.end(), {start, length, step});
    shape.push_back(length);
    only_forwards = only_forwards && start.is(0) && step == 1;
  }
  if (only_forwards && shape.is(builder.extents(x))) return x;
  const auto make = [](const Shape& values) {
    Slice op;
    op.axes.reserve(values.size() / 3);
    for (size_t i = 0; i < values.size(); i += 3) op.axes.push_back({values[i], values[i + 1], values[i + 2]});
    return op;
  };
  return builder.add(Op::varying({std::move(arguments), std::move(shape), make}), {x});
}

TensorId slice(GraphBuilder& builder, TensorId x, int64_t axis, Extent start, Extent length, int64_t step) {
  std::vector<AxisPart> axes;
  for (const Extent whole : builder.extents(x)) axes.push_back({0, whole});
  axes[resolve_axis(axis, builder.rank(x))] = {start, length, step};
  return slice(builder, x, axes);
}

std::vector<TensorId> split(GraphBuilder& builder, TensorId x, int64_t axis, const Extents& lengths) {
  require(std::accumulate(lengths.begin(), lengths.end(), Extent()) == builder.extent(x, axis),
          "the lengths {} do not add up to axis {} of {}", lengths, axis, builder.graph().type(x));
  std::vector<TensorId> parts;
  Extent start;
  for (const Extent length : lengths) {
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

TensorId broadcast(GraphBuilder& builder, TensorId x, const Extents& shape) {
  return builder.extents(x).is(shape) ? x : builder.add(with_shape<Broadcast>(shape), {x});
}

TensorId repeat_each(GraphBuilder& builder, TensorId x, int64_t axis, Extent times) {
  if (times.is(1)) return x;
  const int resolved = resolve_axis(axis, builder.rank(x));
  Extents spread = builder.extents(x);
  Extents merged = spread;
  spread.insert(spread.begin() + resolved + 1, times);
  merged[resolved] *= times;
  return reshape(builder, broadcast(builder, unsqueeze(builder, x, resolved + 1), spread), merged);
}

/// Each repeated axis gets a new one before it, to broadcast along. One at a time keeps the rank low.
TensorId tile(GraphBuilder& builder, TensorId x, const Extents& repeats) {
  require(std::ssize(repeats) == builder.rank(x) && std::ranges::all_of(repeats, [](Extent n) { return n >= 0; }),
          "{} cannot be repeated {} times", builder.graph().type(x), repeats);
  for (int axis = builder.rank(x); axis-- > 0;) {
    if (repeats[axis].is(1)) continue;
    Extents shape = builder.extents(x);
    const Extent outer = shape.product(0, axis);
    const Extent inner = shape.product(axis, builder.rank(x));
    const bool single = shape[axis].is(1);
    shape[axis] *= repeats[axis];
    x = single
            ? broadcast(builder, x, shape)
            : reshape(builder,
                      broadcast(builder, reshape(builder, x, {outer, 1, inner}), {outer, repeats[axis], inner}), shape);
  }
  return x;
}

TensorId cast(GraphBuilder& builder, TensorId x, DataType element) {
  return builder.element_type(x) == element ? x : builder.add(Cast{}, {x}, element);
}

TensorId iota(GraphBuilder& builder, Extent count, DataType element) {
  const auto make = [element](const Shape& shape) { return Iota{shape.front(), element}; };
  if (count.varies()) return builder.add(Op::varying({{count}, {count}, make}), {});
  Tensor values(TensorType{element, {count.current()}});
  Tensor* const outputs[] = {&values};
  make(values.shape()).run({{}, outputs});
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
