// Exporters order the constants of these functions in many ways, so the rule compares coefficients, not nodes.
//
// Valid where each coefficient is the function's own to five digits, and each factor on the way is moderate. The fused
// function then differs by rounding, and gives NaN wherever the spelt-out one does.
#include <cmath>
#include <numbers>

#include "passes/matching.h"
#include "passes/rules.h"

namespace edgewise {
namespace {

/// The coefficients of 1, x, x^2 and x^3.
using Cubic = std::array<double, 4>;

std::optional<Cubic> multiply(const Cubic& a, const Cubic& b) {
  Cubic product{};
  for (size_t i = 0; i < a.size(); ++i) {
    for (size_t j = 0; j < b.size(); ++j) {
      if (a[i] * b[j] == 0) continue;
      if (i + j >= product.size()) return std::nullopt;
      product[i + j] += a[i] * b[j];
    }
  }
  return product;
}

/// A tensor as a polynomial in `x`.
std::optional<Cubic> cubic_in(const Rewriter& rewriter, TensorId id, TensorId x, int depth = 8) {
  if (id == x) return Cubic{0, 1};
  if (const std::optional<double> value = rewriter.scalar_value(id)) {
    return is_moderate(*value) ? std::optional(Cubic{*value}) : std::nullopt;
  }
  const Node* node = rewriter.producer(id);
  if (node == nullptr || depth == 0) return std::nullopt;
  const auto operand = [&](size_t index) { return cubic_in(rewriter, node->input(index), x, depth - 1); };
  if (const auto* op = node->op.as<Unary>()) {
    const std::optional<Cubic> a =
        op->kind == UnaryKind::Square || op->kind == UnaryKind::Negate ? operand(0) : std::nullopt;
    return a ? multiply(*a, op->kind == UnaryKind::Square ? *a : Cubic{-1}) : std::nullopt;
  }
  const auto* op = node->op.as<Binary>();
  std::optional<Cubic> a =
      op != nullptr && is_basic_arithmetic(op->kind) && op->clamp.is_open() ? operand(0) : std::nullopt;
  const std::optional<Cubic> b = a ? operand(1) : std::nullopt;
  if (!b) return std::nullopt;
  if (op->kind == BinaryKind::Mul) return multiply(*a, *b);
  if (op->kind == BinaryKind::Div)
    return *b == Cubic{(*b)[0]} && (*b)[0] != 0 ? multiply(*a, {1 / (*b)[0]}) : std::nullopt;
  for (size_t i = 0; i < a->size(); ++i) (*a)[i] += op->kind == BinaryKind::Add ? (*b)[i] : -(*b)[i];
  return a;
}

bool is_cubic(const Rewriter& rewriter, TensorId id, TensorId x, const Cubic& expected) {
  const std::optional<Cubic> found = cubic_in(rewriter, id, x);
  return found && std::ranges::equal(*found, expected, is_near);
}

/// A Clip, or a Binary with a clamp of its own.
struct Clipped {
  const Node* node;
  Clamp clamp;
};

std::optional<Clipped> as_clipped(const Node* node) {
  if (node == nullptr) return std::nullopt;
  if (const auto* op = node->op.as<Unary>(); op != nullptr && op->kind == UnaryKind::Clip)
    return Clipped{node, {op->alpha, op->beta}};
  if (const auto* op = node->op.as<Binary>(); op != nullptr && !op->clamp.is_open()) return Clipped{node, op->clamp};
  return std::nullopt;
}

/// What a clipped node computes before it clips.
Affine unclipped(const Rewriter& rewriter, const Node& node) {
  return node.op.as<Unary>() ? affine_form(rewriter, node.input(0)) : affine_form(rewriter, node);
}

/// factor * function(x)
struct Scaled {
  UnaryKind function;
  double factor;
};

/// Whether slope * x + offset rises from 0 at -3 to 1 at 3, where `x` may itself be an affine function.
bool is_swish_ramp(const Rewriter& rewriter, const Affine& ramp, TensorId x) {
  const Affine inner = affine_form(rewriter, x, ramp.x);
  return ramp.x == inner.x && is_near(ramp.slope, inner.slope / 6) && is_near(ramp.offset, inner.offset / 6 + 0.5);
}

/// What x * gate is, if the gate is a suitable function of x.
std::optional<Scaled> gated(const Rewriter& rewriter, TensorId x, const Affine& gate) {
  const Node* node = rewriter.producer(gate.x);
  if (const std::optional<Clipped> clipped = as_clipped(node); clipped && gate.offset == 0 && clipped->clamp.min == 0) {
    const Affine ramp = unclipped(rewriter, *node);
    const double top = clipped->clamp.max;
    if (top <= 0 || !is_moderate(top) || !is_swish_ramp(rewriter, {ramp.x, ramp.slope / top, ramp.offset / top}, x))
      return std::nullopt;
    return Scaled{UnaryKind::HardSwish, gate.slope * top};
  }
  const Unary* op = node != nullptr ? node->op.as<Unary>() : nullptr;
  if (op == nullptr) return std::nullopt;
  const TensorId argument = node->input(0);
  if (op->kind == UnaryKind::Sigmoid && gate.offset == 0 && argument == x) return Scaled{UnaryKind::Silu, gate.slope};
  if (op->kind == UnaryKind::HardSigmoid && gate.offset == 0 &&
      is_swish_ramp(rewriter, {argument, op->alpha, op->beta}, x)) {
    return Scaled{UnaryKind::HardSwish, gate.slope};
  }
  if (std::abs(gate.slope) != std::abs(gate.offset) || gate.offset == 0) return std::nullopt;
  const double sign = gate.slope / gate.offset;  // Both functions are odd: 1 - erf(-x) is 1 + erf(x).
  if (op->kind == UnaryKind::Erf && is_cubic(rewriter, argument, x, {0, sign / std::numbers::sqrt2})) {
    return Scaled{UnaryKind::Gelu, 2 * gate.offset};
  }
  const double slope = sign * std::sqrt(2 / std::numbers::pi);
  if (op->kind == UnaryKind::Tanh && is_cubic(rewriter, argument, x, {0, slope, 0, slope * 0.044715})) {
    return Scaled{UnaryKind::GeluTanh, 2 * gate.offset};
  }
  return std::nullopt;
}

std::optional<TensorId> fuse_product(Rewriter& rewriter, TensorId a, TensorId b) {
  // The first factor is x, or a multiple of it.
  std::vector<Affine> candidates{{a}};
  if (const Node* scaling = rewriter.producer(a); scaling != nullptr && !as_clipped(scaling)) {
    const std::optional<Affine> step = affine_step(rewriter, *scaling);
    if (step && step->offset == 0) candidates.push_back(*step);
  }
  for (const Affine& candidate : candidates) {
    const std::optional<Scaled> result = gated(rewriter, candidate.x, affine_form(rewriter, b));
    if (!result || !same_shape(rewriter, a, b)) continue;
    const double factor = result->factor * candidate.slope;
    if (!is_moderate(factor)) continue;
    const TensorId activated = unary(rewriter, result->function, candidate.x);
    return is_near(factor, 1) ? activated : binary_scalar(rewriter, BinaryKind::Mul, activated, factor);
  }
  return std::nullopt;
}

/// max(x, slope * x), for a slope below 1. Not for 0, whose product with an infinite x is NaN.
std::optional<TensorId> fuse_leak(Rewriter& rewriter, TensorId x, TensorId leak) {
  const std::optional<Cubic> form = cubic_in(rewriter, leak, x, 1);
  if (!form || !same_shape(rewriter, x, leak)) return std::nullopt;
  const double slope = (*form)[1];
  if (*form != Cubic{0, slope} || slope >= 1 || !is_moderate(slope)) return std::nullopt;
  return unary(rewriter, UnaryKind::LeakyRelu, x, static_cast<float>(slope));
}

/// `factor` times a clipped affine function, where the product lies in [0, 1] and is a half at x = 0.
/// A ramp that lies elsewhere, such as (x - low) / span, must subtract first: slope * x + offset would cancel.
TensorId fuse_ramp(Rewriter& rewriter, const Node* node, double factor) {
  const std::optional<Clipped> clipped = as_clipped(node);
  if (!clipped || clipped->clamp.min != 0 || factor <= 0 || !is_near(clipped->clamp.max * factor, 1)) return kNoTensor;
  const Affine ramp = unclipped(rewriter, *node);
  if (!is_near(ramp.offset * factor, 0.5) || !is_moderate(ramp.slope * factor)) return kNoTensor;
  return unary(rewriter, UnaryKind::HardSigmoid, ramp.x, static_cast<float>(ramp.slope * factor),
               static_cast<float>(ramp.offset * factor));
}

bool is_gated(const Node* node) {
  const Unary* op = node != nullptr ? node->op.as<Unary>() : nullptr;
  return op != nullptr &&
         (op->kind == UnaryKind::HardSwish || op->kind == UnaryKind::Gelu || op->kind == UnaryKind::GeluTanh);
}

}  // namespace

TensorId fuse_activation(Rewriter& rewriter, const Node& node) {
  if (rewriter.element(node.output()) != DataType::Float32) return kNoTensor;
  if (as_clipped(&node)) return fuse_ramp(rewriter, &node, 1);
  if (const Affine form = affine_form(rewriter, node); form.x != node.output()) {
    if (form.offset != 0) return kNoTensor;
    // The constant that completes a function which was fused without it.
    if (is_gated(rewriter.producer(form.x)) && is_near(form.slope, 1)) return form.x;
    return fuse_ramp(rewriter, rewriter.producer(form.x), form.slope);
  }
  const bool product = binary_operands(&node, BinaryKind::Mul).has_value();
  return either_order(
             binary_operands(&node, product ? BinaryKind::Mul : BinaryKind::Max),
             [&](TensorId a, TensorId b) { return product ? fuse_product(rewriter, a, b) : fuse_leak(rewriter, a, b); })
      .value_or(kNoTensor);
}

}  // namespace edgewise
