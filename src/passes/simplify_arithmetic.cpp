// Valid for every value, NaN and the infinities included, and to the bit unless a rule says otherwise.
#include <cmath>

#include "passes/matching.h"
#include "passes/rules.h"

namespace edgewise {
namespace {

using enum BinaryKind;

TensorId clip(Rewriter& rewriter, TensorId x, Clamp clamp) {
  return unary(rewriter, UnaryKind::Clip, x, clamp.min, clamp.max);
}

/// Within rounding. The roots are IEEE 754's square root, as PyTorch's powers are. C's pow differs at -0 and at minus
/// infinity.
TensorId simplify_power(Rewriter& rewriter, TensorId x, double exponent) {
  if (exponent == 2) return unary(rewriter, UnaryKind::Square, x);
  if (exponent == 3) return binary(rewriter, Mul, unary(rewriter, UnaryKind::Square, x), x);
  if (exponent == 0.5) return unary(rewriter, UnaryKind::Sqrt, x);
  if (exponent == -0.5) return unary(rewriter, UnaryKind::Rsqrt, x);
  if (exponent == -1) return unary(rewriter, UnaryKind::Reciprocal, x);
  return kNoTensor;
}

/// A sum that is scaled by one over its count. Within rounding.
TensorId as_mean(Rewriter& rewriter, TensorId sums, double factor) {
  const auto sum = rewriter.match_sole<Reduce>(sums);
  if (!sum || sum->attributes().kind != ReduceKind::Sum) return kNoTensor;
  double count = 1;
  for (const int axis : sum->attributes().axes) count *= static_cast<double>(rewriter.dimension(sum->input(0), axis));
  if (count == 0 || static_cast<float>(1 / count) != static_cast<float>(factor)) return kNoTensor;
  return rewriter.add(Reduce{ReduceKind::Mean, sum->attributes().axes}, sum->inputs);
}

/// Any other reciprocal is inexact, which a Floor or a Cast downstream could turn into a whole step.
bool has_exact_reciprocal(double value) {
  int exponent = 0;
  return std::abs(std::frexp(value, &exponent)) == 0.5 && std::abs(exponent) < 126;
}

TensorId simplify_scalar(Rewriter& rewriter, const ConstantOperation& operation, double value) {
  const TensorId x = operation.x;
  // In floats, -0 + 0 is +0, and the sign of a zero decides that of a later quotient.
  const bool is_real = is_float(rewriter.element(x));
  if (value == 0 && operation.is(Add) && (!is_real || std::signbit(value))) return x;
  if (value == 0 && operation.is(Sub) && !std::signbit(value)) return x;
  if (value == 1 && (operation.is(Mul) || operation.is(Div) || operation.is(Pow))) return x;
  if (rewriter.element(x) != DataType::Float32 || std::isnan(value)) return kNoTensor;
  const auto single = static_cast<float>(value);
  if (operation.is(Pow)) return simplify_power(rewriter, x, value);
  if (operation.is(Max)) return clip(rewriter, x, {.min = single});
  if (operation.is(Min)) return clip(rewriter, x, {.max = single});
  if (operation.is(PRelu)) return unary(rewriter, UnaryKind::LeakyRelu, x, single);
  if (operation.is(Mul)) return as_mean(rewriter, x, value);
  if (operation.is(Div)) {
    return has_exact_reciprocal(value) ? binary_scalar(rewriter, Mul, x, 1 / value) : as_mean(rewriter, x, 1 / value);
  }
  if (operation.op.kind == Div && value == 1) return unary(rewriter, UnaryKind::Reciprocal, x);
  return kNoTensor;
}

TensorId simplify_unary(Rewriter& rewriter, const Unary& op, TensorId x) {
  const auto first = rewriter.match_sole<Unary>(x);
  if (op.kind == UnaryKind::Clip && Clamp{op.alpha, op.beta}.is_open()) return x;
  if (!first) return kNoTensor;
  const Unary& inner = first->attributes();
  if (op.kind == UnaryKind::Reciprocal && inner.kind == UnaryKind::Sqrt)
    return unary(rewriter, UnaryKind::Rsqrt, first->input(0));
  if (op.kind != UnaryKind::Clip || inner.kind != UnaryKind::Clip) return kNoTensor;
  const std::optional<Clamp> both = combine({inner.alpha, inner.beta}, {op.alpha, op.beta});
  return both ? clip(rewriter, first->input(0), *both) : kNoTensor;
}

}  // namespace

TensorId simplify_arithmetic(Rewriter& rewriter, const Node& node) {
  if (is_quantized(rewriter.graph().type(node.output()))) return kNoTensor;
  if (const auto* op = node.op.as<Unary>()) return simplify_unary(rewriter, *op, node.input(0));
  if (const auto factors = binary_operands(&node, Mul); factors && (*factors)[0] == (*factors)[1]) {
    return unary(rewriter, UnaryKind::Square, node.input(0));
  }
  const std::optional<ConstantOperation> operation = constant_operation(rewriter, &node);
  if (!operation || !operation->op.clamp.is_open() || is_comparison(operation->op.kind)) return kNoTensor;
  const std::optional<double> value = rewriter.scalar_value(operation->constant);
  return value ? simplify_scalar(rewriter, *operation, *value) : kNoTensor;
}

}  // namespace edgewise
