// Valid for padding with real zeros, which add nothing to a sum of products with finite weights. An average goes on
// counting them.
#include "ops/movement.h"
#include "ops/pool.h"
#include "passes/matching.h"
#include "passes/rules.h"

namespace edgewise {
namespace {

/// Whether a Pad adds real zeros around the spatial axes, and does nothing else.
bool pads_images_with_zeros(const Rewriter& rewriter, const Rewriter::Match<Pad>& pad) {
  const Pad& op = pad.attributes();
  const TensorType input = rewriter.element_type(pad.input(0)).with_shape({});
  const int32_t zero = input.quantization.zero_point();
  if (op.mode != PadMode::Constant || op.before.front() + op.after.front() + op.before.back() + op.after.back() > 0 ||
      rewriter.count(pad.input(0)) == 0 || rewriter.element_type(pad.output()) != input ||
      stored_range(input, {}, {}).clamp(zero) != zero) {
    return false;
  }
  const TensorId value = pad.input(1);
  return value == kNoTensor ||
         (rewriter.is_constant(value) && number_at(*ConstantValues(rewriter.graph().tensors[value]), 0) == zero);
}

void widen(Window& window, const Pad& pad) {
  for (size_t i = 0; i < window.size(); ++i) {
    window[i].pad_before += pad.before[i + 1];
    window[i].pad_after += pad.after[i + 1];
  }
}

Op padded_average(Pool pool, const Pad& pad) {
  widen(pool.window, pad);
  pool.counted_padding.resize(pool.window.size());
  for (size_t i = 0; i < pool.window.size(); ++i) {
    pool.counted_padding[i][0] += pad.before[i + 1];
    pool.counted_padding[i][1] += pad.after[i + 1];
  }
  return pool;
}

}  // namespace

TensorId fuse_padding(Rewriter& rewriter, const Node& node) {
  const auto* pool = node.op.as<Pool>();
  // A maximum ignores its own padding, whereas padded zeros would take part.
  if (!node.op.as<Conv>() && (pool == nullptr || pool->kind != PoolKind::Average)) return kNoTensor;
  const auto pad = rewriter.match<Pad>(node.input(0));
  if (!pad || !pads_images_with_zeros(rewriter, *pad)) return kNoTensor;
  const Op op = pool != nullptr ? padded_average(*pool, pad->attributes())
                                : *edit_as<Conv>(node.op, [&](Conv& conv) { widen(conv.window, pad->attributes()); });
  std::vector<TensorId> inputs = node.inputs;
  inputs[0] = pad->input(0);
  return unless_refused([&] { return rewriter.add(op, inputs, rewriter.element_type(node.output())); });
}

}  // namespace edgewise
