#include <cmath>

#include "formats/onnx/lower/lowerings.h"
#include "ops/cum_sum.h"
#include "ops/gather.h"
#include "ops/softmax.h"

namespace edgewise::onnx {
namespace {

/// A Reduce node's input, axes and choice of keeping them.
struct Reduction {
  explicit Reduction(NodeLowering& node)
      : x(node.input(0)), axes(node.list("axes", 1)), keep(node.flag("keepdims", true)) {
    if (!node.flag("noop_with_empty_axes") && axes.empty()) axes = x.axes_from(0);
  }
  Value sum(Value terms) const { return terms.reduce(ReduceKind::Sum, axes, keep); }
  /// The input, in a type that has roots and logarithms.
  Value real() const { return is_float(x.element()) ? x : x.cast(DataType::Float64); }

  Value x;
  Integers axes;
  bool keep;
};

/// For CumSum and CumProduct.
template <typename Accumulation>
void accumulate(NodeLowering& node) {
  const Value x = node.input(0);
  node.set_output(x.apply(Accumulation{x.axis(node.input_integer(1)), node.flag("exclusive"), node.flag("reverse")}));
}

/// Applies an operation along what Softmax and its relatives mean by their axis.
template <typename Operation>
Value along_softmax_axis(Value x, int64_t given_axis, int64_t opset, const Operation& operation) {
  const int axis = x.axis(given_axis);
  if (opset >= 13 || x.shape().product(axis + 1, x.rank()) == 1) return operation(x, axis);
  return operation(x.flatten_at(axis), 1).reshape(x.shape());
}

int64_t softmax_axis(const NodeLowering& node) { return node.integer("axis", node.opset >= 13 ? -1 : 1); }

Value negative_log_likelihood(NodeLowering& node, Value log_probabilities) {
  Value targets = node.input(1).cast(DataType::Int64);
  Value ignored;
  if (node.has("ignore_index")) {
    ignored = targets.equals(node.int64_vector({node.integer("ignore_index")}).reshape({}));
    targets = ignored.select(targets.constant(0), targets);
  }
  const auto unless_ignored = [&](Value x) { return ignored ? ignored.select(x.constant(0), x) : x; };
  const Value picked = log_probabilities.apply(GatherElements{1}, {targets.unsqueeze(1)}).squeeze({1});
  const Value weights =
      node.has_input(2) ? node.input(2).apply(Gather{}, {targets}) : picked.constant(1).broadcast(picked.shape());
  const Value losses = unless_ignored(picked.unary(UnaryKind::Negate) * weights);

  enum { kMean, kSum, kNone };
  const size_t reduction = node.choice("reduction", {"mean", "sum", "none"});
  const auto total = [](Value x) { return x.reduce(ReduceKind::Sum, x.axes_from(0), false); };
  if (reduction == kNone) return losses;
  return reduction == kSum ? total(losses) : total(losses) / total(unless_ignored(weights));
}

}  // namespace

void lower_reduce(NodeLowering& node, ReduceKind kind) {
  const Reduction reduction(node);
  node.set_output(reduction.x.reduce(kind, reduction.axes, reduction.keep));
}

void lower_reduce_l1(NodeLowering& node) {
  const Reduction reduction(node);
  node.set_output(reduction.sum(reduction.x.unary(UnaryKind::Abs)));
}

void lower_reduce_sum_square(NodeLowering& node) {
  const Reduction reduction(node);
  node.set_output(reduction.sum(reduction.x * reduction.x));
}

void lower_reduce_l2(NodeLowering& node) {
  const Reduction reduction(node);
  node.set_output(
      reduction.sum(reduction.real().unary(UnaryKind::Square)).unary(UnaryKind::Sqrt).cast(reduction.x.element()));
}

void lower_reduce_log_sum(NodeLowering& node) {
  const Reduction reduction(node);
  node.set_output(reduction.sum(reduction.real()).unary(UnaryKind::Log).cast(reduction.x.element()));
}

void lower_reduce_log_sum_exp(NodeLowering& node) {
  const Reduction reduction(node);
  const Value x = reduction.real();
  const Value peak = x.reduce(ReduceKind::Max, reduction.axes);
  const Value shift = (peak.unary(UnaryKind::Abs) < INFINITY).select(peak, x.constant(0));
  const Value logarithm = reduction.sum((x - shift).unary(UnaryKind::Exp)).unary(UnaryKind::Log);
  node.set_output((logarithm + shift.reshape(logarithm.shape())).cast(reduction.x.element()));
}

void lower_arg_extreme(NodeLowering& node, bool largest) {
  const Value x = node.input(0);
  const int axis = x.axis(node.integer("axis", 0));
  const Value index = x.apply(ArgExtreme{axis, largest, node.flag("select_last_index")});
  node.set_output(node.flag("keepdims", true) ? index : index.squeeze({axis}));
}

void lower_cum_sum(NodeLowering& node) { accumulate<CumSum>(node); }

void lower_cum_prod(NodeLowering& node) { accumulate<CumProduct>(node); }

void lower_log_cum_sum_exp(NodeLowering& node) {
  const Value x = node.input(0);
  node.set_output(x.apply(LogCumSumExp{x.axis(node.integer("axis", 0))}));
}

Value softmax(Value x, int64_t axis, int64_t opset, bool logarithm) {
  return along_softmax_axis(
      x, axis, opset, [&](Value v, int along) { return v.apply(Softmax{.axis = along, .logarithm = logarithm}); });
}

void lower_softmax(NodeLowering& node) { node.set_output(softmax(node.input(0), softmax_axis(node), node.opset)); }

void lower_log_softmax(NodeLowering& node) {
  node.set_output(softmax(node.input(0), softmax_axis(node), node.opset, true));
}

void lower_hardmax(NodeLowering& node) {
  node.set_output(along_softmax_axis(node.input(0), softmax_axis(node), node.opset, [&](Value x, int axis) {
    return x.apply(ArgExtreme{axis}).equals(node.iota(x.dimension(axis)).along(axis, x.rank())).cast(x.element());
  }));
}

void lower_negative_log_likelihood_loss(NodeLowering& node) {
  node.set_output(negative_log_likelihood(node, node.input(0)));
}

void lower_softmax_cross_entropy_loss(NodeLowering& node) {
  const Value log_probabilities = node.input(0).apply(Softmax{.axis = 1, .logarithm = true});
  node.set_outputs({negative_log_likelihood(node, log_probabilities), log_probabilities});
}

}  // namespace edgewise::onnx
