#include <cmath>

#include "formats/onnx/lower/lowerings.h"
#include "ops/gather.h"
#include "ops/linear.h"
#include "ops/softmax.h"

namespace edgewise::onnx {
namespace {

/// [batch, steps, heads * size] to [batch, heads, steps, size], unless it is that already.
Value split_heads(const NodeLowering& node, Value x, std::string_view heads_attribute) {
  if (x.rank() == 4) return x;
  const Shape shape = x.with_rank(3, "an input").shape();
  const int64_t heads = node.count(heads_attribute);
  return x.reshape({shape[0], shape[1], heads, shape[2] / heads}).move_axis(2, 1);
}

/// The reverse, to a tensor of this rank.
Value merge_heads(Value x, int rank) {
  const Shape shape = x.shape();
  return rank == 4 ? x : x.move_axis(1, 2).reshape({shape[0], shape[2], shape[1] * shape[3]});
}

enum AttentionInput : size_t { kQuery, kKey, kValue, kMask, kPastKey, kPastValue, kKeyLengths };

/// Adds the mask, and hides future and padded keys.
Value mask_scores(NodeLowering& node, Value scores) {
  const int64_t keys = scores.dimension(3);
  const auto hide_unless = [&](Value visible) {
    scores = scores + visible.select(scores.constant(0), scores.constant(-INFINITY));
  };
  if (const Value mask = node.optional_input(kMask); mask && mask.element() == DataType::Bool) {
    hide_unless(mask.with_length(-1, keys));
  } else if (mask) {
    scores = scores + mask.cast(scores.element()).with_length(-1, keys, -INFINITY);
  }
  if (node.flag("is_causal")) {
    const int64_t past = node.has_input(kPastKey) ? node.raw(kPastKey).dimension(2) : 0;
    hide_unless(node.iota(keys) < node.iota(scores.dimension(2)).unsqueeze(1) + static_cast<double>(past + 1));
  }
  if (node.has_input(kKeyLengths)) hide_unless(node.iota(keys) < node.input(kKeyLengths).along(0, 4));
  return scores;
}

}  // namespace

void lower_attention(NodeLowering& node) {
  const auto with_past = [&](AttentionInput input, AttentionInput past) {
    const Value present = split_heads(node, node.input(input), "kv_num_heads");
    return node.has_input(past) ? concat({node.input(past), present}, 2) : present;
  };
  const Value query = split_heads(node, node.input(kQuery), "q_num_heads");
  const Value key = with_past(kKey, kPastKey);
  const Value value = with_past(kValue, kPastValue);
  const int64_t sharing = query.dimension(1) / std::max<int64_t>(key.dimension(1), 1);
  const float scale = node.number("scale", 1 / std::sqrt(static_cast<float>(query.dimension(3))));
  const float cap = node.number("softcap", 0);

  const Value scores = query.scaled(scale).apply(MatMul{.transpose_b = true}, {key.repeat(1, sharing)});
  const Value masked = mask_scores(node, scores);
  const Value capped = cap > 0 ? (masked / cap).unary(UnaryKind::Tanh) * cap : masked;
  const Value weights = capped.apply(Softmax{3});
  const Value result = matmul(weights, value.cast(weights.element()).repeat(1, sharing));

  const int64_t stage = node.integer("qk_matmul_output_mode", 0);
  require(stage >= 0 && stage <= 3, "qk_matmul_output_mode cannot be {}", stage);
  node.set_outputs(
      {merge_heads(result, node.raw(kQuery).rank()), key, value, std::array{scores, masked, capped, weights}[stage]});
}

void lower_rotary_embedding(NodeLowering& node) {
  const Value x = split_heads(node, node.input(0), "num_heads");
  const int64_t size = x.dimension(3);
  const int64_t pairs = (node.flag("rotary_embedding_dim") ? node.count("rotary_embedding_dim") : size) / 2;
  const auto table = [&](size_t input) {
    return (node.has_input(3) ? node.input(input).apply(Gather{}, {node.input(3)}) : node.input(input)).unsqueeze(1);
  };
  const Value cos = table(1);
  const Value sin = table(2);

  const bool interleaved = node.flag("interleaved");
  const Value real = x.slice(3, 0, pairs, interleaved ? 2 : 1);
  const Value imaginary = x.slice(3, interleaved ? 1 : pairs, pairs, interleaved ? 2 : 1);
  const Value rotated = stack({real * cos - imaginary * sin, real * sin + imaginary * cos}, interleaved ? 4 : 3)
                            .reshape({x.dimension(0), x.dimension(1), x.dimension(2), 2 * pairs});
  const Value result = 2 * pairs < size ? concat({rotated, x.slice(3, 2 * pairs, size - 2 * pairs)}, 3) : rotated;
  node.set_output(merge_heads(result, node.raw(0).rank()));
}

}  // namespace edgewise::onnx
