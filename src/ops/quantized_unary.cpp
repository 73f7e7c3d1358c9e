#include "ops/quantized_unary.h"

#include "micro/fixed_point.h"
#include "ops/elements.h"

namespace edgewise {
namespace {

using enum UnaryKind;

/// 65536 / (1 + exp(-i / 24)), each entry nudged to lessen the error of interpolation. These are TFLite's values.
constexpr uint16_t kLogistic[256] = {
    32768, 33451, 34133, 34813, 35493, 36169, 36843, 37513, 38180, 38841, 39498, 40149, 40794, 41432, 42064, 42688,
    43304, 43912, 44511, 45102, 45683, 46255, 46817, 47369, 47911, 48443, 48964, 49475, 49975, 50464, 50942, 51409,
    51865, 52311, 52745, 53169, 53581, 53983, 54374, 54755, 55125, 55485, 55834, 56174, 56503, 56823, 57133, 57433,
    57724, 58007, 58280, 58544, 58800, 59048, 59288, 59519, 59743, 59959, 60168, 60370, 60565, 60753, 60935, 61110,
    61279, 61441, 61599, 61750, 61896, 62036, 62172, 62302, 62428, 62549, 62666, 62778, 62886, 62990, 63090, 63186,
    63279, 63368, 63454, 63536, 63615, 63691, 63765, 63835, 63903, 63968, 64030, 64090, 64148, 64204, 64257, 64308,
    64357, 64405, 64450, 64494, 64536, 64576, 64614, 64652, 64687, 64721, 64754, 64786, 64816, 64845, 64873, 64900,
    64926, 64950, 64974, 64997, 65019, 65039, 65060, 65079, 65097, 65115, 65132, 65149, 65164, 65179, 65194, 65208,
    65221, 65234, 65246, 65258, 65269, 65280, 65291, 65301, 65310, 65319, 65328, 65337, 65345, 65352, 65360, 65367,
    65374, 65381, 65387, 65393, 65399, 65404, 65410, 65415, 65420, 65425, 65429, 65433, 65438, 65442, 65445, 65449,
    65453, 65456, 65459, 65462, 65465, 65468, 65471, 65474, 65476, 65479, 65481, 65483, 65485, 65488, 65489, 65491,
    65493, 65495, 65497, 65498, 65500, 65501, 65503, 65504, 65505, 65507, 65508, 65509, 65510, 65511, 65512, 65513,
    65514, 65515, 65516, 65517, 65517, 65518, 65519, 65520, 65520, 65521, 65522, 65522, 65523, 65523, 65524, 65524,
    65525, 65525, 65526, 65526, 65526, 65527, 65527, 65528, 65528, 65528, 65529, 65529, 65529, 65529, 65530, 65530,
    65530, 65530, 65531, 65531, 65531, 65531, 65531, 65532, 65532, 65532, 65532, 65532, 65532, 65533, 65533, 65533,
    65533, 65533, 65533, 65533, 65533, 65534, 65534, 65534, 65534, 65534, 65534, 65534, 65534, 65534, 65534, 65535};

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
  if (by_logistic_table_) return output_.from_steps(logistic_16(x));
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

/// Sigmoid, or tanh(x) as 2 * sigmoid(2 * x) - 1, to Q0.15. The table holds the positive half.
int32_t QuantizedUnary::logistic_16(int32_t x) const {
  const int shift = inner_rescale_.shift;
  const int64_t steps = (int64_t{x} * inner_rescale_.multiplier + (int64_t{1} << shift >> 1)) >> shift;
  const int bits = op_.kind == Tanh ? 8 : 9;
  const int64_t entry = std::abs(steps) >> bits;
  const int64_t fraction = std::abs(steps) - (entry << bits);
  const int64_t saturated = op_.kind == Tanh ? 0xffff : 0xfffe;
  const int64_t upper = entry >= 255
                            ? saturated << bits
                            : (kLogistic[entry] << bits) + fraction * (kLogistic[entry + 1] - kLogistic[entry]);
  const int64_t value = steps >= 0 ? upper : (65536 << bits) - upper - 1;
  return static_cast<int32_t>(op_.kind == Tanh ? (value - (32768 << 8) + 128) >> 8 : (value + 512) >> 10);
}

}  // namespace edgewise
