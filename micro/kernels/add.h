// TFLite's sum of two int8 tensors of one shape.
#ifndef EDGEWISE_MICRO_KERNELS_ADD_H_
#define EDGEWISE_MICRO_KERNELS_ADD_H_

#include "micro/kernels/fraction.h"

/// The recipe shifts both operands up by 20 bits, and brings them to twice the coarser one's scale. For that operand
/// this is only a shift.
typedef struct {
  int32_t coarse_zero_point, fine_zero_point;
  int32_t fine_unit;  ///< 2^20, or 2^21 with the factor halved, so that it is a fraction.
  ew_factor fine, sum;
  ew_format output;
} ew_add;

/// Takes the factors that the recipe gives to the finer operand and to the sum. False if ew_add_s8 cannot apply them.
EW_INLINE int ew_add_set_factors(ew_add* add, ew_factor fine, ew_factor sum) {
  const int half = fine.multiplier == 1 << 30 && fine.shift == 0;
  add->fine_unit = 1 << (20 + half);
  add->fine = fine;
  add->fine.shift -= half;
  add->sum = sum;
  return ew_is_fraction(add->fine.multiplier, add->fine.shift) && ew_is_fraction(sum.multiplier, sum.shift);
}

EW_INLINE void ew_add_each(const ew_add* add, const int8_t* coarse, const int8_t* fine, int8_t* output, int32_t count,
                           int whole_range) {
  const ew_fraction to_common = ew_fraction_of(add->fine.multiplier, add->fine.shift);
  const ew_fraction to_output = ew_fraction_of(add->sum.multiplier, add->sum.shift);
  const int32_t unit = add->fine_unit, fine_start = -add->fine_zero_point * unit;
  const int32_t coarse_start = -add->coarse_zero_point * (1 << 19), zero_point = add->output.zero_point;
  for (const int8_t* end = output + count; output != end;) {
    const int32_t sum =
        ew_take_fraction(*fine++ * unit + fine_start, to_common, *coarse++ * (1 << 19) + coarse_start, 1);
    const int32_t value = ew_take_fraction(sum, to_output, zero_point, 1);
    *output++ = (int8_t)(whole_range ? ew_saturate_s8(value) : ew_clamp(value, add->output.min, add->output.max));
  }
}

/// The output may lie on either operand, or start before it.
EW_KERNEL void ew_add_s8(const ew_add* add, const int8_t* coarse, const int8_t* fine, int8_t* output, int32_t count) {
#ifdef EW_HELIUM
  const ew_add a = *add;
  const int32x4_t low = vdupq_n_s32(a.output.min), high = vdupq_n_s32(a.output.max);
  for (; count >= 4; count -= 4, coarse += 4, fine += 4, output += 4) {
    int32x4_t x = vmulq_n_s32(vsubq_n_s32(vldrbq_s32(fine), a.fine_zero_point), a.fine_unit);
    x = ew_take_fractions(x, vdupq_n_s32(a.fine.multiplier), vdupq_n_s32(a.fine.shift), 1);
    x = vmlaq_n_s32(x, vsubq_n_s32(vldrbq_s32(coarse), a.coarse_zero_point), 1 << 19);
    x = vqrdmulhq_n_s32(x, a.sum.multiplier);
    x = vrshlq_n_s32(vaddq_s32(x, vshrq_n_s32(x, 31)), a.sum.shift);
    vstrbq_s32(output, vminq_s32(vmaxq_s32(vaddq_n_s32(x, a.output.zero_point), low), high));
  }
  if (count == 0) return;
#else
  if (add->output.min == INT8_MIN && add->output.max == INT8_MAX) {
    ew_add_each(add, coarse, fine, output, count, 1);
    return;
  }
#endif
  ew_add_each(add, coarse, fine, output, count, 0);
}

#endif  // EDGEWISE_MICRO_KERNELS_ADD_H_
