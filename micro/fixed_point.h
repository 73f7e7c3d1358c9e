// Fixed-point arithmetic that rounds as TensorFlow Lite's reference kernels do. Freestanding C99.
//
// "Qm" is a signed number with m integer bits, whose other bits are the fraction. Functions with a `bits` parameter
// work on numbers 16 or 32 bits wide. Negative numbers are assumed to shift right arithmetically.
#ifndef EDGEWISE_MICRO_FIXED_POINT_H_
#define EDGEWISE_MICRO_FIXED_POINT_H_

#include <stdint.h>

static inline int32_t ew_largest(int bits) { return (int32_t)(((int64_t)1 << (bits - 1)) - 1); }

static inline int32_t ew_saturate(int64_t x, int bits) {
  const int32_t largest = ew_largest(bits);
  return x > largest ? largest : x < -largest - 1 ? -largest - 1 : (int32_t)x;
}

static inline int ew_leading_zeros(uint32_t x) {
#ifdef __GNUC__
  return x == 0 ? 32 : __builtin_clz(x);
#else
  int zeros = 32;
  for (; x != 0; x >>= 1) --zeros;
  return zeros;
#endif
}

/// The saturating, doubling high half of a product, with ties rounded upwards: Qm times Qn gives Q(m + n).
static inline int32_t ew_multiply(int32_t a, int32_t b, int bits) {
  return ew_saturate(((int64_t)a * b + ((int64_t)1 << (bits - 2))) >> (bits - 1), bits);
}

/// x / 2^shift with ties rounded away from zero, for any shift from 0 up.
static inline int32_t ew_rounding_shift(int32_t x, int shift) {
  if (shift == 0) return x;
  if (shift > 32) return 0;
  return (int32_t)((x + ((int64_t)1 << (shift - 1)) - (x < 0)) >> shift);
}

/// x * 2^shift, for a shift from 0 to 31.
static inline int32_t ew_saturating_shift(int32_t x, int shift, int bits) {
  return ew_saturate(x * ((int64_t)1 << shift), bits);
}

/// x * multiplier * 2^(shift - 31), rounded twice. The shift is at most 31.
static inline int32_t ew_rescale(int32_t x, int32_t multiplier, int shift) {
  if (shift > 0) return ew_multiply(ew_saturating_shift(x, shift, 32), multiplier, 32);
  return ew_rounding_shift(ew_multiply(x, multiplier, 32), -shift);
}

/// A Q0 multiplier, rounded from 32 bits to 16.
static inline int32_t ew_shorten(int32_t multiplier) { return ew_saturate(((int64_t)multiplier + 0x8000) >> 16, 16); }

/// The same for a sum of up to 48 bits, with the multiplier shortened and one rounding. The shift is from -31 to 30.
static inline int32_t ew_rescale_wide(int64_t x, int32_t multiplier, int shift) {
  const int64_t limit = (int64_t)1 << 47;
  const int64_t product = (x > limit ? limit : x < -limit ? -limit : x) * ew_shorten(multiplier);
  if (shift >= 15) return ew_saturating_shift(ew_saturate(product, 32), shift - 15, 32);
  return ew_saturate((product + ((int64_t)1 << (14 - shift))) >> (15 - shift), 32);
}

/// (a + b) / 2 with ties rounded away from zero.
static inline int32_t ew_half_sum(int32_t a, int32_t b) {
  const int64_t sum = (int64_t)a + b;
  return (int32_t)((sum + (sum >= 0 ? 1 : -1)) / 2);
}

/// A constant that is given in 32 bits.
static inline int32_t ew_constant(int32_t value, int bits) { return ew_rounding_shift(value, 32 - bits); }

/// exp(x) for x in [-1/4, 0), Q0 to Q0: four terms of the Taylor series around -1/8.
static inline int32_t ew_exp_near_zero(int32_t x, int bits) {
  const int32_t exp_of_centre = ew_constant(1895147668, bits);
  const int32_t third = ew_constant(715827883, bits);
  const int32_t d = x + ((int32_t)1 << (bits - 4));
  const int32_t d2 = ew_multiply(d, d, bits);
  const int32_t d3 = ew_multiply(d2, d, bits);
  const int32_t d4 = ew_multiply(d2, d2, bits);
  const int32_t higher_terms = ew_rounding_shift(ew_multiply(ew_rounding_shift(d4, 2) + d3, third, bits) + d2, 1);
  return ew_saturate((int64_t)exp_of_centre + ew_multiply(exp_of_centre, d + higher_terms, bits), bits);
}

/// exp(x) for x <= 0, from Q`integer_bits` to Q0. At least two bits of x must be fraction.
static inline int32_t ew_exp_negative(int32_t x, int integer_bits, int bits) {
  // exp(-1/4), exp(-1/2), exp(-1), ..., exp(-16)
  static const int32_t kFactors[7] = {1672461947, 1302514674, 790015084, 290630308, 39332535, 720401, 242};
  const int quarter_bit = bits - 3 - integer_bits;
  const int32_t quarter = (int32_t)1 << quarter_bit;
  if (x >= 0) return ew_largest(bits);
  if (x < -128 * (int64_t)quarter) return 0;
  const int32_t rest = (x & (quarter - 1)) - quarter;
  const int32_t quarters = (rest - x) >> quarter_bit;
  int32_t result = ew_exp_near_zero(ew_saturating_shift(rest, integer_bits, bits), bits);
  for (int i = 0; i < 7; ++i) {
    if (quarters >> i & 1) result = ew_multiply(result, ew_constant(kFactors[i], bits), bits);
  }
  return result;
}

/// 2 / (1 + x) for x in [0, 1], Q0 to Q2: three steps of Newton's method from 48/17 - 32/17 * (1 + x) / 2.
static inline int32_t ew_two_over_one_plus(int32_t x, int bits) {
  const int32_t divisor = ew_half_sum(x, ew_largest(bits));
  int32_t estimate = ew_constant(1515870810, bits) + ew_multiply(divisor, ew_constant(-1010580540, bits), bits);
  for (int step = 0; step < 3; ++step) {
    const int32_t error = ((int32_t)1 << (bits - 3)) - ew_multiply(divisor, estimate, bits);
    estimate += ew_saturating_shift(ew_multiply(estimate, error, bits), 2, bits);
  }
  return estimate;
}

/// 1 / (1 + x) for x in [0, 1], Q0 to Q0.
static inline int32_t ew_one_over_one_plus(int32_t x, int bits) {
  return ew_saturating_shift(ew_two_over_one_plus(x, bits), 1, bits);
}

/// 1 / (1 + exp(-x)), from Q`integer_bits` to Q0.
static inline int32_t ew_logistic(int32_t x, int integer_bits, int bits) {
  if (x == 0) return (int32_t)1 << (bits - 2);
  const int32_t upper = ew_one_over_one_plus(ew_exp_negative(x < 0 ? x : -x, integer_bits, bits), bits);
  return x > 0 ? upper : ew_largest(bits) - upper;
}

/// tanh(x), from Q`integer_bits` to Q0.
static inline int32_t ew_tanh(int32_t x, int integer_bits, int bits) {
  if (x == 0) return 0;
  const int32_t decay = ew_exp_negative(x < 0 ? x : -x, integer_bits + 1, bits);
  const int32_t upper = ew_saturating_shift(ew_two_over_one_plus(decay, bits) - ((int32_t)1 << (bits - 3)), 2, bits);
  return x > 0 ? upper : -upper;
}

/// 1 / x = result * 2^-shift, for a positive x in Q`integer_bits` and a result in Q0.
static inline int32_t ew_reciprocal(int32_t x, int integer_bits, int* shift) {
  const int zeros = ew_leading_zeros((uint32_t)x);
  *shift = integer_bits - zeros;
  return ew_one_over_one_plus((int32_t)(((uint32_t)x << zeros) & 0x7fffffff), 32);
}

/// 1 / sqrt(x) for an integer x, as a multiplier and a shift for ew_rescale. Anything below 1 counts as 1.
static inline int32_t ew_inverse_sqrt(int32_t x, int* shift) {
  int exponent = 11;
  *shift = 0;
  if (x <= 1) return INT32_MAX;
  for (; x >= 1 << 29; x /= 4) ++exponent;
  for (; x < 1 << 27; x *= 4) --exponent;
  const int32_t half_x = ew_rounding_shift(x >> 1, 1);
  int32_t estimate = 1 << 28;  // Newton's method in Q3, from 1.
  for (int step = 0; step < 5; ++step) {
    const int32_t cube = ew_saturating_shift(ew_multiply(ew_multiply(estimate, estimate, 32), estimate, 32), 6, 32);
    estimate = ew_saturating_shift(ew_multiply(3 << 27, estimate, 32) - ew_multiply(half_x, cube, 32), 3, 32);
  }
  estimate = ew_multiply(estimate, 1518500250, 32);  // sqrt(1/2)
  if (exponent < 0) return ew_saturating_shift(estimate, -exponent, 32);
  *shift = -exponent;
  return estimate;
}

/// log(x) for x >= 1, from Q12 to Q5. Splits x into r * 2^power with r near 2^(-1/4), where a rational function fits.
static inline int32_t ew_log_q12(int32_t x) {
  const int32_t sqrt_half = 1518500250;
  const int32_t centre = 1805811301;  // 2^(-1/4)
  const int32_t quarter = 1 << 23;    // In Q6, as the powers are.

  const int shift_a = ew_leading_zeros((uint32_t)x) - 1;
  const int shift_b = ew_leading_zeros((uint32_t)ew_multiply(x, sqrt_half, 32)) - 1;
  const int32_t r_a = ew_saturating_shift(ew_multiply(ew_saturating_shift(x, shift_a, 32), sqrt_half, 32), 1, 32);
  const int32_t r_b = ew_saturating_shift(x, shift_b, 32);
  const int32_t power_a = (11 - shift_a) * (1 << 25) + quarter;
  const int32_t power_b = (12 - shift_b) * (1 << 25) - quarter;
  const int32_t r = r_a < r_b ? r_a : r_b;
  const int32_t power = power_a > power_b ? power_a : power_b;

  const int32_t mean = ew_half_sum(r, centre);
  const int32_t d = 2 * (r - centre);
  const int32_t d2 = ew_multiply(d, d, 32);
  const int32_t numerator = ew_multiply(d, r, 32) + ew_multiply(ew_multiply(d, d2, 32), 117049297, 32);
  const int32_t denominator_less_one =
      ew_multiply(mean, 1057819769 + d + ew_multiply(127690142, d2, 32), 32) + ew_multiply(638450708, d, 32);
  const int32_t log_r =
      ew_multiply(ew_rounding_shift(numerator, 6), ew_one_over_one_plus(denominator_less_one, 32), 32);
  return ew_saturating_shift(ew_multiply(power, 1488522236 /* log(2) */, 32) + log_r, 1, 32);
}

/// The quotient of two quantised values less their zero points, rescaled.
static inline int32_t ew_rescale_quotient(int32_t x, int32_t y, int32_t multiplier, int shift) {
  if (x == 0) return 0;
  if (y == 0) return x > 0 ? INT32_MAX : INT32_MIN;
  if (y < 0) {
    x = -x;
    y = -y;
  }
  int reciprocal_shift = 0;
  const int32_t reciprocal = ew_reciprocal(y, 31, &reciprocal_shift);
  const int headroom = ew_leading_zeros((uint32_t)(x < 0 ? ~x : x)) - 1;
  return ew_rescale(ew_rescale(x, reciprocal, headroom), multiplier, shift - reciprocal_shift - headroom);
}

/// 1 / sqrt(x) of an 8-bit value less its zero point, rescaled.
static inline int32_t ew_rescale_inverse_sqrt(int32_t x, int32_t multiplier, int shift) {
  enum { kFractionBits = 20 };
  if (x <= 0) return INT32_MAX;
  int root_shift = 0;
  const int32_t root = ew_inverse_sqrt(x, &root_shift);
  return ew_rescale(ew_rescale(1, root, root_shift + kFractionBits), multiplier, shift - kFractionBits);
}

/// Of an 8-bit value less its zero point, in 16 bits: the gate (x / 3 + 1) / 2 saturates as it is shifted, and then
/// scales x. The first factor is scale / 128 / (3 / 32768), and the second, at most 1, scale / 128 / output scale.
static inline int32_t ew_hard_swish_steps(int32_t x, int32_t gate_multiplier, int gate_shift, int32_t multiplier,
                                          int shift) {
  const int32_t fine = ew_saturating_shift(x, 7, 16);
  int32_t third =
      ew_multiply(ew_saturating_shift(fine, gate_shift > 0 ? gate_shift - 1 : 0, 16), ew_shorten(gate_multiplier), 16);
  third = gate_shift > 0 ? ew_saturating_shift(third, 1, 16) : ew_rounding_shift(third, -gate_shift);
  const int32_t gate = (third + 32768) >> 1;
  return ew_rounding_shift(gate * ew_multiply(fine, ew_shorten(multiplier), 16) / 32768, -shift);
}

/// By the lowest 7 bits of x.
static inline int16_t ew_between_samples(const int16_t* pair, int32_t x) {
  return (int16_t)(pair[0] + (((int16_t)(pair[1] - pair[0]) * (x & 127) + 64) >> 7));
}

/// Interpolates in 513 samples that span the range of int16.
static inline int16_t ew_interpolate(const int16_t* samples, int16_t x) {
  return ew_between_samples(samples + 256 + (x >> 7), x);
}

#endif  // EDGEWISE_MICRO_FIXED_POINT_H_
