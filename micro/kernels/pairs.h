// Sums, differences and products of two int8 tensors.
#ifndef EDGEWISE_MICRO_KERNELS_PAIRS_H_
#define EDGEWISE_MICRO_KERNELS_PAIRS_H_

#include "micro/kernels/fraction.h"
#include "micro/kernels/walk.h"

/// For operands of one shape. The output may lie on either, or start before it.
typedef void ew_pair_kernel(const void* parameters, const int8_t* a, const int8_t* b, int8_t* output, int32_t count);

/// Gives a kernel broadcasting. The output may lie on an operand of its own shape.
EW_KERNEL void ew_broadcast_s8(const ew_walk* walk, ew_pair_kernel* kernel, const void* parameters, const int8_t* a,
                               const int8_t* b, int8_t* output) {
  enum { kPiece = 64 };
  int8_t repeated[kPiece];
  const int a_moves = walk->axes[0].a != 0, b_moves = walk->axes[0].b != 0;
  for (int32_t row = 0, i, j, length; (length = ew_walk_row(walk, row, &i, &j)) > 0; ++row, output += length) {
    if (a_moves == b_moves) {
      kernel(parameters, a + i, b + j, output, length);
      continue;
    }
    memset(repeated, a_moves ? b[j] : a[i], (size_t)ew_min(length, kPiece));
    for (int32_t done = 0; done < length; done += kPiece) {
      kernel(parameters, a_moves ? a + i + done : repeated, b_moves ? b + j + done : repeated, output + done,
             ew_min(length - done, kPiece));
    }
  }
}

/// The stored values that a result may take.
typedef struct {
  int32_t zero_point, min, max;
} ew_range;

EW_INLINE int ew_is_whole_range(const ew_range* range) { return range->min == INT8_MIN && range->max == INT8_MAX; }

/// TFLite's recipe shifts both operands up by 20 bits, and brings them to twice the coarser one's scale. For that
/// operand, which comes first, this is only a shift.
typedef struct {
  int32_t coarse_zero_point, fine_zero_point;
  int32_t coarse_unit;  ///< 2^19, or its negative for a difference.
  int32_t fine_unit;    ///< 2^20, or 2^21 with the factor halved, so that it is a fraction.
  int32_t sign;         ///< Of the fine operand.
  ew_factor fine, sum;
  ew_range output;
} ew_add;

/// Takes the factors that the recipe gives to the finer operand and to the result, and the operands' signs. False if
/// ew_add_s8 cannot apply them.
EW_INLINE int ew_add_set_factors(ew_add* add, ew_factor fine, ew_factor sum, int32_t coarse_sign, int32_t fine_sign) {
  const int half = fine.multiplier == 1 << 30 && fine.shift == 0;
  add->coarse_unit = coarse_sign * fine_sign * (1 << 19);
  add->fine_unit = 1 << (20 + half);
  add->sign = fine_sign;
  add->fine = fine;
  add->fine.shift -= half;
  add->sum = sum;
  return ew_is_fraction(add->fine.multiplier, add->fine.shift) && ew_is_fraction(sum.multiplier, sum.shift);
}

/// The usual sum has no negative operand, and the whole range.
EW_INLINE void ew_add_each(const ew_add* add, const int8_t* coarse, const int8_t* fine, int8_t* output, int32_t count,
                           int is_usual) {
  const ew_fraction to_common = ew_fraction_of(add->fine.multiplier, add->fine.shift);
  const ew_fraction to_output = ew_fraction_of(add->sum.multiplier, add->sum.shift);
  const int32_t unit = add->fine_unit, fine_start = -add->fine_zero_point * unit;
  const int32_t coarse_unit = is_usual ? 1 << 19 : add->coarse_unit;
  const int32_t coarse_start = -add->coarse_zero_point * coarse_unit, zero_point = add->output.zero_point;
  for (const int8_t* end = output + count; output != end;) {
    const int32_t sum =
        ew_take_fraction(*fine++ * unit + fine_start, to_common, *coarse++ * coarse_unit + coarse_start, 1);
    const int32_t value = ew_take_fraction(is_usual ? sum : sum * add->sign, to_output, zero_point, 1);
    *output++ = (int8_t)(is_usual ? ew_saturate_s8(value) : ew_clamp(value, add->output.min, add->output.max));
  }
}

/// Takes an ew_add.
EW_KERNEL void ew_add_s8(const void* parameters, const int8_t* coarse, const int8_t* fine, int8_t* output,
                         int32_t count) {
  const ew_add* add = (const ew_add*)parameters;
#ifdef EW_HELIUM
  const ew_add a = *add;
  const int32x4_t low = vdupq_n_s32(a.output.min), high = vdupq_n_s32(a.output.max);
  for (; count >= 4; count -= 4, coarse += 4, fine += 4, output += 4) {
    int32x4_t x = vmulq_n_s32(vsubq_n_s32(vldrbq_s32(fine), a.fine_zero_point), a.fine_unit);
    x = ew_take_fractions(x, vdupq_n_s32(a.fine.multiplier), vdupq_n_s32(a.fine.shift), 1);
    x = vmlaq_n_s32(x, vsubq_n_s32(vldrbq_s32(coarse), a.coarse_zero_point), a.coarse_unit);
    x = vqrdmulhq_n_s32(x, a.sum.multiplier * a.sign);
    ew_store_s8(output, vrshlq_n_s32(vaddq_s32(x, vshrq_n_s32(x, 31)), a.sum.shift), a.output.zero_point, low, high);
  }
  if (count == 0) return;
#else
  if (ew_is_whole_range(&add->output) && add->coarse_unit > 0) {
    ew_add_each(add, coarse, fine, output, count, 1);
    return;
  }
#endif
  ew_add_each(add, coarse, fine, output, count, 0);
}

typedef struct {
  int32_t a_zero_point, b_zero_point;
  ew_factor factor;  ///< A fraction.
  ew_range output;
} ew_product;

/// Takes an ew_product.
EW_KERNEL void ew_multiply_s8(const void* parameters, const int8_t* a, const int8_t* b, int8_t* output, int32_t count) {
  const ew_product p = *(const ew_product*)parameters;
  const ew_fraction fraction = ew_fraction_of(p.factor.multiplier, p.factor.shift);
#define EW_NEXT_PRODUCT \
  ew_take_fraction((*a++ - p.a_zero_point) * (*b++ - p.b_zero_point), fraction, p.output.zero_point, 1)
#ifdef EW_HELIUM
  const int32x4_t low = vdupq_n_s32(p.output.min), high = vdupq_n_s32(p.output.max);
  const int32x4_t multipliers = vdupq_n_s32(p.factor.multiplier), shifts = vdupq_n_s32(p.factor.shift);
  for (; count >= 4; count -= 4, a += 4, b += 4, output += 4) {
    const int32x4_t x =
        vmulq_s32(vsubq_n_s32(vldrbq_s32(a), p.a_zero_point), vsubq_n_s32(vldrbq_s32(b), p.b_zero_point));
    ew_store_s8(output, ew_take_fractions(x, multipliers, shifts, 1), p.output.zero_point, low, high);
  }
#else
  if (ew_is_whole_range(&p.output)) {
    for (const int8_t* end = output + count; output != end;) *output++ = (int8_t)ew_saturate_s8(EW_NEXT_PRODUCT);
    return;
  }
#endif
  for (; count > 0; --count) *output++ = (int8_t)ew_clamp(EW_NEXT_PRODUCT, p.output.min, p.output.max);
}

/// ONNX's rule: dequantise, combine in float, divide by the output's scale, and round ties to even.
typedef struct {
  int32_t multiplies;  ///< Otherwise it adds. A difference has a negative scale.
  int32_t a_zero_point, b_zero_point;
  float a_scale, b_scale, output_scale;  ///< Far from the limits of a float.
  ew_range output;
} ew_real_pair;

/// Takes an ew_real_pair.
EW_KERNEL void ew_combine_to_even_s8(const void* parameters, const int8_t* a, const int8_t* b, int8_t* output,
                                     int32_t count) {
  const ew_real_pair p = *(const ew_real_pair*)parameters;
#ifdef EW_HELIUM_FLOATS
  const int32x4_t lowest = vdupq_n_s32(p.output.min), highest = vdupq_n_s32(p.output.max);
  const float reciprocal = ew_divide(1, p.output_scale);
  for (; count >= 4; count -= 4, a += 4, b += 4, output += 4) {
    float32x4_t x = vmulq_n_f32(vcvtq_f32_s32(vsubq_n_s32(vldrbq_s32(a), p.a_zero_point)), p.a_scale);
    float32x4_t y = vmulq_n_f32(vcvtq_f32_s32(vsubq_n_s32(vldrbq_s32(b), p.b_zero_point)), p.b_scale);
    __asm__("" : "+w"(x), "+w"(y));
    x = p.multiplies ? vmulq_f32(x, y) : vaddq_f32(x, y);
    // Helium cannot divide. One correction of the product by the reciprocal gives the very quotient (Brisebarre, Muller
    // and Raina, 2004).
    const float32x4_t near = vmulq_n_f32(x, reciprocal);
    x = vfmaq_n_f32(near, vfmaq_n_f32(x, near, -p.output_scale), reciprocal);
    ew_store_s8(output, vqaddq_n_s32(vcvtnq_s32_f32(x), p.output.zero_point), 0, lowest, highest);
  }
#endif
  for (; count > 0; --count) {
    const float x = ew_rounded((float)(*a++ - p.a_zero_point) * p.a_scale);
    const float y = ew_rounded((float)(*b++ - p.b_zero_point) * p.b_scale);
    // Adding 1.5 * 2^23 leaves the rounded integer in the lowest bits. The caller has made sure that it fits there.
    const float rounded = ew_divide(p.multiplies ? x * y : x + y, p.output_scale) + 12582912.0F;
    const int32_t value = (int32_t)ew_load_word(&rounded) - 0x4B400000 + p.output.zero_point;
    *output++ = (int8_t)ew_clamp(value, p.output.min, p.output.max);
  }
}

#endif  // EDGEWISE_MICRO_KERNELS_PAIRS_H_
