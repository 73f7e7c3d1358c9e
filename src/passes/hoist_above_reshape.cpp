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
  if (!same_shape(rewriter, node.input(0), node.input(1))) return {kNoTensor};
  const Pair sources{source_of(rewriter, node.input(0)), source_of(rewriter, node.input(1))};
  if (sources[0] != kNoTensor && sources[1] != kNoTensor && same_shape(rewriter, sources[0], sources[1])) {
    return {sources[0], sources[1]};
  }
  // A residual connection around a 1-D convolution, which has one axis more than its neighbours.
  for (const size_t side : {0, 1}) {
    const TensorId other = node.input(1 - side);
    if (!rewriter.match_sole<Conv>(sources[side]) || rewriter.element_type(other).quantization.per_axis()) continue;
    std::vector<TensorId> inputs(2, sources[side]);
    inputs[1 - side] = reshape(rewriter, other, rewriter.extents(sources[side]));
    return inputs;
  }
  return {kNoTensor};
}

}  // namespace

TensorId hoist_above_reshape(Rewriter& rewriter, const Node& node) {
  if (!node.op.as<Unary>() && !node.op.as<Binary>()) return kNoTensor;
  std::vector<TensorId> inputs = inputs_before(rewriter, node);
  if (std::ranges::count(inputs, kNoTensor) > 0) return kNoTensor;
  return reshape(rewriter, rebuild(rewriter, node, std::move(inputs)), rewriter.extents(node.output()));
}

}  // namespace edgewise
