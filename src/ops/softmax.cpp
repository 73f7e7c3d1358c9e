#include "ops/softmax.h"

#include "graph/tracing.h"
#include "micro/fixed_point.h"
#include "ops/checks.h"
#include "ops/elements.h"
#include "ops/softmax_recipe.h"
#include "ops/strided.h"

namespace edgewise {
namespace {

/// Calls `transform(values)` on each lane along the axis, less its largest value, and saves what that leaves.
template <typename Wide, typename Transform>
void for_each_lane(const Softmax& op, const Operands& operands, const Transform& transform) {
  const AxisSplit split(operands.input(0).shape(), op.axis);
  const std::span values(reinterpret_cast<Wide*>(operands.scratch), split.length);
  for (int64_t lane = 0; lane < split.lanes(); ++lane) {
    const Run run{split.lane_start(lane), split.length, split.inner};
    load_values(operands.input(0), run, values.data());
    const Wide peak = op.beta < 0 ? std::ranges::min(values) : std::ranges::max(values);
    for (Wide& value : values) value -= peak;
    transform(values);
    save_values(operands.output(), run, values.data(), op.rounding);
  }
}

template <typename Real>
void run_real(const Softmax& op, const Operands& operands) {
  for_each_lane<Real>(op, operands, [&](std::span<Real> values) {
    double sum = 0;
    for (Real& value : values) {
      const Real power = std::exp(value * op.beta);
      value = op.logarithm ? value * op.beta : power;
      sum += power;
    }
    const auto total = static_cast<Real>(op.logarithm ? std::log(sum) : sum);
    for (Real& value : values) value = op.logarithm ? value - total : value / total;
  });
}

/// TFLite's recipe for 8-bit inputs: differences from the peak in Q5, their exponentials in Q0, and the sum in Q12.
class Softmax8 {
 public:
  Softmax8(const Softmax& op, const TensorType& input, const TensorType& output) : output_(Quantizer::of(output)) {
    to_q5_ = softmax_factor(op, input);
    least_difference_ = -static_cast<int64_t>(std::ldexp(31, 26 - to_q5_.shift));
    output_bits_ = 8 * static_cast<int>(size_of(output.element));
  }

  void probabilities(std::span<int64_t> values) const {
    int shift = 0;
    const int32_t reciprocal = ew_reciprocal(sum(values), 12, &shift);
    for (int64_t& value : values) {
      value =
          output_.from_steps(ew_rounding_shift(ew_multiply(reciprocal, power(value), 32), shift + 31 - output_bits_));
    }
  }

  void logarithms(std::span<int64_t> values) const {
    const int32_t log_sum = ew_log_q12(sum(values));
    for (int64_t& value : values) {
      const int32_t logarithm =
          value < least_difference_ ? INT32_MIN : ew_saturate(int64_t{in_q5(value)} - log_sum, 32);
      value = output_.from_steps(ew_rounding_shift(logarithm, 22));
    }
  }

 private:
  int32_t in_q5(int64_t difference) const {
    return to_q5_.apply(static_cast<int32_t>(difference), Rounding::FixedPoint);
  }
  int32_t power(int64_t difference) const {
    return difference < least_difference_ ? 0 : ew_exp_negative(in_q5(difference), 5, 32);
  }

  int32_t sum(std::span<const int64_t> values) const {
    int64_t total = 0;
    for (const int64_t value : values) total += ew_rounding_shift(power(value), 12);
    return ew_saturate(total, 32);
  }

  Quantizer output_;
  Rescale to_q5_;
  int64_t least_difference_;
  int output_bits_;
};

/// TFLite's recipe for int16, with sampled functions.
void run_16(const Softmax& op, const Operands& operands) {
  const SampledFunction& exponential = softmax_exponential();
  const SampledFunction& reciprocal = softmax_reciprocal();
  const Rescale rescale = softmax_factor(op, operands.input(0).type());
  for_each_lane<int64_t>(op, operands, [&](std::span<int64_t> values) {
    int64_t sum = 0;
    for (int64_t& value : values) {
      sum += value = exponential.at(int64_t{rescale.apply(static_cast<int32_t>(value), op.rounding)} + INT16_MAX);
    }
    sum = ew_saturate(sum, 32);
    const int shift = 31 - ew_leading_zeros(static_cast<uint32_t>(sum));
    const int64_t normalized = ((sum << (30 - shift)) + (1 << 13)) >> 14;  // From 1 to 2, with 16 fraction bits.
    const int64_t inverse = reciprocal.at(normalized - (1 << 16) + INT16_MIN);
    for (int64_t& value : values) value = ew_saturate((value * inverse + (int64_t{1} << (shift - 1))) >> shift, 16);
  });
}

/// The integer recipes write one fixed quantisation. Like TFLite, this lets a file state its scale a little off.
bool is_quantized_as(const TensorType& type, float scale, int32_t zero_point) {
  return std::abs(type.quantization.scale() / scale - 1) < 0.01F && type.quantization.zero_point() == zero_point;
}

}  // namespace

void Softmax::infer(Inference& inference) const {
  const TensorType& input = inference.input(0);
  require_axis(axis, input);
  require_type(is_real(input.element) || is_quantized(input), kName, input);
  inference.scratch_bytes = input.shape[axis] * sizeof(int64_t);
  inference.add_output(input.shape, arithmetic_output(kName, inference, input));
}

void Softmax::trace(Tracing& tracing) const { tracing.keep_shape(); }

void Softmax::run(const Operands& operands) const {
  const TensorType& input = operands.input(0).type();
  const TensorType& output = operands.output().type();
  if (input.element == DataType::Float64) return run_real<double>(*this, operands);
  const SoftmaxRecipe kind = softmax_recipe(*this, input, output);
  if (kind == SoftmaxRecipe::Real) return run_real<float>(*this, operands);
  if (kind == SoftmaxRecipe::Bits16) return run_16(*this, operands);
  const Softmax8 recipe(*this, input, output);
  for_each_lane<int64_t>(*this, operands, [&](std::span<int64_t> values) {
    if (logarithm) {
      recipe.logarithms(values);
    } else {
      recipe.probabilities(values);
    }
  });
}

SoftmaxRecipe softmax_recipe(const Softmax& op, const TensorType& input, const TensorType& output) {
  if (!is_quantized(input) || op.rounding == Rounding::NearestEven || !(op.beta > 0 && input.quantization.scale() > 0))
    return SoftmaxRecipe::Real;
  const IntegerRange range = stored_range(output, {}, op.rounding);
  const float steps = static_cast<float>(range.max) - static_cast<float>(range.min) + 1;
  if (is_8_bit(input.element) && size_of(output.element) <= 2 &&
      (op.logarithm ? is_quantized_as(output, 1.0F / 16, range.max) : is_quantized_as(output, 1 / steps, range.min))) {
    return SoftmaxRecipe::Bits8;
  }
  const bool sixteen = input.element == DataType::Int16 && output.element == DataType::Int16;
  return sixteen && !op.logarithm && is_quantized_as(output, 0x1p-15F, 0) ? SoftmaxRecipe::Bits16 : SoftmaxRecipe::Real;
}

Rescale softmax_factor(const Softmax& op, const TensorType& input) {
  if (!is_8_bit(input.element)) return Rescale::of(input.quantization.scale() * op.beta / (10.0 / 65535));
  // To Q5. Half the factor, since the whole may need a shift of 31.
  Rescale factor = Rescale::of(double{op.beta} * input.quantization.scale() * 0x1p25);
  ++factor.shift;
  return factor;
}

const SampledFunction& softmax_exponential() {
  static const SampledFunction samples(FunctionRef<double(double)>([](double x) { return std::exp(x); }), -10.0, 0.0,
                                       2.0);
  return samples;
}

const SampledFunction& softmax_reciprocal() {
  static const SampledFunction samples(FunctionRef<double(double)>([](double x) { return 1 / (1 + x); }), 0.0, 1.0,
                                       2.0);
  return samples;
}

}  // namespace edgewise
