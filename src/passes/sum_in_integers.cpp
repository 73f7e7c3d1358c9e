#include <utility>

#include "ops/convert.h"
#include "ops/movement.h"
#include "passes/dequantized.h"
#include "passes/matching.h"
#include "passes/rules.h"

namespace edgewise {

TensorId sum_in_integers(Rewriter& rewriter, const Node& node) {
  Clamp clamp;
  const std::optional<Op> op =
      edit_layer(node.op, [&](auto& attributes) { clamp = std::exchange(attributes.clamp, {}); });
  const std::optional<IntegerOperands> operands = op ? integer_operands(rewriter, node) : std::nullopt;
  if (!operands || operands->sum_scales.empty()) return kNoTensor;

  const Shape shape = rewriter.shape(node.output());
  const std::vector<float>& scales = operands->sum_scales;
  const Quantization per_channel{scales, std::vector<int32_t>(scales.size()),
                                 scales.size() > 1 ? rewriter.rank(node.output()) - 1 : 0};
  const TensorId sums = rewriter.add(*op, {operands->input, operands->weights}, DataType::Int32);
  const TensorId reals =
      rewriter.add(Dequantize{}, {rewriter.add(Reshape{shape}, {sums}, {DataType::Int32, per_channel})});
  if (node.input(2) != kNoTensor)
    return rewriter.add(Binary{BinaryKind::Add, clamp}, {reals, reshape(rewriter, node.input(2), {shape.back()})});
  return clamp.is_open() ? reals : unary(rewriter, UnaryKind::Clip, reals, clamp.min, clamp.max);
}

}  // namespace edgewise
