#include "ops/dynamic_quantize.h"

#include <cmath>

#include "graph/tracing.h"
#include "ops/checks.h"
#include "ops/elements.h"
#include "ops/linear.h"

namespace edgewise {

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
  float min = 0;
  float max = 0;
  for (const float value : values) {
    min = std::min(min, value);
    max = std::max(max, value);
  }
  const DynamicRange range = DynamicRange::of(min, max, InputQuantization::AsymmetricTensor);
  std::ranges::transform(values, operands.output(0).data<uint8_t>(), [&](float value) {
    return saturate_cast<uint8_t>(std::nearbyint(value / range.scale) + static_cast<float>(range.zero_point));
  });
  *operands.output(1).data<float>() = range.scale;
  *operands.output(2).data<uint8_t>() = static_cast<uint8_t>(range.zero_point);
}

}  // namespace edgewise
