#include "passes/permute.h"

#include "ops/compose.h"
#include "ops/convert.h"
#include "ops/gather.h"
#include "ops/movement.h"
#include "ops/normalize.h"
#include "ops/resize.h"
#include "ops/softmax.h"

namespace edgewise {
namespace {

template <typename List>
List reordered(const List& values, const Permutation& permutation) {
  List result;
  for (const int axis : permutation) result.push_back(values[axis]);
  return result;
}

template <typename T>
Op with_moved_axis(T op, const Permutation& permutation) {
  op.axis = permutation[op.axis];
  return op;
}

template <typename T>
Op with_moved_axes(T op, const Permutation& permutation) {
  op.axes = reordered(permutation, op.axes);
  std::ranges::sort(op.axes);
  return op;
}

/// Axes on each side of a Reshape that hold the same elements.
struct AxisGroup {
  std::vector<int> from;  ///< Without those of length 1.
  std::vector<int> to;
};

std::vector<AxisGroup> group_axes(const Extents& from, const Extents& to) {
  std::vector<AxisGroup> groups(1);
  Extent from_size = 1;
  Extent to_size = 1;
  for (int next = 0, axis = 0; axis < std::ssize(to); ++axis) {
    if (from_size == to_size && to[axis] > 1 && to_size > 1) groups.emplace_back();
    groups.back().to.push_back(axis);
    for (to_size *= to[axis]; from_size < to_size; from_size *= from[next++]) {
      if (from[next] > 1) groups.back().from.push_back(next);
    }
  }
  return groups;
}

}  // namespace

Permutation inverse_of(const Permutation& permutation) {
  Permutation inverse(permutation.size());
  for (int axis = 0; axis < std::ssize(permutation); ++axis) inverse[permutation[axis]] = axis;
  return inverse;
}

Permutation chain(const Permutation& first, const Permutation& second) { return reordered(first, second); }

Extents permuted(const Extents& shape, const Permutation& permutation) { return reordered(shape, permutation); }

bool moves_nothing(const Extents& source, const Permutation& permutation) {
  int last = -1;
  for (const int axis : permutation) {
    if (source[axis] == 1) continue;
    if (axis < last) return false;
    last = axis;
  }
  return true;
}

size_t permutable_inputs(const Graph& graph, const Node& node) {
  const Op& op = node.op;
  if (op.as<Binary>() || op.as<Select>() || op.as<Concat>() || op.as<Normalize>()) return node.inputs.size();
  if (const auto* reduce = op.as<Reduce>()) {  // A quantised product rounds in the order of its factors.
    return reduce->kind == ReduceKind::Product && is_quantized(graph.type(node.output())) ? 0 : 1;
  }
  if (const auto* gather = op.as<Gather>())
    return gather->batch_axes == 0 && graph.type(node.input(1)).rank() == 1 ? 1 : 0;
  const bool permutable = op.as<Unary>() || op.as<Cast>() || op.as<Quantize>() || op.as<Dequantize>() ||
                          op.as<Slice>() || op.as<Pad>() || op.as<Resize>() || op.as<Softmax>() || op.as<ArgExtreme>();
  return permutable ? 1 : 0;
}

Op before_transpose(const Op& op, const Permutation& permutation) {
  const Permutation inverse = inverse_of(permutation);
  if (const Op::Variation* variation = op.variation()) {
    return op.changed([=](const Op& fixed) { return before_transpose(fixed, permutation); },
                      permuted(variation->output, inverse));
  }
  if (const auto* concat = op.as<Concat>()) return with_moved_axis(*concat, permutation);
  if (const auto* softmax = op.as<Softmax>()) return with_moved_axis(*softmax, permutation);
  if (const auto* extreme = op.as<ArgExtreme>()) return with_moved_axis(*extreme, permutation);
  if (const auto* gather = op.as<Gather>()) return with_moved_axis(*gather, permutation);
  if (const auto* reduce = op.as<Reduce>()) return with_moved_axes(*reduce, permutation);
  if (const auto* normalize = op.as<Normalize>()) return with_moved_axes(*normalize, permutation);
  if (const auto* slice = op.as<Slice>()) return Slice{reordered(slice->axes, inverse)};
  if (const auto* pad = op.as<Pad>())
    return Pad{reordered(pad->before, inverse), reordered(pad->after, inverse), pad->mode};
  if (!op.as<Resize>()) return op;
  Resize resize = *op.as<Resize>();
  for (ResizeAxis& axis : resize.axes) axis.axis = permutation[axis.axis];
  std::ranges::sort(resize.axes, {}, &ResizeAxis::axis);
  return resize;
}

bool works_along_rows(const Op& op, int rank) {
  if (const auto* softmax = op.as<Softmax>()) return softmax->axis == rank - 1;
  if (const auto* extreme = op.as<ArgExtreme>()) return extreme->axis == rank - 1;
  const auto* normalize = op.as<Normalize>();
  return normalize != nullptr && normalize->axes == std::vector{rank - 1};
}

ReshapeFirst reshape_first(const Extents& source, const Permutation& permutation, const Extents& reshaped) {
  std::vector<AxisGroup> groups = group_axes(permuted(source, permutation), reshaped);
  for (AxisGroup& group : groups) group.from = reordered(permutation, group.from);
  if (groups.size() > 1)
    std::ranges::sort(groups, {}, [](const AxisGroup& group) { return std::ranges::min(group.from); });
  Permutation gather;
  Permutation order;
  for (int axis = 0; axis < std::ssize(source); ++axis) {
    if (source[axis] == 1) gather.push_back(axis);
  }
  for (const AxisGroup& group : groups) {
    gather.insert(gather.end(), group.from.begin(), group.from.end());
    order.insert(order.end(), group.to.begin(), group.to.end());
  }
  // Leading axes of length 1, such as a batch, stay in front.
  const int ones = static_cast<int>(std::ranges::find_if(reshaped, [](Extent n) { return n != 1; }) - reshaped.begin());
  std::stable_partition(order.begin(), order.end(), [&](int axis) { return axis < ones; });
  return {std::move(gather), permuted(reshaped, order), inverse_of(order)};
}

bool merges_axes(const Shape& from, const Shape& to) {
  return std::ranges::any_of(group_axes(from, to), [](const AxisGroup& group) { return group.from.size() > 1; });
}

}  // namespace edgewise
