// The attention operators of ONNX Runtime's own domain, com.microsoft.
#include <cmath>

#include "formats/onnx/lower/attention.h"
#include "formats/onnx/lower/lowerings.h"
#include "ops/gather.h"

namespace edgewise::onnx {
namespace {

/// In these operators, a scale of 0 asks for the usual one.
float scale_unless_zero(const NodeLowering& node, Value queries) {
  return node.number("scale", 0) != 0 ? attention_scale(node, queries) : attention_scale({}, queries);
}

/// The rows of a table of cosines or sines. A float16 table stays as it is stored.
Value table_rows(const NodeLowering& node, size_t table, Value positions) {
  return node.raw(table)
      .with_rank(2, "a rotary table")
      .apply(Gather{.wraps = false}, {positions})
      .cast(DataType::Float32);
}

/// What a padding mask adds to the scores. It holds each batch entry's length, perhaps followed by each one's start, or
/// else zero for each key that is hidden.
Value padding_bias(NodeLowering& node, size_t input, Value keys) {
  const float hidden = node.number("mask_filter_value", -10000);
  if (!node.has_input(input)) return {};
  const Value mask = node.input(input);
  const Extent batch = keys.dimension(0);
  Value visible;
  if (mask.rank() == 1) {
    require_supported(mask.size() == batch || mask.size() == 2 * batch, "a mask of {} is not supported", mask.type());
    const Value positions = node.iota(keys.dimension(2), mask.element());
    visible = positions < mask.slice(0, 0, batch).along(0, 4);
    if (mask.size() > batch) {
      visible = visible.binary(BinaryKind::And,
                               positions.binary(BinaryKind::GreaterEqual, mask.slice(0, batch, batch).along(0, 4)));
    }
  } else {
    require_supported(mask.rank() <= 3, "a mask of {} is not supported", mask.type());
    visible = ((mask.rank() == 2 ? mask.unsqueeze(1) : mask) > 0).unsqueeze(1);
  }
  return visible.select(keys.constant(0), keys.constant(hidden));
}

/// What MultiHeadAttention and Attention do once they have their heads. `past` counts the keys from earlier calls.
Value attend_with_masks(NodeLowering& node, AttentionOperands operands, Extent past, size_t mask, size_t bias) {
  Attention op{.scale = scale_unless_zero(node, operands.queries)};
  // ONNX Runtime masks nothing for a single query.
  if (node.flag("unidirectional") && operands.queries.dimension(2) > 1) {
    op.window_after = 0;
    operands.starts = node.int64_vector({past});
  }
  const Value padding = padding_bias(node, mask, operands.keys);
  operands.bias = padding ? padding.plus_optional(node.optional_input(bias)) : node.optional_input(bias);
  return merge_heads(attend(op, operands));
}

class GroupQueryAttention {
 public:
  explicit GroupQueryAttention(NodeLowering& node)
      : node_(node),
        heads_(node.count("num_heads")),
        key_heads_(node.count("kv_num_heads")),
        total_(node.input_extent(kTotal)) {}

  void lower() {
    for (const std::string_view name : {"k_quant_type", "v_quant_type"}) {
      require_supported(node_.text(name, "NONE") == "NONE", "a quantised cache is not supported");
    }
    require_supported(!node_.flag("sliding_window_cache"), "a cache that evicts positions is not supported");
    require_supported(!node_.flag("qk_output"), "giving out the scores is not supported");
    // These concern a quantised cache, and inputs that are refused.
    node_.ignore({"kv_cache_bit_width", "qk_norm_epsilon", "q_norm_epsilon", "k_norm_epsilon", "rotary_interleaved"});

    AttentionOperands operands = projected();
    operands.keys = present(kPastKey, operands.keys, operands.starts);
    operands.values = present(kPastValue, operands.values, operands.starts);
    if (node_.has_input(kBias)) operands.bias = node_.input(kBias).with_length(-1, operands.keys.dimension(2));
    if (node_.flag("smooth_softmax")) operands.sinks = operands.queries.constant(0).broadcast({heads_});
    if (node_.has_input(kSinks)) operands.sinks = node_.input(kSinks);

    Attention op{.scale = scale_unless_zero(node_, operands.queries),
                 .softcap = node_.number("softcap", 0),
                 .ends_with_queries = true};
    if (node_.flag("causal", true)) {
      op.window_after = 0;
    } else {
      // Padded prompts would need each entry's own length.
      require_supported(operands.queries.dimension(0) == 1, "causal=0 is supported only for a batch of one");
    }
    const int64_t window = node_.integer("local_window_size", -1);
    require(window == -1 || window > 0, "local_window_size cannot be {}", window);
    if (window > 0) op.window_before = std::min(window - 1, kMaxElements);
    node_.set_outputs({merge_heads(attend(op, operands)), operands.keys, operands.values});
  }

 private:
  enum Input : size_t {
    kQuery,
    kKey,
    kValue,
    kPastKey,
    kPastValue,
    kLastPositions,
    kTotal,
    kCos,
    kSin,
    kPositions,
    kBias,
    kSinks
  };

  /// The queries, and the new keys and values, with their rotation and their place in the cache.
  AttentionOperands projected() {
    AttentionOperands operands;
    const Extent batch = node_.raw(kQuery).dimension(0);
    const Extent steps = node_.raw(kQuery).dimension(1);
    // A first prompt may be padded on the right, so it starts at 0 whatever its length.
    const bool is_first = steps == total_;
    const Value last_positions = node_.input(kLastPositions).reshape({batch});
    operands.starts = is_first ? last_positions.constant(0).broadcast({batch}) : last_positions - (steps - 1);

    if (node_.has_input(kKey)) {
      operands.queries = rotated(split_heads(node_.input(kQuery), heads_), operands.starts, is_first);
      operands.keys = rotated(split_heads(node_.input(kKey), key_heads_), operands.starts, is_first);
      operands.values = split_heads(node_.input(kValue), key_heads_);
      require_supported(operands.keys.dimension(2) == steps, "the queries and the new keys differ in length");
    } else {
      const Value packed = split_heads(node_.input(kQuery), heads_ + 2 * key_heads_);
      const Value both = rotated(packed.slice(1, 0, heads_ + key_heads_), operands.starts, is_first);
      operands.queries = both.slice(1, 0, heads_);
      operands.keys = both.slice(1, heads_, key_heads_);
      operands.values = packed.slice(1, heads_ + key_heads_, key_heads_);
    }
    return operands;
  }

  Value rotated(Value x, Value starts, bool is_first) {
    if (!node_.flag("do_rotary")) {
      for (const Input unused : {kCos, kSin, kPositions}) node_.ignore_input(unused);
      return x;
    }
    Value positions = node_.optional_input(kPositions);
    if (!positions || is_first) {
      const Value first = positions ? positions.flatten().slice(0, 0, 1) : starts;
      positions = first.unsqueeze(1) + node_.iota(x.dimension(2), first.element());
    }
    return rotate(x, table_rows(node_, kCos, positions), table_rows(node_, kSin, positions),
                  node_.flag("rotary_interleaved"));
  }

  /// The past may be a buffer with room to spare, which the present then keeps.
  Value present(Input past_input, Value rows, Value starts) {
    Value past = node_.optional_input(past_input);
    if (!past || past.size() == 0)
      past = rows.constant(0).broadcast({rows.dimension(0), key_heads_, 0, rows.dimension(3)});
    return append_to_cache(past, rows, starts, std::max(total_, past.dimension(2)));
  }

  NodeLowering& node_;
  int64_t heads_;
  int64_t key_heads_;
  Extent total_;
};

}  // namespace

void lower_group_query_attention(NodeLowering& node) { GroupQueryAttention(node).lower(); }

void lower_multi_head_attention(NodeLowering& node) {
  enum Input : size_t { kQuery, kKey, kValue, kBias, kPadding, kScoreBias, kPastKey, kPastValue };
  const int64_t heads = node.count("num_heads");
  require_supported(node.has_input(kKey) && node.has_input(kValue),
                    "packed queries, keys and values are not supported");
  Extent bias_used;
  const auto by_heads = [&](Input input) {
    Value x = node.input(input);
    if (input != kQuery && x.rank() == 4) return x;  // An earlier call's, which has its bias.
    if (node.has_input(kBias)) x = x + node.input(kBias).slice(0, bias_used, x.dimension(-1));
    bias_used += x.dimension(-1);
    return split_heads(x, heads);
  };
  AttentionOperands operands{by_heads(kQuery), by_heads(kKey), by_heads(kValue)};
  Extent past;
  if (node.has_input(kPastKey)) {
    past = node.raw(kPastKey).dimension(2);
    operands.keys = concat({node.input(kPastKey), operands.keys}, 2);
    operands.values = concat({node.input(kPastValue), operands.values}, 2);
  }
  node.set_outputs({attend_with_masks(node, operands, past, kPadding, kScoreBias), operands.keys, operands.values});
}

void lower_projected_attention(NodeLowering& node) {
  enum Input : size_t { kInput, kWeights, kBias, kPadding, kPast, kScoreBias };
  require_supported(!node.flag("do_rotary"), "do_rotary is not supported");
  require_supported(!node.flag("past_present_share_buffer"), "past_present_share_buffer is not supported");
  node.ignore({"rotary_embedding_dim"});
  const int64_t heads = node.count("num_heads");
  const Value projected = matmul(node.input(kInput), node.input(kWeights)).plus_optional(node.optional_input(kBias));
  Extents sizes = node.integers("qkv_hidden_sizes");
  if (sizes.empty()) sizes.assign(3, projected.dimension(-1) / 3);
  require(sizes.size() == 3, "qkv_hidden_sizes cannot be {}", sizes);
  const std::vector<TensorId> parts = split(node.lowering(), projected.id(), -1, sizes);
  const auto part = [&](size_t index) { return split_heads({node.lowering(), parts[index]}, heads); };

  AttentionOperands operands{part(0), part(1), part(2)};
  Extent past;
  if (node.has_input(kPast)) {
    const Value both = node.input(kPast).with_rank(5, "the past");
    past = both.dimension(3);
    operands.keys = concat({both.at(0, 0), operands.keys}, 2);
    operands.values = concat({both.at(0, 1), operands.values}, 2);
  }
  node.set_output(attend_with_masks(node, operands, past, kPadding, kScoreBias));
  if (node.has_output(1)) node.set_output(1, stack({operands.keys, operands.values}, 0));
}

void lower_contrib_rotary_embedding(NodeLowering& node) {
  enum Input : size_t { kInput, kPositions, kCos, kSin };
  require_supported(node.number("scale", 1) == 1, "a scale other than 1 is not supported");
  require_supported(!node.flag("is_packed_batching"), "packed batches are not supported");
  const Value x = node.input(kInput);
  const int64_t rotated = 2 * node.raw(kCos).dimension(-1);
  const int64_t stated = node.integer("rotary_embedding_dim", 0);
  require(stated == 0 || stated == rotated, "the table {} does not fit a rotary_embedding_dim of {}",
          node.raw(kCos).type(), stated);
  const int64_t heads = node.flag("num_heads") ? Extent(node.count("num_heads")) : x.dimension(-1) / rotated;
  const Value by_heads = x.rank() == 4 ? x : split_heads(x, std::max<int64_t>(heads, 1));

  Value positions = node.input(kPositions);
  if (positions.rank() < 2)
    positions = positions.reshape({1, 1}) + node.iota(by_heads.dimension(2), positions.element());
  const Value result =
      rotate(by_heads, table_rows(node, kCos, positions), table_rows(node, kSin, positions), node.flag("interleaved"));
  node.set_output(x.rank() == 4 ? result : merge_heads(result));
}

}  // namespace edgewise::onnx
