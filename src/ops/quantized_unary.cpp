#include "ops/quantized_unary.h"

#include "micro/fixed_point.h"
#include "micro/logistic_table.h"
#include "ops/elements.h"

namespace edgewise {

using enum UnaryKind;

QuantizedUnary::QuantizedUnary(const Unary& op, const TensorType& input, const TensorType& output)
    : op_(op),
      element_(input.element),
      input_(Quantizer::of(input)),
      output_(Quantizer::of(output, op.kind == Clip ? Clamp{op.alpha, op.beta} : Clamp{}, op.rounding)),
      by_real_values_(op.rounding == Rounding::NearestEven || size_of(element_) > 2 || input_.scale <= 0 ||
                      output_.scale <= 0) {
  if (by_real_values_) return;
  rescale_ = Rescale::of(input_.scale / output_.scale);
  const bool symmetric_16 = element_ == DataType::Int16 && output.element == element_ && output_.zero_point == 0;
  if (op.kind == LeakyRelu) {
    inner_rescale_ = Rescale::of(input_.scale * op.alpha / output_.scale);
  } else if (op.kind == HardSwish) {
    rescale_ = Rescale::of(input_.scale / 128 / output_.scale);
    inner_rescale_ = Rescale::of(input_.scale / 128 / (3.0F / 32768));
  } else if (symmetric_16 &&
             (op.kind == Exp || op.kind == Log || op.kind == Rsqrt || op.kind == Gelu || op.kind == GeluTanh)) {
    sampled_.emplace(FunctionRef<float(float)>([this](float x) { return function(x); }), input_.real(INT16_MIN),
                     input_.real(INT16_MAX), output_.real(INT16_MAX) - output_.real(INT16_MIN));
  } else if (symmetric_16 && (op.kind == Sigmoid || op.kind == Tanh) && ew_is_power_of_two(output_.scale, -15) != 0) {
    by_logistic_table_ = true;
    inner_rescale_.multiplier = ew_to_logistic_steps(input_.scale, op.kind == Tanh ? 1 : 0, &inner_rescale_.shift);
  } else if (op.kind == Rsqrt) {
    rescale_ = Rescale::of(1.0 / (std::sqrt(input_.scale) * output_.scale));
  }
}

int32_t QuantizedUnary::apply(int32_t stored) const {
  if (by_real_values_) return output_.stored(function(input_.real(stored)), op_.rounding);
  if (sampled_) return sampled_->at(stored);
  const int32_t x = stored - input_.zero_point;
  if (by_logistic_table_)
    return output_.from_steps(
        ew_logistic_by_table(x, inner_rescale_.multiplier, inner_rescale_.shift, op_.kind == Tanh ? 1 : 0));
  if (op_.kind == Clip) return output_.from_steps(rescale_.apply(x, op_.rounding));
  if (op_.kind == Abs) return output_.from_steps(rescale_.apply(std::abs(x), op_.rounding));
  if (op_.kind == LeakyRelu) return output_.from_steps((x < 0 ? inner_rescale_ : rescale_).apply(x, op_.rounding));
  if (op_.kind == HardSwish && is_8_bit(element_) && rescale_.shift <= 0) {
    return output_.from_steps(
        ew_hard_swish_steps(x, inner_rescale_.multiplier, inner_rescale_.shift, rescale_.multiplier, rescale_.shift));
  }
  if (op_.kind == Rsqrt && is_8_bit(element_)) {
    return output_.from_steps(ew_rescale_inverse_sqrt(x, rescale_.multiplier, rescale_.shift));
  }
  const float result = function(input_.real(stored));
  if (op_.kind == Sqrt) return output_.from_steps(saturate_cast<int32_t>(result / output_.scale));
  return output_.from_steps(round_to_integer(result * (1 / output_.scale), op_.rounding));
}

float QuantizedUnary::function(float x) const {
  if (op_.rounding != Rounding::NearestEven && x <= 0) {
    if (op_.kind == Log) return output_.real(output_.range.min);
    if (op_.kind == Rsqrt) return output_.real(output_.range.max);
  }
  op_.apply(std::span(&x, 1));
  return x;
}

}  // namespace edgewise
