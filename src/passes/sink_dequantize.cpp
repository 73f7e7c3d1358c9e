// Valid to the bit where the scale is positive, so that a maximum picks the same value, and where zero is a stored
// value, so that padding can be.
#include "ops/convert.h"
#include "ops/movement.h"
#include "ops/pool.h"
#include "ops/resize.h"
#include "passes/dequantized.h"
#include "passes/matching.h"
#include "passes/rules.h"

namespace edgewise {
namespace {

/// Whether each window has a tap inside the input. One that has none gives minus infinity, which no integer stands for.
bool always_meets_input(const Pool& pool, const Shape& input, const Shape& output) {
  for (size_t i = 0; i < pool.window.size(); ++i) {
    for (int64_t position = 0; position < output[i + 1]; ++position) {
      const auto [first, end] = pool.window[i].taps_within(position, 0, input[i + 1]);
      if (first == end) return false;
    }
  }
  return true;
}

/// Whether each output value is one of an input's, or zero.
bool picks_values(const Rewriter& rewriter, const Node& node) {
  const Op& op = node.op;
  if (op.as<Broadcast>()) return false;  // It would only multiply the values to dequantise.
  if (const auto* resize = op.as<Resize>()) return resize->interpolation == Interpolation::Nearest;
  if (const auto* pool = op.as<Pool>()) {
    return pool->kind == PoolKind::Max && pool->clamp.is_open() &&
           always_meets_input(*pool, rewriter.shape(node.input(0)), rewriter.shape(node.output()));
  }
  return op.family() == OpFamily::Movement;
}

}  // namespace

TensorId sink_dequantize(Rewriter& rewriter, const Node& node) {
  const TensorId source = dequantized_activation(rewriter, node.input(0));
  if (source == kNoTensor || rewriter.element(node.output()) != DataType::Float32 || !picks_values(rewriter, node)) {
    return kNoTensor;
  }
  std::vector<TensorId> inputs = node.inputs;
  inputs[0] = source;
  if (node.op.as<Pad>() && node.input(1) != kNoTensor) {
    if (rewriter.scalar_value(node.input(1)) != 0.0) return kNoTensor;
    inputs.resize(1);
  }
  for (size_t i = 1; i < std::min(inputs.size(), node.op.value_inputs(node)); ++i) {
    inputs[i] = dequantized_activation(rewriter, inputs[i]);
    if (inputs[i] == kNoTensor || rewriter.element_type(inputs[i]) != rewriter.element_type(source)) return kNoTensor;
  }
  return rewriter.add(Dequantize{}, {rewriter.add(node.op, std::move(inputs))});
}

}  // namespace edgewise
