// Valid, to the bit, where the Reshape keeps the element type and each element still meets the same operand.
#include "ops/movement.h"
#include "passes/matching.h"
#include "passes/rules.h"

namespace edgewise {
namespace {

/// What a tensor is only another shape of, if nothing else reads it. Or kNoTensor.
TensorId source_of(const Rewriter& rewriter, TensorId x) {
  const auto view = rewriter.match_sole<Reshape>(x);
  const bool found =
      view && rewriter.element_type(view->input(0)) == rewriter.element_type(x) && rewriter.rank(view->input(0)) > 0;
  return found ? view->input(0) : kNoTensor;
}

/// The node's inputs before the Reshape. Holds kNoTensor if there are none.
std::vector<TensorId> inputs_before(Rewriter& rewriter, const Node& node) {
  if (node.op.as<Unary>()) return {source_of(rewriter, node.input(0))};
  if (const std::optional<ConstantOperation> operation = constant_operation(rewriter, &node)) {
    const TensorId source = source_of(rewriter, operation->x);
    const int64_t channels = rewriter.size(operation->constant);
    if (source == kNoTensor || !is_per_channel(rewriter, operation->constant) ||
        (channels > 1 && channels != rewriter.extent(source, -1))) {
      return {kNoTensor};
    }
    const TensorId constant = reshape(rewriter, operation->constant, {channels});
    return operation->constant_first ? std::vector{constant, source} : std::vector{source, constant};
  }
  const TensorId a = source_of(rewriter, node.input(0));
  const TensorId b = source_of(rewriter, node.input(1));
  const bool alike = a != kNoTensor && b != kNoTensor && same_shape(rewriter, a, b) &&
                     same_shape(rewriter, node.input(0), node.input(1));
  return {alike ? a : kNoTensor, b};
}

}  // namespace

TensorId hoist_above_reshape(Rewriter& rewriter, const Node& node) {
  if (!node.op.as<Unary>() && !node.op.as<Binary>()) return kNoTensor;
  std::vector<TensorId> inputs = inputs_before(rewriter, node);
  if (std::ranges::count(inputs, kNoTensor) > 0) return kNoTensor;
  return reshape(rewriter, rebuild(rewriter, node, std::move(inputs)), rewriter.extents(node.output()));
}

}  // namespace edgewise
