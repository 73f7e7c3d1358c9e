// Valid where the sums fit 32 bits and their scales are finite, as `integer_operands` checks. The sums are then exact,
// and the result differs only by the float layer's own rounding.
#include <utility>

#include "passes/dequantized.h"
#include "passes/matching.h"
#include "passes/rules.h"

namespace edgewise {

TensorId sum_in_integers(Rewriter& rewriter, const Node& node) {
  Clamp clamp;
  const std::optional<Op> op =
      edit_layer(node.op, [&](auto& attributes) { clamp = std::exchange(attributes.clamp, {}); });
  const std::optional<IntegerOperands> operands = op ? integer_operands(rewriter, node) : std::nullopt;
  if (!operands) return kNoTensor;

  const std::vector<double> scales(operands->sum_scales.begin(), operands->sum_scales.end());
  const Shape channels{std::ssize(scales)};
  const TensorId sums = rewriter.add(*op, {operands->input, operands->weights}, DataType::Int32);
  const TensorId reals = binary(rewriter, BinaryKind::Mul, cast(rewriter, sums, DataType::Float32),
                                rewriter.add_numbers({DataType::Float32, channels}, scales));
  if (node.input(2) != kNoTensor)
    return rewriter.add(Binary{BinaryKind::Add, clamp}, {reals, reshape(rewriter, node.input(2), channels)});
  return clamp.is_open() ? reals : unary(rewriter, UnaryKind::Clip, reals, clamp.min, clamp.max);
}

}  // namespace edgewise
