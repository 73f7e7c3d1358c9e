#include "formats/onnx/lower/attention.h"

#include <cmath>

#include "formats/onnx/lower/lowerings.h"
#include "ops/cache_append.h"
#include "ops/gather.h"
#include "ops/linear_attention.h"

namespace edgewise::onnx {
namespace {

/// [batch, steps, heads * size] to [batch, steps, heads, size].
Value with_heads(Value x, int64_t heads) {
  const Extents shape = x.with_rank(3, "an input").shape();
  require(shape[2] % heads == 0, "{} cannot be divided into {} heads", x.type(), heads);
  return x.reshape({shape[0], shape[1], heads, shape[2] / heads});
}

/// An input as [batch, heads, steps, size], which it may be already.
Value by_heads(NodeLowering& node, size_t input, std::string_view heads_attribute) {
  if (node.raw(input).rank() != 4) return split_heads(node.input(input), node.count(heads_attribute));
  node.ignore({heads_attribute});  // The shape says it.
  return node.input(input);
}

enum AttentionInput : size_t { kQuery, kKey, kValue, kMask, kPastKey, kPastValue, kKeyLengths };

/// How many keys a query may see on one side of its own position. Nothing if there is no limit.
std::optional<int64_t> window_size(const NodeLowering& node, std::string_view name) {
  const int64_t size = node.integer(name, -1);
  require(size >= -1, "the attribute '{}' cannot be {}", name, size);
  return size >= 0 ? std::optional(std::min(size, kMaxElements)) : std::nullopt;
}

/// What the mask adds to the scores. One that is too short hides the keys that it does not reach.
Value mask_bias(NodeLowering& node, Value keys) {
  const Value mask = node.optional_input(kMask);
  if (!mask) return mask;
  const Extent count = keys.dimension(2);
  require(mask.dimension(-1) <= count, "the mask {} is longer than the {} keys", mask.type(), count);
  if (mask.element() == DataType::Bool)
    return mask.with_length(-1, count).select(keys.constant(0), keys.constant(-INFINITY));
  return mask.cast(keys.element()).with_length(-1, count, -INFINITY);
}

}  // namespace

Value split_heads(Value x, int64_t heads) { return with_heads(x, heads).move_axis(2, 1); }

Value merge_heads(Value x) {
  const Extents shape = x.shape();
  return x.move_axis(1, 2).reshape({shape[0], shape[2], shape[1] * shape[3]});
}

Value append_to_cache(Value past, Value rows, Value starts, Extent length) {
  Extents shape = rows.with_rank(4, "the new part of a cache").shape();
  shape[2] = length;
  const Op op = Op::varying({{length}, shape, [](const Shape& values) { return CacheAppend{values.front()}; }});
  return past.apply(op, {rows, starts.cast(DataType::Int32)});
}

Value rotate(Value x, Value cos, Value sin, bool interleaved) {
  const Extent size = x.dimension(3);
  const Extent pairs = cos.dimension(-1);
  require(2 * pairs <= size, "the tables {} are too wide for {}", cos.type(), x.type());
  cos = cos.unsqueeze(1);
  sin = sin.unsqueeze(1);
  const Value real = x.slice(3, 0, pairs, interleaved ? 2 : 1);
  const Value imaginary = x.slice(3, interleaved ? Extent(1) : pairs, pairs, interleaved ? 2 : 1);
  const Value rotated = stack({real * cos - imaginary * sin, real * sin + imaginary * cos}, interleaved ? 4 : 3)
                            .reshape({x.dimension(0), x.dimension(1), x.dimension(2), 2 * pairs});
  return 2 * pairs < size ? concat({rotated, x.slice(3, 2 * pairs, size - 2 * pairs)}, 3) : rotated;
}

std::vector<TensorId> AttentionOperands::ids() const {
  Value full_bias = bias;
  if (bias) {
    Extents shape = bias.shape();
    require(shape.size() <= 4, "the mask {} has too many dimensions", bias.type());
    shape.insert(shape.begin(), 4 - shape.size(), 1);
    full_bias = bias.reshape(shape).broadcast({shape[0], shape[1], shape[2], keys.dimension(2)});
  }
  const Value each_start = starts ? starts.cast(DataType::Int32).broadcast({queries.dimension(0)}) : starts;
  return ids_of({queries, keys, values.cast(queries.element()), full_bias, each_start, sinks});
}

Value attend(const Attention& op, const AttentionOperands& operands) {
  GraphBuilder& builder = operands.queries.builder();
  const bool is_single = operands.queries.element() == DataType::Float32;
  return {builder, is_single ? builder.add(op, operands.ids()) : op.spell_out(builder, operands.ids())};
}

float attention_scale(const Attributes& attributes, Value queries) {
  return attributes.number("scale", 1 / std::sqrt(static_cast<float>(queries.dimension(3))));
}

void lower_attention(NodeLowering& node) {
  require(node.has_input(kPastKey) == node.has_input(kPastValue), "past keys and past values must be given together");
  const auto with_past = [&](AttentionInput input, AttentionInput past) {
    const Value present = by_heads(node, input, "kv_num_heads");
    return node.has_input(past) ? concat({node.input(past), present}, 2) : present;
  };
  AttentionOperands operands{by_heads(node, kQuery, "q_num_heads"), with_past(kKey, kPastKey),
                             with_past(kValue, kPastValue)};
  operands.bias = mask_bias(node, operands.keys);
  node.ignore({"softmax_precision"});  // It is float32 at least.
  Attention op{.scale = attention_scale(node, operands.queries),
               .softcap = node.number("softcap", 0),
               .window_before = window_size(node, "left_window_size"),
               .window_after = window_size(node, "right_window_size"),
               .ends_with_queries = node.has_input(kKeyLengths)};
  if (node.flag("is_causal")) op.window_after = 0;
  if (operands.bias || op.window_before || op.ends_with_queries) op.undefined_rows = UndefinedRows::ZeroIfMasked;

  // The queries are the last of the keys that are filled. With no cache of either kind, they are the first.
  if (op.ends_with_queries) {
    require(!node.has_input(kPastKey), "nonpad_kv_seqlen cannot be combined with past keys");
    operands.starts = node.input(kKeyLengths) - operands.queries.dimension(2);
  } else if (node.has_input(kPastKey)) {
    operands.starts = node.int64_vector({node.raw(kPastKey).dimension(2)});
  }

  const int64_t stage = node.integer("qk_matmul_output_mode", 0);
  require(stage >= 0 && stage <= 3, "qk_matmul_output_mode cannot be {}", stage);
  Value result;
  if (node.has_output(3)) {
    const Attention::Stages stages = op.spell_out_stages(node.lowering(), operands.ids());
    node.set_output(3,
                    {node.lowering(), std::array{stages.scores, stages.capped, stages.biased, stages.weights}[stage]});
    result = {node.lowering(), stages.result};
  } else {
    result = attend(op, operands);
  }
  node.set_output(node.raw(kQuery).rank() == 4 ? result : merge_heads(result));
  node.set_output(1, operands.keys);
  node.set_raw_output(2, operands.values.cast(node.raw(kValue).element()));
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
  const Extents shape = key.shape();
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
  const Extents per_head = results[0].shape();
  node.set_output(results[0].reshape({per_head[0], per_head[1], per_head[2] * per_head[3]}));
  const DataType state_type = node.raw(node.has_input(kState) ? kState : kQueries).element();
  for (size_t i = 1; i < results.size(); ++i) node.set_raw_output(i, results[i].cast(state_type));
}

void lower_rotary_embedding(NodeLowering& node) {
  const Value x = by_heads(node, 0, "num_heads");
  const int64_t pairs =
      (node.flag("rotary_embedding_dim") ? Extent(node.count("rotary_embedding_dim")) : x.dimension(3)) / 2;
  const auto table = [&](size_t input) {
    require(node.raw(input).dimension(-1) == pairs, "the table {} does not have {} pairs", node.raw(input).type(),
            pairs);
    return node.has_input(3) ? node.input(input).apply(Gather{}, {node.input(3)}) : node.input(input);
  };
  const Value result = rotate(x, table(1), table(2), node.flag("interleaved"));
  node.set_output(node.raw(0).rank() == 4 ? result : merge_heads(result));
}

}  // namespace edgewise::onnx
