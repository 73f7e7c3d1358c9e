// From integer sums to a quantised output.
#pragma once

#include <span>

#include "backends/cpu_acc/element_op.h"

namespace edgewise::cpu_acc {

/// output = clamp(rescale(sum + bias) + zero point), per channel.
struct SumRecipe {
  DataType sums;       ///< Int32, or Float32 holding integers.
  double largest_sum;  ///< A bound on their magnitude.
  std::vector<int64_t> biases;
  std::vector<Rescale> rescales;
  Rounding rounding;
  bool wide = false;  ///< By Rescale::apply_wide.
  Clamp clamp;
};

/// Picks the quickest kernel that is right for these numbers. An output without quantisation gets the bare sums.
ElementOp sum_op(const Context& context, const SumRecipe& recipe, const TensorType& output);

}  // namespace edgewise::cpu_acc
