// Rescaling by a factor for which ew_is_fraction holds: the bits of ew_rescale, in two or three instructions.
#ifndef EDGEWISE_MICRO_KERNELS_FRACTION_H_
#define EDGEWISE_MICRO_KERNELS_FRACTION_H_

#include "micro/kernels/common.h"

/// Both roundings are the upper half of a rounded product.
typedef struct {
  int32_t doubled;      ///< 2 * multiplier - 2^32.
  int32_t minus_power;  ///< -2^(32 + shift).
} ew_fraction;

EW_INLINE ew_fraction ew_fraction_of(int32_t multiplier, int32_t shift) {
  const ew_fraction fraction = {(int32_t)((uint32_t)multiplier << 1), INT32_MIN >> ~shift};
  return fraction;
}

/// The rescaled value plus `addend`. Negative ties round wrongly without `signs`, which a ReLU does not need.
EW_INLINE int32_t ew_take_fraction(int32_t x, ew_fraction fraction, int32_t addend, int signs) {
#ifndef EW_PLAIN
  __asm__("smmlar %0, %1, %2, %1" : "=r"(x) : "r"(x), "r"(fraction.doubled));
  if (signs) x += x >> 31;
  __asm__("smmlsr %0, %1, %2, %3" : "=r"(x) : "r"(x), "r"(fraction.minus_power), "r"(addend));
  return x;
#else
  x += (int32_t)(((int64_t)x * fraction.doubled + 0x80000000) >> 32);
  if (signs) x += x >> 31;
  return addend + (int32_t)((0x80000000 - (int64_t)x * fraction.minus_power) >> 32);
#endif
}

EW_INLINE int32_t ew_saturate_s8(int32_t x) {
#ifndef EW_PLAIN
  __asm__("ssat %0, #8, %0" : "+r"(x) : : "cc");
  return x;
#else
  return ew_clamp(x, INT8_MIN, INT8_MAX);
#endif
}

#ifdef EW_HELIUM
EW_INLINE int32x4_t ew_take_fractions(int32x4_t x, int32x4_t multipliers, int32x4_t shifts, int signs) {
  x = vqrdmulhq_s32(x, multipliers);
  if (signs) x = vaddq_s32(x, vshrq_n_s32(x, 31));
  return vrshlq_s32(x, shifts);
}
#endif

#endif  // EDGEWISE_MICRO_KERNELS_FRACTION_H_
