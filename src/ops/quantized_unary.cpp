#include "ops/quantized_unary.h"

#include "micro/fixed_point.h"
#include "micro/logistic_table.h"
#include "ops/elements.h"

namespace edgewise {
namespace {

using enum UnaryKind;

bool is_power_of_two(float scale, int exponent) {
  return std::abs(std::log2(scale) - static_cast<float>(exponent)) < 1e-3F;
}

/// To steps of 1 / 12288, in which the table is read, as a multiplier of about 15 bits and a right shift.
Rescale to_logistic_steps(UnaryKind kind, float scale) {
  if (is_power_of_two(scale, -12)) return {3, 3, 0};
  if (kind == Tanh && is_power_of_two(scale, -11)) return {6, 6, 0};
  double multiplier = scale * 12288.0;
  int shift = 0;
  for (; multiplier <= 32767 / 2.0 && shift <= 30; ++shift) multiplier *= 2;
  return {scale * 12288, saturate_cast<int32_t>(multiplier), shift};
}

}  // namespace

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
  } else if (symmetric_16 && (op.kind == Sigmoid || op.kind == Tanh) && is_power_of_two(output_.scale, -15)) {
    by_logistic_table_ = true;
    inner_rescale_ = to_logistic_steps(op.kind, input_.scale);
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
  if (op_.kind == HardSwish && is_8_bit(element_) && rescale_.shift <= 0) return output_.from_steps(hard_swish(x));
  if (op_.kind == Rsqrt && is_8_bit(element_)) return output_.from_steps(inverse_sqrt(x));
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

/// In 16 bits: the gate (x / 3 + 1) / 2 saturates as it is shifted, and then scales x.
int32_t QuantizedUnary::hard_swish(int32_t x) const {
  const int32_t fine = ew_saturating_shift(x, 7, 16);
  const int shift = inner_rescale_.shift;
  int32_t third =
      ew_multiply(ew_saturating_shift(fine, std::max(shift - 1, 0), 16), ew_shorten(inner_rescale_.multiplier), 16);
  third = shift > 0 ? ew_saturating_shift(third, 1, 16) : ew_rounding_shift(third, -shift);
  const int32_t gate = (third + 32768) >> 1;
  return ew_rounding_shift(gate * ew_multiply(fine, ew_shorten(rescale_.multiplier), 16) / 32768, -rescale_.shift);
}

int32_t QuantizedUnary::inverse_sqrt(int32_t x) const {
  constexpr int kFractionBits = 20;
  if (x <= 0) return INT32_MAX;
  int shift = 0;
  const int32_t multiplier = ew_inverse_sqrt(x, &shift);
  return ew_rescale(ew_rescale(1, multiplier, shift + kFractionBits), rescale_.multiplier,
                    rescale_.shift - kFractionBits);
}

}  // namespace edgewise
