// Valid to the bit: these rules move values and compute none.
#include "ops/convert.h"
#include "ops/movement.h"
#include "ops/resize.h"
#include "passes/matching.h"
#include "passes/rules.h"

namespace edgewise {
namespace {

bool keeps_positions(const ResizeAxis& axis) {
  for (size_t i = 0; i < axis.sources.size(); ++i) {
    if (axis.taps != 1 || axis.sources[i] != static_cast<int32_t>(i) || axis.weights[i] != 1) return false;
  }
  return true;
}

/// For a node whose output has the type of its first input.
bool changes_nothing(const Op& op) {
  if (op.variation() != nullptr) return op.as<Reshape>() || op.as<Broadcast>();
  if (const auto* slice = op.as<Slice>()) {
    return std::ranges::all_of(slice->axes, [](const SliceAxis& axis) { return axis.start == 0; });
  }
  if (const auto* resize = op.as<Resize>()) return std::ranges::all_of(resize->axes, keeps_positions);
  return op.as<Reshape>() || op.as<Pad>() || op.as<Broadcast>() || op.as<Cast>() || op.as<Concat>();
}

TensorId merge_reshapes(Rewriter& rewriter, const Node& node) {
  const auto first = rewriter.match<Reshape>(node.input(0));
  if (!first) return kNoTensor;
  const bool returns = rewriter.same_type(first->input(0), node.output());
  return returns ? first->input(0) : rebuild(rewriter, node, first->inputs);
}

TensorId merge_slices(Rewriter& rewriter, const Node& node, Slice slice) {
  const auto first = rewriter.match_sole<Slice>(node.input(0));
  if (!first || first->op.variation() != nullptr || node.op.variation() != nullptr ||
      rewriter.count(node.output()) == 0)
    return kNoTensor;
  for (size_t i = 0; i < slice.axes.size(); ++i) {
    const SliceAxis& outer = first->attributes().axes[i];
    SliceAxis& axis = slice.axes[i];
    axis = {outer.start + axis.start * outer.step, axis.length, axis.length > 1 ? axis.step * outer.step : 1};
  }
  return rewriter.add(std::move(slice), first->inputs, rewriter.element_type(node.output()));
}

TensorId drop_empty_parts(Rewriter& rewriter, const Node& node) {
  std::vector<TensorId> parts = node.inputs;
  const bool dropped = std::erase_if(parts, [&](TensorId id) { return rewriter.count(id) == 0; }) > 0;
  return dropped && !parts.empty() ? rebuild(rewriter, node, std::move(parts)) : kNoTensor;
}

/// Widening a float and narrowing it again.
TensorId drop_round_trip(Rewriter& rewriter, const Node& node) {
  const auto first = rewriter.match<Cast>(node.input(0));
  if (!first) return kNoTensor;
  const DataType narrow = rewriter.element(first->input(0));
  const DataType wide = rewriter.element(node.input(0));
  const bool lossless = is_float(narrow) && is_float(wide) && size_of(wide) > size_of(narrow);
  return lossless && rewriter.element(node.output()) == narrow ? first->input(0) : kNoTensor;
}

/// Binary and Select broadcast by themselves.
TensorId drop_broadcast(Rewriter& rewriter, const Node& node) {
  for (size_t side = 0; side < node.inputs.size(); ++side) {
    const auto broadcast = rewriter.match<Broadcast>(node.input(side));
    if (!broadcast || rewriter.element_type(broadcast->input(0)) != rewriter.element_type(node.input(side))) continue;
    std::vector<TensorId> inputs = node.inputs;
    inputs[side] = broadcast->input(0);
    Extents shape;
    for (const TensorId id : inputs) shape = broadcast_extents(shape, rewriter.extents(id));
    if (shape == rewriter.extents(node.output())) return rebuild(rewriter, node, std::move(inputs));
  }
  return kNoTensor;
}

}  // namespace

TensorId simplify_movement(Rewriter& rewriter, const Node& node) {
  if (changes_nothing(node.op) && rewriter.same_type(node.input(0), node.output())) {
    return node.input(0);
  }
  if (node.op.as<Reshape>()) return merge_reshapes(rewriter, node);
  if (const auto* slice = node.op.as<Slice>()) return merge_slices(rewriter, node, *slice);
  if (node.op.as<Concat>()) return drop_empty_parts(rewriter, node);
  if (node.op.as<Cast>()) return drop_round_trip(rewriter, node);
  if (node.op.as<Binary>() || node.op.as<Select>()) return drop_broadcast(rewriter, node);
  return kNoTensor;
}

}  // namespace edgewise
