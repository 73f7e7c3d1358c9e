// Valid in any case: each product meets the same weight, in another order.
#include "ops/movement.h"
#include "passes/matching.h"
#include "passes/permute.h"
#include "passes/rules.h"

namespace edgewise {

TensorId fuse_flattening(Rewriter& rewriter, const Node& node) {
  const auto flattening = node.op.as<Dense>() ? rewriter.match_sole<Reshape>(node.input(0)) : std::nullopt;
  const auto transposition = flattening ? rewriter.match_sole<Transpose>(flattening->input(0)) : std::nullopt;
  if (!transposition || !rewriter.is_constant(node.input(1))) return kNoTensor;
  const Permutation& permutation = transposition->attributes().permutation;
  const TensorId source = transposition->input(0);
  const Shape matrix = rewriter.shape(node.input(1));
  Shape filters = rewriter.shape(transposition->output());
  if (permutation.empty() || permutation.front() != 0 || product(filters, 1, rewriter.rank(source)) != matrix[1] ||
      ElementType(rewriter.type(source)) != rewriter.type(node.input(0))) {
    return kNoTensor;
  }
  filters.front() = matrix[0];
  const TensorId weights = transpose(rewriter, reshape(rewriter, node.input(1), filters), inverse_of(permutation));
  return rebuild(
      rewriter, node,
      {reshape(rewriter, source, rewriter.shape(node.input(0))), reshape(rewriter, weights, matrix), node.input(2)});
}

}  // namespace edgewise
