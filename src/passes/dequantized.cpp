#include "passes/dequantized.h"

#include <cmath>

#include "graph/constant_folder.h"
#include "ops/convert.h"
#include "ops/movement.h"
#include "passes/matching.h"

namespace edgewise {

bool is_quantized_activation(const TensorType& type) {
  const Quantization& quantization = type.quantization;
  return is_8_bit(type.element) && quantization.scales.size() == 1 && quantization.scale() > 0 &&
         std::isnormal(quantization.scale()) && std::isfinite(quantization.scale() * 255) &&
         stored_range(type, {}, {}).clamp(quantization.zero_point()) == quantization.zero_point();
}

TensorId dequantized_activation(const Rewriter& rewriter, TensorId id) {
  const Node* node = rewriter.producer(id);
  const bool found =
      node != nullptr && node->op.as<Dequantize>() && is_quantized_activation(rewriter.graph().type(node->input(0)));
  return found ? node->input(0) : kNoTensor;
}

TensorId dequantized_constant(Rewriter& rewriter, TensorId id) {
  if (!rewriter.is_constant(id)) return kNoTensor;
  const std::shared_ptr<const Provenance> provenance = rewriter.graph().tensors[id].constant->provenance();
  if (!provenance || !provenance->steps.front().as<Dequantize>()) return kNoTensor;
  return unless_refused([&] {
    TensorId moved = rewriter.add_constant(provenance->source.type, provenance->source.constant);
    for (const Op& step : std::span(provenance->steps).subspan(1)) {
      if (!step.as<Reshape>() && !step.as<Transpose>() && !step.as<Slice>() && !step.as<Broadcast>()) return kNoTensor;
      moved = rewriter.add(step, {moved});
    }
    return rewriter.shape(moved) == rewriter.shape(id) ? moved : kNoTensor;
  });
}

std::optional<IntegerOperands> integer_operands(Rewriter& rewriter, const Node& layer) {
  const TensorId input = dequantized_activation(rewriter, layer.input(0));
  if (input == kNoTensor) return std::nullopt;
  const TensorId weights = dequantized_constant(rewriter, layer.input(1));
  if (weights == kNoTensor) return std::nullopt;
  const TensorType type = rewriter.type(weights);
  if (!is_8_bit(type.element) || type.quantization.axis != 0 || !sums_fit(product(type.shape, 1, type.rank())))
    return std::nullopt;
  IntegerOperands operands{input, weights, {}};
  for (int64_t channel = 0; channel < type.shape[0]; ++channel) {
    operands.sum_scales.push_back(rewriter.graph().type(input).quantization.scale() * type.quantization.scale(channel));
    if (!std::isfinite(operands.sum_scales.back())) return std::nullopt;
  }
  return operands;
}

}  // namespace edgewise
