// Valid for float32 in any case: only the order of the sums changes.
#include "ops/normalize.h"
#include "passes/matching.h"
#include "passes/rules.h"

namespace edgewise {
namespace {

using Runs = std::vector<std::vector<int>>;

/// Axes of length 1 do not part their neighbours.
Runs runs_of(const std::vector<int>& axes, const Extents& shape) {
  Runs runs;
  for (const int axis : axes) {
    if (shape[axis] == 1) continue;
    if (runs.empty() || shape.product(runs.back().back() + 1, axis) != 1) runs.emplace_back();
    runs.back().push_back(axis);
  }
  return runs;
}

TensorId reduce_runs(Rewriter& rewriter, ReduceKind kind, TensorId x, const Runs& runs) {
  for (const std::vector<int>& axes : runs) x = rewriter.add(Reduce{kind, axes}, {x});
  return x;
}

TensorId normalize_runs(Rewriter& rewriter, const Node& node, const Normalize& op, const Runs& runs) {
  using enum BinaryKind;
  // Statistics are repeated along the last run, so that the arithmetic on the whole tensor has long rows.
  const auto spread = [&](TensorId statistic) {
    Extents shape = rewriter.extents(statistic);
    for (const int axis : runs.back()) shape[axis] = rewriter.extent(node.output(), axis);
    return broadcast(rewriter, statistic, shape);
  };
  TensorId x = node.input(0);
  if (op.subtract_mean && rewriter.count(x) > 0) {
    // The mean is taken from the first value, so that equal values become exactly zero.
    TensorId first = x;
    for (const int axis : op.axes) first = slice(rewriter, first, axis, 0, 1);
    x = binary(rewriter, Sub, x, spread(first));
    x = binary(rewriter, Sub, x, spread(reduce_runs(rewriter, ReduceKind::Mean, x, runs)));
  }
  const TensorId variance = reduce_runs(rewriter, ReduceKind::Mean, unary(rewriter, UnaryKind::Square, x), runs);
  TensorId gain = unary(rewriter, UnaryKind::Rsqrt, binary_scalar(rewriter, Add, variance, op.epsilon));
  if (node.input(1) != kNoTensor) gain = binary(rewriter, Mul, gain, node.input(1));
  x = binary(rewriter, Mul, x, spread(gain));
  return node.input(2) != kNoTensor ? binary(rewriter, Add, x, node.input(2)) : x;
}

}  // namespace

TensorId split_reduction(Rewriter& rewriter, const Node& node) {
  const auto* reduce = node.op.as<Reduce>();
  const auto* normalize = node.op.as<Normalize>();
  if ((reduce == nullptr && normalize == nullptr) || rewriter.element(node.output()) != DataType::Float32)
    return kNoTensor;
  const Runs runs = runs_of(reduce != nullptr ? reduce->axes : normalize->axes, rewriter.extents(node.input(0)));
  if (runs.size() < 2) return kNoTensor;
  return reduce != nullptr ? reduce_runs(rewriter, reduce->kind, node.input(0), runs)
                           : normalize_runs(rewriter, node, *normalize, runs);
}

}  // namespace edgewise
