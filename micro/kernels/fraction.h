// Rescaling by a factor for which ew_is_fraction holds: the bits of ew_rescale, in two or three instructions.
#ifndef EDGEWISE_MICRO_KERNELS_FRACTION_H_
#define EDGEWISE_MICRO_KERNELS_FRACTION_H_

#include "micro/kernels/common.h"

/// With the DSP extension, both roundings are the upper half of a rounded product.
typedef struct {
  int32_t doubled;  ///< 2 * multiplier - 2^32.
  int32_t second;   ///< With that extension -2^(32 + shift), and in plain C one less than the shift's magnitude.
} ew_fraction;

EW_INLINE ew_fraction ew_fraction_of(int32_t multiplier, int32_t shift) {
#ifdef EW_PLAIN
  const ew_fraction fraction = {(int32_t)((uint32_t)multiplier << 1), ~shift};
#else
  const ew_fraction fraction = {(int32_t)((uint32_t)multiplier << 1), INT32_MIN >> ~shift};
#endif
  return fraction;
}

/// The upper half of a product, rounded.
EW_INLINE int32_t ew_upper_product(int32_t a, int32_t b) {
#ifdef EW_FEW_REGISTERS
  const int32_t a_high = a >> 16, a_low = a & 0xFFFF, b_high = b >> 16, b_low = b & 0xFFFF;
  const int32_t first = a_high * b_low + (int32_t)((uint32_t)a_low * (uint32_t)b_low >> 16);
  const int32_t second = a_low * b_high + (first & 0xFFFF);
  return a_high * b_high + (first >> 16) + (((second >> 15) + 1) >> 1);
#else
  const int64_t product = (int64_t)a * b;
  return (int32_t)(product >> 32) + (int32_t)((uint32_t)product >> 31);
#endif
}

/// The rescaled value plus `addend`. Negative ties round wrongly without `signs`, which a ReLU does not need.
EW_INLINE int32_t ew_take_fraction(int32_t x, ew_fraction fraction, int32_t addend, int signs) {
#ifndef EW_PLAIN
  __asm__("smmlar %0, %1, %2, %1" : "=r"(x) : "r"(x), "r"(fraction.doubled));
  if (signs) x += x >> 31;
  __asm__("smmlsr %0, %1, %2, %3" : "=r"(x) : "r"(x), "r"(fraction.second), "r"(addend));
  return x;
#else
  x += ew_upper_product(x, fraction.doubled);
  if (signs) x += x >> 31;
  return addend + (((x >> fraction.second) + 1) >> 1);
#endif
}

EW_INLINE int32_t ew_saturate_s8(int32_t x) {
#ifndef EW_PLAIN
  __asm__("ssat %0, #8, %0" : "+r"(x) : : "cc");
  return x;
#else
  return x == (int8_t)x ? x : (x >> 31) ^ INT8_MAX;
#endif
}

#ifdef EW_HELIUM
EW_INLINE int32x4_t ew_take_fractions(int32x4_t x, int32x4_t multipliers, int32x4_t shifts, int signs) {
  x = vqrdmulhq_s32(x, multipliers);
  if (signs) x = vaddq_s32(x, vshrq_n_s32(x, 31));
  return vrshlq_s32(x, shifts);
}

EW_INLINE void ew_store_s8(int8_t* output, int32x4_t steps, int32_t zero_point, int32x4_t low, int32x4_t high) {
  vstrbq_s32(output, vminq_s32(vmaxq_s32(vaddq_n_s32(steps, zero_point), low), high));
}
#endif

#endif  // EDGEWISE_MICRO_KERNELS_FRACTION_H_
