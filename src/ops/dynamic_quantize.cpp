#include "ops/dynamic_quantize.h"

#include <cmath>

#include "graph/tracing.h"
#include "ops/checks.h"
#include "ops/compose.h"
#include "ops/elements.h"
#include "ops/linear.h"

namespace edgewise {
namespace {

DynamicRange range_of(std::span<const float> values) {
  float min = 0;
  float max = 0;
  for (const float value : values) {
    min = std::min(min, value);
    max = std::max(max, value);
  }
  return DynamicRange::of(min, max, InputQuantization::AsymmetricTensor);
}

}  // namespace

void DynamicQuantize::infer(Inference& inference) const {
  const TensorType& input = inference.input(0);
  require_type(input.element == DataType::Float32, kName, input);
  inference.add_output(input.shape, DataType::UInt8);
  inference.add_output({}, DataType::Float32);
  inference.add_output({}, DataType::UInt8);
}

void DynamicQuantize::trace(Tracing& tracing) const { tracing.outputs = {tracing.shape(0), {}, {}}; }

void DynamicQuantize::run(const Operands& operands) const {
  const std::span<const float> values = operands.input(0).values<float>();
  const DynamicRange range = range_of(values);
  std::ranges::transform(values, operands.output(0).data<uint8_t>(), [&](float value) {
    return saturate_cast<uint8_t>(std::nearbyint(value / range.scale) + static_cast<float>(range.zero_point));
  });
  *operands.output(1).data<float>() = range.scale;
  *operands.output(2).data<uint8_t>() = static_cast<uint8_t>(range.zero_point);
}

void DynamicScale::infer(Inference& inference) const {
  const TensorType& input = inference.input(0);
  require_type(input.element == DataType::Float32, kName, input);
  inference.add_output(Shape(input.rank(), 1), DataType::Float32);
}

void DynamicScale::trace(Tracing& tracing) const { tracing.add_output(Shape(tracing.shape(0).size(), 1)); }

void DynamicScale::run(const Operands& operands) const {
  *operands.output().data<float>() = range_of(operands.input(0).values<float>()).scale;
}

TensorId DynamicScale::spell_out(GraphBuilder& builder, const std::vector<TensorId>& inputs) const {
  return reshape(builder, builder.add_many(DynamicQuantize{}, inputs)[1], Shape(builder.rank(inputs[0]), 1));
}

}  // namespace edgewise
