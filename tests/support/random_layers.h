// Convolutions and dense layers with random weights.
#pragma once

#include <cmath>

#include "ops/linear.h"
#include "tests/support/random_graph.h"

namespace edgewise::testing {

enum class Form { Float, Int8, UInt8, Mixed, Int16, RawSums, Dynamic };

/// A dynamic-range input lies on the grid that it will be quantised to, so that no rounding is a near thing.
inline Tensor on_grid(Case& c, const Shape& shape) {
  Tensor values({DataType::Float32, shape});
  for (float& value : values.values<float>()) value = static_cast<float>(c.between(-127, 127)) / 128;
  for (int64_t i = 0; i < values.size(); i += shape.back()) values.data<float>()[i] = 127.0F / 128;
  return values;
}

inline TensorId input_for(Case& c, Form form, const Shape& shape) {
  if (form == Form::Dynamic) return c.input(on_grid(c, shape));
  constexpr DataType kTypes[] = {DataType::Float32, DataType::Int8,  DataType::UInt8,
                                 DataType::UInt8,   DataType::Int16, DataType::UInt8};
  return c.input(c.covering(kTypes[static_cast<int>(form)]).with_shape(shape));
}

/// Adds the operator with random weights, scaled so that its outputs stay near the range of its inputs.
template <typename T>
TensorId add_layer(Case& c, Form form, T op, TensorId x, const Shape& shape) {
  const int64_t outputs = shape.front();
  const float gain = 1 / std::sqrt(static_cast<float>(product(shape)) / static_cast<float>(outputs));
  if (form != Form::RawSums) op.clamp = c.clamp();
  op.rounding = c.rounding();
  TensorType weights{DataType::Float32, shape};
  TensorType bias{DataType::Float32, {outputs}};
  ElementType output = c.covering(c.mixes_signs ? c.either_sign(c.element(x)) : c.element(x));
  if (form == Form::UInt8) {
    weights = c.covering(DataType::UInt8, gain).with_shape(shape);
  } else if (form != Form::Float) {
    weights.element = DataType::Int8;
    for (int64_t i = c.chance(80) ? outputs : 1; i > 0; --i)
      weights.quantization.scales.push_back(gain * c.real(0.3F, 1.5F) / 128);
    weights.quantization.zero_points.resize(weights.quantization.scales.size());
  }
  if (form == Form::Dynamic) op.input_quantization = InputQuantization::SymmetricRows;
  if (form != Form::Float && form != Form::Dynamic)
    bias.element = form == Form::Int16 ? DataType::Int64 : DataType::Int32;
  if (form == Form::RawSums) output = DataType::Int32;
  Tensor values = random_tensor(weights, c.random);
  if (weights.element == DataType::Int8 && c.chance(25)) {  // As ONNX Runtime's reduce_range leaves them.
    for (int8_t& value : values.values<int8_t>()) value = static_cast<int8_t>(value / 2);
  }
  if (form == Form::Float) {
    for (float& value : values.values<float>()) value *= gain;
  }
  return c.add(op, {x, c.add_constant(values), c.chance(80) ? c.constant(bias) : kNoTensor}, output);
}

inline TensorId add_conv(Case& c, Form form, TensorId x, const Window& window, int64_t outputs, int64_t groups = 1) {
  return add_layer(c, form, Conv{window, groups}, x,
                   {outputs, window[0].size, window[1].size, c.dimension(x, -1) / groups});
}

inline WindowAxis any_axis(Case& c) {
  return {c.between(1, 5), c.between(1, 3), c.chance(80) ? 1 : 2, c.between(0, 3), c.between(0, 3)};
}
inline int64_t length_for(Case& c, const WindowAxis& axis, int64_t most) {
  return std::max<int64_t>(axis.extent() - axis.pad_before - axis.pad_after, 1) + c.between(0, most);
}
inline Window same(int64_t size, int64_t stride = 1) { return Window(2, {size, stride, 1, (size - 1) / 2, size / 2}); }

}  // namespace edgewise::testing
