// Valid for float32 layers: the products are the same, but for the rounding of each weight to float32.
#include "ops/block_weights.h"
#include "ops/compose.h"
#include "ops/linear.h"
#include "passes/rules.h"

namespace edgewise {

TensorId keep_blocks(Rewriter& rewriter, const Node& node) {
  const auto* op = node.op.as<Dense>();
  if (op == nullptr || rewriter.element(node.input(0)) != DataType::Float32) return kNoTensor;
  const TensorId result = dense_on_blocks(rewriter, node.input(0), node.input(1), node.input(2), /*may_round=*/false);
  if (result == kNoTensor || op->clamp.is_open()) return result;
  return unary(rewriter, UnaryKind::Clip, result, op->clamp.min, op->clamp.max);
}

}  // namespace edgewise
