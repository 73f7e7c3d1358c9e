// Valid where the maximum and the sum are along the same single axis. The operator takes the same steps, so a row with
// a NaN, with plus infinity, or with nothing but minus infinity is NaN in both forms.
#include "ops/checks.h"
#include "ops/softmax.h"
#include "passes/matching.h"
#include "passes/rules.h"

namespace edgewise {

TensorId fuse_softmax(Rewriter& rewriter, const Node& node) {
  if (!binary_operands(&node, BinaryKind::Div) || !is_real(rewriter.element(node.output()))) return kNoTensor;
  const TensorId powers = node.input(0);
  const std::optional<Pair> shifted =
      binary_operands(rewriter.producer(unary_input(rewriter, powers, UnaryKind::Exp)), BinaryKind::Sub);
  if (!shifted) return kNoTensor;
  const TensorId x = (*shifted)[0];
  const auto peak = rewriter.match<Reduce>((*shifted)[1]);
  const auto sum = rewriter.match<Reduce>(node.input(1));
  if (!peak || !sum || peak->input(0) != x || sum->input(0) != powers) return kNoTensor;
  const std::vector<int>& axes = sum->attributes().axes;
  const bool matches = sum->attributes().kind == ReduceKind::Sum && peak->attributes().kind == ReduceKind::Max &&
                       axes.size() == 1 && peak->attributes().axes == axes;
  return matches ? rewriter.add(Softmax{axes[0]}, {x}) : kNoTensor;
}

}  // namespace edgewise
