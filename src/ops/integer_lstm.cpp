#include "ops/integer_lstm.h"

#include <cmath>

#include "micro/fixed_point.h"
#include "ops/checks.h"
#include "ops/elements.h"

namespace edgewise {
namespace {

using enum IntegerLstm::Input;
enum GateIndex { kInputGate, kForgetGate, kCandidate, kOutputGate };

int32_t rescaled(int64_t value, const Rescale& rescale) {
  return rescale.apply(ew_saturate(value, 32), Rounding::FixedPoint);
}

int16_t to_int16(int64_t value) { return static_cast<int16_t>(ew_saturate(value, 16)); }

int64_t centred_dot(const int8_t* weights, const int8_t* values, int32_t zero_point, int64_t length) {
  int64_t sum = 0;
  for (int64_t i = 0; i < length; ++i) sum += int64_t{weights[i]} * (values[i] - zero_point);
  return sum;
}

/// Advances the state of one sequence by one step.
class IntegerStepper {
 public:
  IntegerStepper(const IntegerLstm& op, const Operands& operands)
      : op_(op),
        operands_(operands),
        units_(operands.input(kCellState).shape().back()),
        outputs_(operands.input(kHiddenState).shape().back()),
        state_zero_point_(operands.input(kHiddenState).quantization().zero_point()),
        cell_bits_(IntegerLstm::integer_bits_of(operands.input(kCellState).quantization().scale())),
        cell_range_(IntegerLstm::clip_range(op.cell_clip, operands.input(kCellState).quantization().scale(), 16)),
        projection_range_(
            IntegerLstm::clip_range(op.projection_clip, operands.input(kHiddenState).quantization().scale(), 8)),
        gates_(reinterpret_cast<int16_t*>(operands.scratch)),
        unprojected_(reinterpret_cast<int8_t*>(gates_ + 4 * units_)) {}

  void step(const int32_t* sums, int8_t* hidden, int16_t* cell) {
    const int16_t* forget = gate(kForgetGate, sums, hidden, cell);
    const int16_t* candidate = gate(kCandidate, sums, hidden, cell);
    const int16_t* input = op_.coupled ? nullptr : gate(kInputGate, sums, hidden, cell);
    for (int64_t u = 0; u < units_; ++u) {
      const int32_t admit = op_.coupled ? INT16_MAX - forget[u] : input[u];
      const int32_t sum =
          ew_rounding_shift(forget[u] * cell[u], 15) + ew_rounding_shift(admit * candidate[u], 15 + cell_bits_);
      cell[u] = to_int16(cell_range_.clamp(sum));
    }
    const int16_t* output = gate(kOutputGate, sums, hidden, cell);
    const bool projects = operands_.optional_input(kProjection) != nullptr;
    const Rescale rescale = Rescale::of(op_.hidden_factor);
    for (int64_t u = 0; u < units_; ++u) {
      const int64_t steps = rescaled(int64_t{output[u]} * ew_tanh(cell[u], cell_bits_, 16), rescale);
      (projects ? unprojected_ : hidden)[u] = static_cast<int8_t>(ew_saturate(steps + op_.hidden_zero_point, 8));
    }
    if (projects) project(hidden);
  }

 private:
  template <typename T>
  const T* operand(IntegerLstm::Input index, int64_t offset = 0) const {
    return operands_.optional_input(index) != nullptr ? operands_.input(index).data<T>() + offset : nullptr;
  }

  /// A gate's Q0 values. Each term saturates as it is added.
  const int16_t* gate(GateIndex index, const int32_t* sums, const int8_t* hidden, const int16_t* cell) {
    const IntegerLstm::Gate& factors = op_.gates[index];
    const Rescale from_input = Rescale::of(factors.input_factor);
    const Rescale from_hidden = Rescale::of(factors.recurrent_factor);
    const Rescale from_cell = Rescale::of(factors.peephole_factor);
    const int64_t first = index * units_;
    const auto* peepholes = index == kCandidate ? nullptr : operand<int16_t>(kPeepholeWeights, first);
    const std::span values(gates_ + first, units_);
    for (int64_t u = 0; u < units_; ++u) {
      const int64_t recurrence =
          centred_dot(operand<int8_t>(kRecurrentWeights, (first + u) * outputs_), hidden, state_zero_point_, outputs_);
      values[u] =
          to_int16(int64_t{to_int16(rescaled(sums[first + u], from_input))} + rescaled(recurrence, from_hidden));
      if (peepholes != nullptr)
        values[u] = to_int16(int64_t{values[u]} + rescaled(int64_t{peepholes[u]} * cell[u], from_cell));
    }
    if (operand<int16_t>(kNormScales) != nullptr) normalize(values, first, factors.norm_factor);
    for (int16_t& value : values)
      value = to_int16(index == kCandidate ? ew_tanh(value, 3, 16) : ew_logistic(value, 3, 16));
    return values.data();
  }

  /// Works with 10 more fraction bits, and leaves the result in Q3.
  void normalize(std::span<int16_t> values, int64_t first, float factor) const {
    constexpr int64_t kUnit = 1 << 10;
    int64_t sum = 0;
    int64_t squares = 0;
    for (const int64_t value : values) {
      sum += value;
      squares += value * value;
    }
    const int64_t mean = sum * kUnit / units_;
    int32_t variance = ew_saturate((squares * (kUnit * kUnit / units_) - mean * mean) / (kUnit * kUnit), 32);
    if (variance < 1) variance = std::max(1, saturate_cast<int32_t>(10000 * factor));
    int shift = 0;
    const int32_t inverse_deviation = ew_inverse_sqrt(variance, &shift);
    const Rescale rescale = Rescale::of(factor * 0x1p12);
    for (int64_t u = 0; u < units_; ++u) {
      const int64_t normalized = ew_rescale(static_cast<int32_t>(kUnit * values[u] - mean), inverse_deviation, shift);
      const int64_t scaled =
          normalized * *operand<int16_t>(kNormScales, first + u) + *operand<int32_t>(kNormBiases, first + u);
      values[u] = to_int16(rescaled((scaled + (scaled > 0 ? kUnit : -kUnit) / 2) / kUnit, rescale));
    }
  }

  void project(int8_t* hidden) const {
    const Rescale rescale = Rescale::of(op_.projection_factor);
    const auto* bias = operand<int32_t>(kProjectionBias);
    for (int64_t o = 0; o < outputs_; ++o) {
      const int64_t sum =
          centred_dot(operand<int8_t>(kProjection, o * units_), unprojected_, op_.hidden_zero_point, units_);
      const int64_t steps = rescaled(sum + (bias != nullptr ? bias[o] : 0), rescale);
      hidden[o] = static_cast<int8_t>(projection_range_.clamp(steps + state_zero_point_));
    }
  }

  const IntegerLstm& op_;
  const Operands& operands_;
  int64_t units_;
  int64_t outputs_;
  int32_t state_zero_point_;
  int cell_bits_;
  IntegerRange cell_range_;
  IntegerRange projection_range_;
  int16_t* gates_;
  int8_t* unprojected_;
};

}  // namespace

int IntegerLstm::integer_bits_of(float scale) {
  const float exponent = std::log2(scale);
  return std::abs(exponent - std::round(exponent)) < 1e-3F ? 15 + static_cast<int>(std::round(exponent)) : -1;
}

IntegerRange IntegerLstm::clip_range(float bound, float scale, int bits) {
  const int32_t steps = bound > 0 ? ew_saturate(saturate_cast<int32_t>(bound / scale), bits) : 0;
  return steps > 0 ? IntegerRange{-steps, steps} : IntegerRange{-ew_largest(bits) - 1, ew_largest(bits)};
}

void IntegerLstm::infer(Inference& inference) const {
  const TensorType& sums = inference.input(kSums);
  const TensorType& hidden = inference.input(kHiddenState);
  const TensorType& cell = inference.input(kCellState);
  require(sums.rank() == 3 && hidden.rank() == 2, "{} and {} are no inputs of an LSTM", sums, hidden);
  const int64_t batch = sums.shape[1];
  const int64_t units = sums.shape[2] / 4;
  const int64_t outputs = inference.has_input(kProjection) ? hidden.shape[1] : units;
  const auto check = [&](IntegerLstm::Input index, std::string_view role, DataType element, const Shape& shape,
                         bool needed = true) {
    if (!needed && !inference.has_input(index)) return;
    require_shape(role, inference.input(index), shape);
    require(inference.input(index).element == element, "the {} should be {}, not {}", role, element,
            inference.input(index).element);
  };
  check(kSums, "gate inputs", DataType::Int32, {sums.shape[0], batch, 4 * units});
  check(kRecurrentWeights, "recurrent weights", DataType::Int8, {4 * units, outputs});
  check(kHiddenState, "hidden state", DataType::Int8, {batch, outputs});
  check(kCellState, "cell state", DataType::Int16, {batch, units});
  check(kPeepholeWeights, "peepholes", DataType::Int16, {4 * units}, false);
  check(kNormScales, "normalisation's scales", DataType::Int16, {4 * units}, false);
  check(kNormBiases, "normalisation's biases", DataType::Int32, {4 * units}, inference.has_input(kNormScales));
  check(kProjection, "projection", DataType::Int8, {outputs, units}, false);
  check(kProjectionBias, "projection's bias", DataType::Int32, {outputs}, false);
  const int cell_bits = integer_bits_of(cell.quantization.scale());
  require_supported(cell_bits >= 0 && cell_bits <= 12, "an LSTM's cell cannot have the scale {}",
                    cell.quantization.scale());
  require(units > 0 && !hidden.quantization.per_axis(), "{} cannot be an LSTM's hidden state", hidden);

  inference.add_output({sums.shape[0], batch, outputs}, hidden);
  inference.add_output(hidden.shape, hidden);
  inference.add_output(cell.shape, cell);
  inference.scratch_bytes = units * (4 * sizeof(int16_t) + sizeof(int8_t));
  inference.multiply_adds = sums.size() * outputs;
}

void IntegerLstm::run(const Operands& operands) const {
  Tensor& hidden = operands.output(1);
  Tensor& cell = operands.output(2);
  std::copy_n(operands.input(kHiddenState).data(), hidden.byte_size(), hidden.data());
  std::copy_n(operands.input(kCellState).data(), cell.byte_size(), cell.data());
  const int64_t batch = cell.shape()[0];
  const int64_t units = cell.shape()[1];
  const int64_t outputs = hidden.shape()[1];
  IntegerStepper stepper(*this, operands);
  for (int64_t row = 0; row < operands.input(kSums).shape()[0] * batch; ++row) {
    int8_t* state = hidden.data<int8_t>() + row % batch * outputs;
    stepper.step(operands.input(kSums).data<int32_t>() + row * 4 * units, state,
                 cell.data<int16_t>() + row % batch * units);
    std::copy_n(state, outputs, operands.output(0).data<int8_t>() + row * outputs);
  }
}

}  // namespace edgewise
