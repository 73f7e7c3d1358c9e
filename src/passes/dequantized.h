// Finding the integers under float tensors.
#pragma once

#include <optional>

#include "graph/rewriter.h"

namespace edgewise {

/// Whether integer kernels take this type: 8 bits, with one scale that keeps the values' order.
bool is_quantized_activation(const TensorType& type);

/// The activation that a tensor is the dequantisation of, or kNoTensor.
TensorId dequantized_activation(const Rewriter& rewriter, TensorId id);
/// The quantised constant that a float constant was folded from, moved in the same way. Or kNoTensor.
TensorId dequantized_constant(Rewriter& rewriter, TensorId id);

/// The operands under a float Conv, TransposedConv or Dense.
struct IntegerOperands {
  TensorId input;
  TensorId weights;
  std::vector<float> sum_scales;  ///< What one step of each output channel's sum is worth.
};
std::optional<IntegerOperands> integer_operands(Rewriter& rewriter, const Node& layer);

/// Whether 32 bits hold any sum of this many products of 8-bit values.
constexpr bool sums_fit(int64_t depth) { return depth <= INT32_MAX / (255 * 255); }

}  // namespace edgewise
