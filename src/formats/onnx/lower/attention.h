// What the attention operators of ONNX and of ONNX Runtime have in common.
#pragma once

#include <optional>

#include "formats/onnx/lower/node_lowering.h"
#include "ops/attention.h"

namespace edgewise::onnx {

/// [batch, steps, heads * size] to [batch, heads, steps, size].
Value split_heads(Value x, int64_t heads);
/// The reverse.
Value merge_heads(Value x);

/// Writes rows into a cache of this length, at each batch entry's start.
Value append_to_cache(Value past, Value rows, Value starts, Extent length);

/// Rotates pairs of the first values of each head of [batch, heads, steps, size]. The tables are [batch, steps, pairs].
Value rotate(Value x, Value cos, Value sin, bool interleaved);

/// The inputs of an Attention node. Any but the first three may be absent.
struct AttentionOperands {
  Value queries;
  Value keys;
  Value values;
  Value bias;  ///< Of any shape that broadcasts to the scores'.
  Value starts;
  Value sinks;

  /// In the forms that the operator takes.
  std::vector<TensorId> ids() const;
};
Value attend(const Attention& op, const AttentionOperands& operands);

/// The attribute "scale", or else one over the root of a head's size.
float attention_scale(const Attributes& attributes, Value queries);

}  // namespace edgewise::onnx
