// Valid in any case: the products are the same, and only their operands lie elsewhere.
#include "ops/checks.h"
#include "ops/movement.h"
#include "passes/matching.h"
#include "passes/rules.h"

namespace edgewise {
namespace {

TensorId as_dense(Rewriter& rewriter, const Node& node, const MatMul& op) {
  const TensorId b = node.input(1);
  const Shape matrix{rewriter.dimension(b, -2), rewriter.dimension(b, -1)};
  const bool one_matrix = product(rewriter.shape(b), 0, rewriter.rank(b) - 2) == 1;
  if (!one_matrix || !(is_real(rewriter.element(b)) || is_8_bit(rewriter.element(b)))) return kNoTensor;
  return unless_refused([&] {
    const TensorId weights = move_axis(rewriter, reshape(rewriter, b, matrix), op.transpose_b ? 0 : 1, 0);
    const TensorId result =
        rewriter.add(Dense{.rounding = op.rounding}, {node.input(0), weights}, rewriter.element_type(node.output()));
    return reshape(rewriter, result, rewriter.extents(node.output()));
  });
}

/// If the source's rows became columns, swapping them back leaves a Transpose that copies whole rows, or none.
TensorId absorb_transpose(Rewriter& rewriter, const Node& node, MatMul op) {
  const auto first = rewriter.match_sole<Transpose>(node.input(1));
  if (!first ||
      rewriter.element_type(first->input(0)).quantization != rewriter.element_type(node.input(1)).quantization)
    return kNoTensor;
  std::vector<int> permutation = first->attributes().permutation;
  const int last = rewriter.rank(node.input(1)) - 1;
  if (permutation[last - 1] != last) return kNoTensor;
  std::swap(permutation[last - 1], permutation[last]);
  op.transpose_b = !op.transpose_b;
  const TensorId b = transpose(rewriter, first->input(0), std::move(permutation));
  return rewriter.add(op, {node.input(0), b}, rewriter.element_type(node.output()));
}

}  // namespace

TensorId fuse_matmul(Rewriter& rewriter, const Node& node) {
  const auto* op = node.op.as<MatMul>();
  if (op == nullptr) return kNoTensor;
  return rewriter.is_constant(node.input(1)) ? as_dense(rewriter, node, *op) : absorb_transpose(rewriter, node, *op);
}

}  // namespace edgewise
