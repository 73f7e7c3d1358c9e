// Valid for a function that never falls and that keeps NaN, where every window has a tap inside the input.
#include "ops/pool.h"
#include "ops/unary.h"
#include "passes/matching.h"
#include "passes/rules.h"

namespace edgewise {
namespace {

/// Judged by the window alone, so that the answer holds for images of any size.
bool shrinks_by_maximum(const Pool& pool) {
  const auto meets_input = [](const WindowAxis& axis) {
    return axis.dilation == 1 && std::max(axis.pad_before, axis.pad_after) < axis.size;
  };
  return pool.kind == PoolKind::Max && pool.clamp.is_open() && std::ranges::all_of(pool.window, meets_input) &&
         std::ranges::any_of(pool.window, [](const WindowAxis& axis) { return axis.stride > 1; });
}

bool never_falls(const Unary& function) {
  return function.kind == UnaryKind::LeakyRelu && function.alpha > 0 && is_moderate(function.alpha);
}

bool keeps_order(const ElementType& type) {
  const bool is_bytes = is_8_bit(type.element) && !type.quantization.per_axis() && type.quantization.scale() > 0;
  return is_bytes || type.element == DataType::Float32;
}

}  // namespace

TensorId pool_before_activation(Rewriter& rewriter, const Node& node) {
  const auto* pool = node.op.as<Pool>();
  if (pool == nullptr || !shrinks_by_maximum(*pool)) return kNoTensor;
  const auto activation = rewriter.match_sole<Unary>(node.input(0));
  if (!activation || !never_falls(activation->attributes())) return kNoTensor;
  const ElementType output = rewriter.element_type(node.output());
  const ElementType input = rewriter.element_type(activation->input(0));
  if (output != rewriter.element_type(node.input(0)) || !keeps_order(input) || !keeps_order(output)) return kNoTensor;
  return rewriter.add(activation->op, {rewriter.add(node.op, {activation->input(0)}, input)}, output);
}

}  // namespace edgewise
