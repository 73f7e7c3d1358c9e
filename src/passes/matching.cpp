#include "passes/matching.h"

#include <cmath>

#include "ops/checks.h"

namespace edgewise {
namespace {

/// Keeps the rules linear in a long chain of scalar arithmetic.
constexpr int kMaxAffineSteps = 4;

Affine extend(const Rewriter& rewriter, Affine form, TensorId until) {
  for (int i = 0; i < kMaxAffineSteps && form.x != until; ++i) {
    const Node* node = rewriter.producer(form.x);
    if (node == nullptr || (node->op.as<Binary>() != nullptr && !node->op.as<Binary>()->clamp.is_open())) break;
    const std::optional<Affine> step = affine_step(rewriter, *node);
    if (!step || (step->offset != 0 && form.offset != 0)) break;
    form = {step->x, form.slope * step->slope, form.slope * step->offset + form.offset};
  }
  return form;
}

}  // namespace

bool is_near(double value, double target) { return std::abs(value - target) <= 1e-5 * std::abs(target); }

bool is_moderate(double factor) { return std::abs(factor) >= 0x1p-16 && std::abs(factor) <= 0x1p16; }

TensorId unary_input(const Rewriter& rewriter, TensorId id, UnaryKind kind) {
  const Node* node = rewriter.producer(id);
  const Unary* op = node != nullptr ? node->op.as<Unary>() : nullptr;
  return op != nullptr && op->kind == kind ? node->input(0) : kNoTensor;
}

std::optional<Pair> binary_operands(const Node* node, BinaryKind kind) {
  const Binary* op = node != nullptr ? node->op.as<Binary>() : nullptr;
  if (op == nullptr || op->kind != kind || !op->clamp.is_open()) return std::nullopt;
  return Pair{node->input(0), node->input(1)};
}

bool ConstantOperation::is(BinaryKind kind) const {
  using enum BinaryKind;
  return op.kind == kind && (!constant_first || kind == Add || kind == Mul || kind == Min || kind == Max);
}

std::optional<ConstantOperation> constant_operation(const Rewriter& rewriter, const Node* node) {
  const Binary* op = node != nullptr ? node->op.as<Binary>() : nullptr;
  if (op == nullptr) return std::nullopt;
  const bool first = rewriter.is_constant(node->input(0));
  const ConstantOperation operation{*op, node->input(first ? 1 : 0), node->input(first ? 0 : 1), first};
  if (!rewriter.is_constant(operation.constant) || !same_shape(rewriter, operation.x, node->output()))
    return std::nullopt;
  return operation;
}

bool same_shape(const Rewriter& rewriter, TensorId a, TensorId b) {
  const Graph& graph = rewriter.graph();
  return graph.shape(a) == graph.shape(b) && (!graph.trace || rewriter.extents(a) == rewriter.extents(b));
}

bool is_per_channel(const Rewriter& rewriter, TensorId id) {
  return rewriter.size(id) == 1 || (rewriter.size(id) > 1 && rewriter.size(id) == rewriter.dimension(id, -1));
}

std::optional<Affine> affine_step(const Rewriter& rewriter, const Node& node) {
  if (!is_real(rewriter.element(node.output()))) return std::nullopt;
  if (const auto* op = node.op.as<Unary>(); op != nullptr && op->kind == UnaryKind::Negate)
    return Affine{node.input(0), -1};
  const std::optional<ConstantOperation> operation = constant_operation(rewriter, &node);
  const std::optional<double> value = operation ? rewriter.scalar_value(operation->constant) : std::nullopt;
  if (!value || !std::isfinite(*value)) return std::nullopt;
  if (operation->is(BinaryKind::Add)) return Affine{operation->x, 1, *value};
  if (operation->is(BinaryKind::Sub)) return Affine{operation->x, 1, -*value};
  if (operation->op.kind == BinaryKind::Sub) return Affine{operation->x, -1, *value};
  if (!is_moderate(*value)) return std::nullopt;
  if (operation->is(BinaryKind::Mul)) return Affine{operation->x, *value};
  if (operation->is(BinaryKind::Div)) return Affine{operation->x, 1 / *value};
  return std::nullopt;
}

Affine affine_form(const Rewriter& rewriter, TensorId id, TensorId until) { return extend(rewriter, {id}, until); }

Affine affine_form(const Rewriter& rewriter, const Node& node) {
  const std::optional<Affine> step = affine_step(rewriter, node);
  return step ? extend(rewriter, *step, kNoTensor) : Affine{node.output()};
}

std::optional<Clamp> combine(Clamp first, Clamp second) {
  const bool overlap =
      first.min <= first.max && second.min <= second.max && first.min <= second.max && second.min <= first.max;
  if (!overlap) return std::nullopt;
  return Clamp{std::max(first.min, second.min), std::min(first.max, second.max)};
}

TensorId rebuild(Rewriter& rewriter, const Node& node, std::vector<TensorId> inputs) {
  return rewriter.add(node.op, std::move(inputs), rewriter.element_type(node.output()));
}

}  // namespace edgewise
