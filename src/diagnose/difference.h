// How far a tensor is from the reference's.
#pragma once

#include <cstdint>

#include "edgewise/tensor.h"

namespace edgewise {

/// In stored values, so steps for a quantised tensor. NaN equals NaN; against a number it is infinitely far.
struct Difference {
  double largest = 0;  ///< Infinite if the types differ.
  int64_t largest_at = 0;
  double magnitude = 0;  ///< The reference's largest finite distance from its zero point.

  double relative() const { return largest == 0 ? 0 : largest / magnitude; }
};

Difference difference(const Tensor& actual, const Tensor& expected);
/// How many values are further apart than that.
int64_t count_beyond(const Tensor& actual, const Tensor& expected, double distance);

}  // namespace edgewise
