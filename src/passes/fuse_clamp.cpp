// Valid where the two ranges overlap, and then to the bit: both forms let NaN through.
#include "ops/checks.h"
#include "ops/pool.h"
#include "passes/matching.h"
#include "passes/rules.h"

namespace edgewise {
namespace {

/// Narrows an operator's clamp by a Clip, if that gives the very same results.
template <typename Attributes>
bool narrow(Attributes& op, const Unary& clip, const TensorType& type) {
  const Clamp limits{clip.alpha, clip.beta};
  const std::optional<Clamp> both = combine(op.clamp, limits);
  if (!both) return false;
  if (is_quantized(type)) {  // The two nodes may round their bounds differently.
    const IntegerRange first = stored_range(type, op.clamp, op.rounding);
    const IntegerRange second = stored_range(type, limits, clip.rounding);
    const IntegerRange fused = stored_range(type, *both, op.rounding);
    if (fused.min != second.clamp(first.min) || fused.max != second.clamp(first.max)) return false;
  }
  op.clamp = *both;
  return true;
}

}  // namespace

TensorId fuse_clamp(Rewriter& rewriter, const Node& node) {
  const auto* clip = node.op.as<Unary>();
  if (clip == nullptr || clip->kind != UnaryKind::Clip || rewriter.readers(node.input(0)) != 1) return kNoTensor;
  const Node* before = rewriter.producer(node.input(0));
  const TensorType type = rewriter.element_type(node.output()).with_shape({});
  const bool small_steps = is_quantized(type) && size_of(type.element) <= 2 && type.quantization.scale() > 0;
  if (before == nullptr || rewriter.element_type(node.input(0)) != type || !(is_real(type.element) || small_steps))
    return kNoTensor;

  bool narrowed = false;
  const auto edit = [&](auto& attributes) { narrowed = narrow(attributes, *clip, type); };
  const std::optional<Op> fused = edit_as<Conv, TransposedConv, Dense, Binary, Pool>(before->op, edit);
  return narrowed ? rewriter.add(*fused, before->inputs, type) : kNoTensor;
}

}  // namespace edgewise
