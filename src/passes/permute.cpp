#include "passes/permute.h"

#include <algorithm>

namespace edgewise {
namespace {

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
