#include "ops/convert.h"

#include "graph/tracing.h"
#include "ops/checks.h"
#include "ops/elements.h"
#include "ops/strided.h"

namespace edgewise {
namespace {

const ElementType& requested_output(std::string_view op, const Inference& inference) {
  require(!inference.requested().empty(), "{} needs to be told its output type", op);
  return inference.requested()[0];
}

/// Calls `visit(start, count, channel, channel_step)` for runs of elements. Element i of a run has the scale and the
/// zero point at `channel + i * channel_step`, where the step is 0 or 1.
template <typename Visitor>
void for_each_channel_run(const TensorType& type, const Visitor& visit) {
  Index channel_strides{};
  if (type.quantization.per_axis()) channel_strides[type.quantization.axis] = 1;
  const StridedWalk walk(type.shape, {strides_of(type.shape), channel_strides});
  walk.for_each_row([&](const StridedWalk::Offsets& at) { visit(at[0], walk.row.length, at[1], walk.row.steps[1]); });
}

/// Calls `visit(T{})` for the integer types that Quantize writes.
template <typename Visitor>
void visit_quantized(DataType type, const Visitor& visit) {
  visit_type(type, [&]<typename T>(T) {
    if constexpr (is_integer(data_type_of<T>()) && (sizeof(T) <= 2 || std::is_same_v<T, int32_t>)) visit(T{});
  });
}

/// Quantizer::stored for results of up to 16 bits, without branches so that it vectorises.
template <typename T>
void quantize_run(const float* __restrict source, T* __restrict target, int64_t count, Quantizer quantizer,
                  Rounding rounding) {
  constexpr float kNoFractionBits = 0x1.8p23F;  // Adding this rounds a small number to an integer, ties to even.
  constexpr float kBelowHalf = 0x1.fffffep-2F;
  const Clamp steps{static_cast<float>(quantizer.range.min - quantizer.zero_point),
                    static_cast<float>(quantizer.range.max - quantizer.zero_point)};
  const auto run = [&](const auto& round) {
    for (int64_t i = 0; i < count; ++i) {
      const float value = source[i] / quantizer.scale;
      target[i] =
          static_cast<T>(static_cast<int32_t>(round(steps.apply(value == value ? value : 0))) + quantizer.zero_point);
    }
  };
  if (rounding == Rounding::NearestEven) return run([](float x) { return x + kNoFractionBits - kNoFractionBits; });
  run([](float x) { return x + std::copysign(kBelowHalf, x); });
}

void quantize_floats(const Tensor& input, Tensor& output, Rounding rounding) {
  const Quantization& quantization = output.quantization();
  const IntegerRange range = stored_range(output.type(), {}, rounding);
  visit_quantized(output.element(), [&]<typename T>(T) {
    for_each_channel_run(output.type(), [&](int64_t start, int64_t count, int64_t channel, int64_t channel_step) {
      const float* __restrict source = input.data<float>() + start;
      T* __restrict target = output.data<T>() + start;
      const float* scales = &quantization.scales[channel];
      const int32_t* zero_points = &quantization.zero_points[channel];
      if constexpr (sizeof(T) <= 2) {
        if (channel_step == 0) return quantize_run(source, target, count, {*scales, *zero_points, range}, rounding);
      }
      for (int64_t i = 0; i < count; ++i) {
        const Quantizer quantizer{scales[i * channel_step], zero_points[i * channel_step], range};
        target[i] = static_cast<T>(quantizer.stored(source[i], rounding));
      }
    });
  });
}

void requantize(const Tensor& input, Tensor& output, Rounding rounding) {
  const Quantizer from = Quantizer::of(input.type());
  const Quantizer to = Quantizer::of(output.type());
  const Rescale rescale = Rescale::of(double{from.scale} / to.scale);
  constexpr IntegerRange kInt32{INT32_MIN, INT32_MAX};
  for_each_chunk(input.size(), [&](int64_t start, int64_t count) {
    int64_t values[kChunk];
    load_stored(input, {start, count}, values);
    for (int64_t& value : std::span(values, count)) {
      value = rounding == Rounding::NearestEven
                  ? to.stored(from.real(static_cast<int32_t>(value)), rounding)
                  : to.from_steps(rescale.apply(kInt32.clamp(value - from.zero_point), rounding));
    }
    save_stored(output, {start, count}, values);
  });
}

}  // namespace

void Cast::infer(Inference& inference) const {
  const TensorType& input = inference.input(0);
  const TensorType output = requested_output(kName, inference).with_shape(input.shape);
  for (const TensorType* type : {&input, &output}) require_type(type->element != DataType::Complex64, kName, *type);
  inference.add_output(input.shape, output);
}

void Cast::trace(Tracing& tracing) const {
  tracing.keep_shape();
  if (tracing.output_element() != DataType::Bool) tracing.output_values = tracing.values(0);
}

void Cast::run(const Operands& operands) const {
  const Tensor& input = operands.input(0);
  Tensor& output = operands.output();
  if (output.element() == DataType::Float32) return load_stored(input, {0, input.size()}, output.data<float>());
  visit_wide(input.element(), [&]<typename Wide>(Wide) {
    for_each_chunk(input.size(), [&](int64_t start, int64_t count) {
      Wide values[kChunk];
      load_stored(input, {start, count}, values);
      save_stored(output, {start, count}, values);
    });
  });
}

void Quantize::infer(Inference& inference) const {
  const TensorType& input = inference.input(0);
  const TensorType output = requested_output(kName, inference).with_shape(input.shape);
  require(is_quantized(output), "the {} output has no scale", output.element);
  require_type(size_of(output.element) <= 2 || output.element == DataType::Int32, kName, output);
  if (input.element != DataType::Float32) {
    require_type(is_quantized(input), kName, input);
    require_arithmetic(kName, input);
    require_arithmetic(kName, output);
  }
  inference.add_output(input.shape, output);
}

void Quantize::trace(Tracing& tracing) const { tracing.keep_shape(); }

void Quantize::run(const Operands& operands) const {
  const bool from_floats = operands.input(0).element() == DataType::Float32;
  (from_floats ? quantize_floats : requantize)(operands.input(0), operands.output(), rounding);
}

void Dequantize::infer(Inference& inference) const {
  const TensorType& input = inference.input(0);
  require_type(is_integer(input.element), kName, input);
  inference.add_output(input.shape, copied_output(inference, DataType::Float32));
}

void Dequantize::trace(Tracing& tracing) const { tracing.keep_shape(); }

void Dequantize::run(const Operands& operands) const {
  const Tensor& input = operands.input(0);
  const Quantization& quantization = input.quantization();
  for_each_channel_run(input.type(), [&](int64_t start, int64_t count, int64_t channel, int64_t channel_step) {
    float* __restrict values = operands.output().data<float>() + start;
    load_stored(input, {start, count}, values);
    if (channel_step == 0) {
      const float scale = quantization.scale(channel);
      const auto zero_point = static_cast<float>(quantization.zero_point(channel));
      for (int64_t i = 0; i < count; ++i) values[i] = (values[i] - zero_point) * scale;
    } else {
      const float* scales = quantization.scales.data();
      const int32_t* zero_points = quantization.zero_points.data();
      for (int64_t i = 0; i < count; ++i) values[i] = (values[i] - static_cast<float>(zero_points[i])) * scales[i];
    }
  });
}

}  // namespace edgewise
