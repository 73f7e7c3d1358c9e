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

/// The same, but giving the next layer's working form: the other 8-bit type, or the output less its zero point as
/// float32 or int16. Nothing if there is no such kernel for these numbers.
std::optional<ElementOp> sum_op_to_steps(const Context& context, const SumRecipe& recipe, const TensorType& output,
                                         DataType working);

}  // namespace edgewise::cpu_acc
