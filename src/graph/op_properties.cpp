#include "graph/op_properties.h"

#include <algorithm>

namespace edgewise {

Permutation inverse_of(const Permutation& permutation) {
  Permutation inverse(permutation.size());
  for (int axis = 0; axis < std::ssize(permutation); ++axis) inverse[permutation[axis]] = axis;
  return inverse;
}

std::vector<int> source_axes(const std::vector<int>& axes, const Permutation& permutation) {
  std::vector<int> result = reordered(permutation, axes);
  std::ranges::sort(result);
  return result;
}

}  // namespace edgewise
