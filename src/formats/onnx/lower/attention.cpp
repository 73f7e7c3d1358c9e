#include <cmath>

#include "formats/onnx/lower/lowerings.h"
#include "ops/gather.h"
#include "ops/linear.h"
#include "ops/linear_attention.h"
#include "ops/softmax.h"

namespace edgewise::onnx {
namespace {

/// [batch, steps, heads * size] to [batch, steps, heads, size].
Value with_heads(Value x, int64_t heads) {
  const Shape shape = x.with_rank(3, "an input").shape();
  require(shape[2] % heads == 0, "{} cannot be divided into {} heads", x.type(), heads);
  return x.reshape({shape[0], shape[1], heads, shape[2] / heads});
}

/// [batch, steps, heads * size] to [batch, heads, steps, size], unless it is that already.
Value split_heads(const NodeLowering& node, Value x, std::string_view heads_attribute) {
  if (x.rank() != 4) return with_heads(x, node.count(heads_attribute)).move_axis(2, 1);
  node.ignore({heads_attribute});  // The shape says it.
  return x;
}

/// The reverse, to a tensor of this rank.
Value merge_heads(Value x, int rank) {
  const Shape shape = x.shape();
  return rank == 4 ? x : x.move_axis(1, 2).reshape({shape[0], shape[2], shape[1] * shape[3]});
}

enum AttentionInput : size_t { kQuery, kKey, kValue, kMask, kPastKey, kPastValue, kKeyLengths };

/// How many keys a query may see on one side of its own position. Nothing if there is no limit.
std::optional<int64_t> window_size(const NodeLowering& node, std::string_view name) {
  const int64_t size = node.integer(name, -1);
  require(size >= -1, "the attribute '{}' cannot be {}", name, size);
  return size >= 0 ? std::optional(std::min(size, kMaxElements)) : std::nullopt;
}

/// What is added to the scores: the mask, and minus infinity for each key that lies outside a query's window.
struct Bias {
  Bias(NodeLowering& node, Value scores) {
    const int64_t queries = scores.dimension(2);
    const int64_t keys = scores.dimension(3);
    const auto add = [&](Value term) { values = term.plus_optional(values); };
    const auto hide_unless = [&](Value visible) {
      add(visible.select(scores.constant(0), scores.constant(-INFINITY)));
    };

    const Value mask = node.optional_input(kMask);
    if (mask) {
      require(mask.dimension(-1) <= keys, "the mask {} is longer than the {} keys", mask.type(), keys);
      if (mask.element() == DataType::Bool) {
        hide_unless(mask.with_length(-1, keys));
      } else {
        add(mask.cast(scores.element()).with_length(-1, keys, -INFINITY));
      }
    }

    // The queries are the last of the keys that are filled. With no cache of either kind, they are the first.
    const Value key_positions = node.iota(keys);
    Value query_positions = node.iota(queries).unsqueeze(1);
    if (node.has_input(kKeyLengths)) {
      require(!node.has_input(kPastKey), "nonpad_kv_seqlen cannot be combined with past keys");
      const Value filled = node.input(kKeyLengths).along(0, 4);
      hide_unless(key_positions < filled);
      query_positions = query_positions + (filled - static_cast<double>(queries));
    } else if (node.has_input(kPastKey)) {
      query_positions = query_positions + static_cast<double>(node.raw(kPastKey).dimension(2));
    }
    const std::optional<int64_t> before = window_size(node, "left_window_size");
    std::optional<int64_t> after = window_size(node, "right_window_size");
    if (node.flag("is_causal")) after = 0;
    if (before) hide_unless(key_positions > query_positions - static_cast<double>(*before + 1));
    if (after) hide_unless(key_positions < query_positions + static_cast<double>(*after + 1));

    if (mask || before || node.has_input(kKeyLengths)) {
      sees_no_key = values.reduce(ReduceKind::Max, {-1}).equals(-INFINITY);
    }
  }

  /// A query that sees no key gives zeros, where a softmax would give NaN.
  Value zero_where_masked(Value x) const { return sees_no_key ? sees_no_key.select(x.constant(0), x) : x; }

  Value values;       ///< Absent if nothing is added.
  Value sees_no_key;  ///< Per query. Absent if each sees at least the first key.
};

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

  require(node.has_input(kPastKey) == node.has_input(kPastValue), "past keys and past values must be given together");
  node.ignore({"softmax_precision"});  // It is float32 at least.

  // The cap comes before the bias, which it would otherwise turn from minus infinity into a score like any other.
  const Value scores = query.scaled(scale).apply(MatMul{.transpose_b = true}, {key.repeat(1, sharing)});
  const Value capped = cap > 0 ? (scores / cap).unary(UnaryKind::Tanh) * cap : scores;
  const Bias bias(node, scores);
  const Value biased = capped.plus_optional(bias.values);
  const Value weights = biased.apply(Softmax{3});
  const Value result = bias.zero_where_masked(matmul(weights, value.cast(weights.element()).repeat(1, sharing)));

  const int64_t stage = node.integer("qk_matmul_output_mode", 0);
  require(stage >= 0 && stage <= 3, "qk_matmul_output_mode cannot be {}", stage);
  node.set_output(merge_heads(result, node.raw(kQuery).rank()));
  node.set_output(1, key);
  node.set_raw_output(2, value.cast(node.raw(kValue).element()));
  node.set_output(3, std::array{scores, capped, biased, bias.zero_where_masked(weights)}[stage]);
}

void lower_linear_attention(NodeLowering& node) {
  enum { kQueries, kKeys, kValues, kState, kDecay, kRate };
  enum { kGatedDelta, kLinear, kGated, kDelta };
  const size_t rule = node.choice("update_rule", {"gated_delta", "linear", "gated", "delta"});
  require(node.has_input(kDecay) == (rule == kGatedDelta || rule == kGated),
          "decay must be given for the gated update rules, and only for those");
  require(node.has_input(kRate) == (rule == kGatedDelta || rule == kDelta),
          "beta must be given for the delta update rules, and only for those");
  node.ignore({"chunk_size"});  // A hint about speed.

  const auto input = [&](size_t index) { return node.input(index).cast(DataType::Float32); };
  const int64_t key_heads = node.count("kv_num_heads");
  const int64_t heads = node.flag("v_num_heads") ? node.count("v_num_heads") : key_heads;
  require(heads % key_heads == 0, "{} value heads cannot share {} key heads", heads, key_heads);
  const Value query = with_heads(input(kQueries), node.count("q_num_heads")).repeat(2, heads / key_heads);
  const Value key = with_heads(input(kKeys), key_heads).repeat(2, heads / key_heads);
  const Value value = with_heads(input(kValues), heads);
  const Shape shape = key.shape();
  const Value state = node.has_input(kState)
                          ? input(kState)
                          : key.constant(0).broadcast({shape[0], heads, shape[3], value.dimension(3)});
  const Value decay =
      node.has_input(kDecay) ? with_heads(input(kDecay), heads).unary(UnaryKind::Exp).broadcast(shape) : Value();
  const Value rate = node.has_input(kRate) ? input(kRate).broadcast({shape[0], shape[1], heads}) : Value();
  const float given_scale = node.number("scale", 0);
  const float scale = given_scale != 0 ? given_scale : 1 / std::sqrt(static_cast<float>(shape[3]));

  const std::vector<Value> results = query.scaled(scale).apply_many(
      LinearAttention{.gives_every_state = node.has_output(2)}, {key, value, state, decay, rate});
  const Shape per_head = results[0].shape();
  node.set_output(results[0].reshape({per_head[0], per_head[1], per_head[2] * per_head[3]}));
  const DataType state_type = node.raw(node.has_input(kState) ? kState : kQueries).element();
  for (size_t i = 1; i < results.size(); ++i) node.set_raw_output(i, results[i].cast(state_type));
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
