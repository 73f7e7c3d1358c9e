// (w * x + b) * f + c becomes (w * f) * x + (b * f + c).
//
// Valid while w * f stays finite and normal, and the sum loses little by starting from its bias. Weights are not read,
// so `can_fold` bounds the constants instead, which leaves room for any weights below 2^100.
#include <cmath>

#include "graph/constant_folder.h"
#include "ops/convert.h"
#include "ops/movement.h"
#include "ops/normalize.h"
#include "ops/stored_matrix.h"
#include "passes/matching.h"
#include "passes/rules.h"

namespace edgewise {
namespace {

using enum BinaryKind;

bool scales(const ConstantOperation& operation) { return operation.is(Mul) || operation.is(Div); }

bool can_fold(const Rewriter& rewriter, const ConstantOperation& operation) {
  constexpr float kLargestOffset = 0x1p10F;
  constexpr float kLargestFactor = 0x1p16F;
  // Dead channels have factors down to zero, which is harmless beside live ones. So this bounds only the largest.
  constexpr float kLeastPeakFactor = 0x1p-40F;
  const ConstantValues constant(rewriter.graph().tensors[operation.constant]);
  float peak = 0;
  for (const float value : constant->values<float>()) {
    const float magnitude = std::abs(operation.is(Div) ? 1 / value : value);
    if (!(magnitude <= (scales(operation) ? kLargestFactor : kLargestOffset))) return false;
    peak = std::max(peak, magnitude);
  }
  return !scales(operation) || peak >= kLeastPeakFactor;
}

/// The bias after the operation, where an absent one is zero.
TensorId new_bias(Rewriter& rewriter, const ConstantOperation& operation, TensorId bias, TensorId constant) {
  if (bias != kNoTensor) return binary(rewriter, operation.op.kind, bias, constant);
  if (scales(operation)) return kNoTensor;
  return operation.is(Add) ? constant : unary(rewriter, UnaryKind::Negate, constant);
}

/// The layer's clamp after the operation. Only a positive scalar factor can pass one that is not open.
std::optional<Clamp> new_clamp(const Rewriter& rewriter, const ConstantOperation& operation, Clamp clamp) {
  if (clamp.is_open()) return operation.op.clamp;
  const auto factor = static_cast<float>(rewriter.scalar_value(operation.constant).value_or(0));
  if (!operation.is(Mul) || !(factor > 0) || !std::isfinite(factor)) return std::nullopt;
  return combine({clamp.min * factor, clamp.max * factor}, operation.op.clamp);
}

TensorId fold_into_normalize(Rewriter& rewriter, const Node& normalize, const ConstantOperation& operation) {
  TensorId scale = normalize.input(1);
  if (scale == kNoTensor && operation.is(Mul)) {
    scale = operation.constant;
  } else if (scales(operation)) {
    scale =
        binary(rewriter, operation.op.kind, scale != kNoTensor ? scale : rewriter.add_scalar(1), operation.constant);
  }
  const TensorId bias = new_bias(rewriter, operation, normalize.input(2), operation.constant);
  const TensorId result = rewriter.add(normalize.op, {normalize.input(0), scale, bias});
  const Clamp clamp = operation.op.clamp;
  return clamp.is_open() ? result : unary(rewriter, UnaryKind::Clip, result, clamp.min, clamp.max);
}

/// `factors` has one entry per output channel. Gives kNoTensor where the weights are better left alone.
TensorId scale_weights(Rewriter& rewriter, const Node& layer, BinaryKind kind, TensorId factors) {
  const TensorId weights = layer.input(1);
  TensorType type = rewriter.type(weights);
  // Scaled, they would no longer show that they can meet their input in integers.
  const auto& provenance = rewriter.graph().tensors[weights].constant->provenance();
  if (provenance && is_quantized(provenance->source.type) && rewriter.match<Dequantize>(layer.input(0)))
    return kNoTensor;
  // Nor could they stay in float16, or in blocks.
  const std::optional<StoredMatrix> stored = stored_matrix(rewriter.graph().tensors[weights]);
  if (stored && stored->decoding && !is_quantized(stored->source.type) && type.size() >= kLargeMatrix) return kNoTensor;
  const ConstantValues values(rewriter.graph().tensors[factors]);
  Quantization scaled;
  for (const float factor : values->values<float>()) {
    const size_t channel = scaled.scales.size();
    const float scale = type.quantization.scale(channel);
    scaled.scales.push_back(kind == Mul ? scale * factor : scale / factor);
    scaled.zero_points.push_back(type.quantization.zero_point(channel));
    if (!std::isfinite(scaled.scales.back())) return kNoTensor;
  }
  if (is_integer(type.element)) return rewriter.add(Reshape{type.shape}, {weights}, {type.element, std::move(scaled)});
  std::fill(type.shape.begin() + 1, type.shape.end(), 1);
  return binary(rewriter, kind, weights, reshape(rewriter, factors, type.shape));
}

TensorId fold_into_layer(Rewriter& rewriter, const Node& layer, const ConstantOperation& operation) {
  std::optional<Clamp> clamp;
  const std::optional<Op> op = edit_layer(layer.op, [&](auto& attributes) {
    clamp = new_clamp(rewriter, operation, attributes.clamp);
    attributes.clamp = clamp.value_or(Clamp{});
  });
  if (!clamp || !rewriter.is_constant(layer.input(1)) || !is_per_channel(rewriter, operation.constant))
    return kNoTensor;
  const Shape channels{rewriter.dimension(layer.output(), -1)};
  const TensorId vector =
      broadcast(rewriter, reshape(rewriter, operation.constant, {rewriter.size(operation.constant)}), channels);
  const TensorId weights =
      scales(operation) ? scale_weights(rewriter, layer, operation.op.kind, vector) : layer.input(1);
  if (weights == kNoTensor) return kNoTensor;
  const TensorId bias = layer.input(2) != kNoTensor ? reshape(rewriter, layer.input(2), channels) : kNoTensor;
  return rewriter.add(*op, {layer.input(0), weights, new_bias(rewriter, operation, bias, vector)});
}

}  // namespace

TensorId fuse_affine(Rewriter& rewriter, const Node& node) {
  const std::optional<ConstantOperation> operation = constant_operation(rewriter, &node);
  if (!operation || !(scales(*operation) || operation->is(Add) || operation->is(Sub))) return kNoTensor;
  const Node* producer = rewriter.producer(operation->x);
  if (producer == nullptr || rewriter.readers(operation->x) != 1 || rewriter.element(operation->x) != DataType::Float32)
    return kNoTensor;
  const Node before = *producer;
  const bool is_layer = before.op.family() == OpFamily::Layer;
  if (!(is_layer || before.op.as<Normalize>()) || !can_fold(rewriter, *operation)) return kNoTensor;
  for (const size_t parameter : {1, 2}) {
    if (before.input(parameter) != kNoTensor && !rewriter.is_constant(before.input(parameter))) return kNoTensor;
  }
  return before.op.as<Normalize>() ? fold_into_normalize(rewriter, before, *operation)
                                   : fold_into_layer(rewriter, before, *operation);
}

}  // namespace edgewise
