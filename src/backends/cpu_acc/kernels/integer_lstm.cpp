// The cells of TFLite's integer LSTM, to the bit. Each lane holds a 16-bit number, and each function has its scalar
// twin in micro/fixed_point.h, which explains the arithmetic.

#include "backends/cpu_acc/kernels/rescale.h"

namespace edgewise::cpu_acc::EDGEWISE_ISA {
namespace {

constexpr int32_t kQ0One = INT16_MAX;
constexpr int32_t kQ2One = 1 << 13;
constexpr int kGateIntegerBits = 3;

EDGEWISE_INLINE I32 within(I32 x, int32_t min, int32_t max) {
  return at_most(at_least(x, splat<I32>(min)), splat<I32>(max));
}
EDGEWISE_INLINE I32 saturate_16(I32 x) { return within(x, INT16_MIN, INT16_MAX); }
EDGEWISE_INLINE I32 multiply_q15(I32 a, I32 b) { return at_most((a * b + (1 << 14)) >> 15, splat<I32>(kQ0One)); }
EDGEWISE_INLINE I32 multiply_q15(I32 a, int32_t b) { return multiply_q15(a, splat<I32>(b)); }
EDGEWISE_INLINE I32 rounding_shift(I32 x, int shift) { return (x + (1 << (shift - 1)) + (x >> 31)) >> shift; }

/// Exact where the result has at most 17 bits, and beyond them otherwise.
EDGEWISE_INLINE I32 rescale_bounded(I32 x, const FixedFactor& factor) {
  const I32 shiftable = within(x, INT32_MIN >> factor.left_shift, INT32_MAX >> factor.left_shift);
  const I32 rescaled =
      rescale(shiftable, splat<I32>(factor.multiplier), splat<I32>(factor.left_shift), splat<I32>(factor.right_shift));
  return within(rescaled, -(1 << 17), 1 << 17);
}

EDGEWISE_INLINE I32 exp_near_zero(I32 x) {
  constexpr int32_t kExpOfCentre = 28918;
  constexpr int32_t kThird = 10923;
  const I32 d = x + (1 << 12);
  const I32 d2 = multiply_q15(d, d);
  const I32 d3_and_d4 = rounding_shift(multiply_q15(d2, d2), 2) + multiply_q15(d2, d);
  const I32 higher_terms = rounding_shift(multiply_q15(d3_and_d4, kThird) + d2, 1);
  return saturate_16(kExpOfCentre + multiply_q15(d + higher_terms, kExpOfCentre));
}

/// 2 / (1 + exp(-|x|)) in Q2, for an x that is not 0. Both activations follow from it.
I32 doubled_logistic_of_magnitude(I32 x, int integer_bits) {
  constexpr int32_t kExpOfQuarters[] = {25520, 19875, 12055, 4435, 600, 11};  // Of 1, 2, 4, ..., 32. Then it is 0.
  const I32 negative = at_most(x, -x);
  const int quarter_bit = 13 - integer_bits;
  const I32 rest = (negative & ((1 << quarter_bit) - 1)) - (1 << quarter_bit);
  const I32 quarters = (rest - negative) >> quarter_bit;
  I32 decay = exp_near_zero(rest * (1 << integer_bits));
  unroll<6>([&](int i) EDGEWISE_INLINED {
    decay = (quarters & (1 << i)) != 0 ? multiply_q15(decay, kExpOfQuarters[i]) : decay;
  });
  const I32 divisor = ((quarters < 64 ? decay : I32{}) + kQ0One + 1) >> 1;
  I32 estimate = 23130 + multiply_q15(divisor, -15420);
  unroll<3>([&](int) EDGEWISE_INLINED {
    estimate += saturate_16(multiply_q15(estimate, kQ2One - multiply_q15(divisor, estimate)) * 4);
  });
  return estimate;
}

EDGEWISE_INLINE I32 logistic_q0(I32 x) {
  const I32 upper = saturate_16(doubled_logistic_of_magnitude(x, kGateIntegerBits) * 2);
  return x == 0 ? splat<I32>(1 << 14) : (x > 0 ? upper : kQ0One - upper);
}

EDGEWISE_INLINE I32 tanh_q0(I32 x, int integer_bits) {
  const I32 upper = saturate_16((doubled_logistic_of_magnitude(x, integer_bits + 1) - kQ2One) * 4);
  return x == 0 ? I32{} : (x > 0 ? upper : -upper);
}

void integer_lstm_cells(const IntegerCellsCall& call) {
  for (int64_t unit = 0; unit < call.units; unit += kLanes) {
    const auto argument = [&](int gate) EDGEWISE_INLINED {
      const int64_t at = gate * call.units + unit;
      return saturate_16(saturate_16(rescale_bounded(load<I32>(call.input_sums + at), call.input_factors[gate])) +
                         rescale_bounded(load<I32>(call.recurrent_sums + at), call.recurrent_factors[gate]));
    };
    const I32 forget = logistic_q0(argument(1));
    const I32 admit = call.coupled ? kQ0One - forget : logistic_q0(argument(0));
    const I32 candidate = tanh_q0(argument(2), kGateIntegerBits);
    const I32 output = logistic_q0(argument(3));
    const I32 cell = within(rounding_shift(forget * load_lanes(call.cell + unit), 15) +
                                rounding_shift(admit * candidate, 15 + call.cell_integer_bits),
                            call.cell_range.min, call.cell_range.max);
    const I32 hidden =
        rescale_bounded(output * tanh_q0(cell, call.cell_integer_bits), call.hidden_factor) + call.hidden_zero_point;
    const int64_t count = call.units - unit < kLanes ? call.units - unit : kLanes;
    store_up_to(call.cell + unit, narrow(cell, cell), count);
    store_up_to(call.hidden + unit, narrow(hidden, hidden, hidden, hidden), count);
  }
}

}  // namespace

void add_integer_lstm(KernelTable& table) { table.integer_lstm_cells = integer_lstm_cells; }

}  // namespace edgewise::cpu_acc::EDGEWISE_ISA
