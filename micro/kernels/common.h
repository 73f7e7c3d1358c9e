// What all kernels share: the choice of instruction set, linkage, and access to elements of any type.
//
// Kernels are static, so that several bundles and the interpreter can share an image, and the compiler drops those that
// are not called. Their parameters hold no pointers, so they have one size on every machine. All of micro/ also
// compiles as C++.
#ifndef EDGEWISE_MICRO_KERNELS_COMMON_H_
#define EDGEWISE_MICRO_KERNELS_COMMON_H_

// Results depend on how each float operation rounds, and open limits are infinities, so -ffast-math must not apply.
// Clang for Arm cannot be told that. It gets ew_divide, and the largest finite value for an open limit.
#if defined(__FAST_MATH__) || defined(__ASSOCIATIVE_MATH__) || defined(__RECIPROCAL_MATH__) || \
    (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__)
#if defined(__clang__)
#pragma clang fp reassociate(off)
#define EW_FAST_MATH 1
#include <math.h>
#undef INFINITY
#define INFINITY __FLT_MAX__
#elif defined(__GNUC__)
#pragma GCC optimize("no-fast-math")
#endif
#endif

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "micro/fixed_point.h"

// Exactly one of EW_HELIUM, EW_DSP and EW_PLAIN is defined. EW_PLAIN_C asks for the last.
#if !defined(__GNUC__) || !defined(__thumb2__) || defined(__ARM_BIG_ENDIAN) || defined(EW_PLAIN_C)
#define EW_PLAIN 1
#elif defined(__ARM_FEATURE_MVE) && !defined(EW_NO_HELIUM)
#define EW_HELIUM 1
#include <arm_mve.h>
#elif defined(__ARM_FEATURE_DSP) && __ARM_ARCH_PROFILE == 'M' && !defined(EW_NO_DSP)
#define EW_DSP 1
#else
#define EW_PLAIN 1
#endif

// Plain C takes the form that suits the core: Thumb-1 has eight registers and no long product, and RISC-V has many
// registers but needs five instructions to add a long product.
#if defined(__ARM_ARCH_6M__) || defined(__ARM_ARCH_8M_BASE__)
#define EW_FEW_REGISTERS 1
#elif !defined(__riscv) && !defined(__XTENSA__) && !defined(EW_NO_WIDENING)
#define EW_LONG_PRODUCTS 1
#endif
#if defined(EW_HELIUM) && (__ARM_FEATURE_MVE & 2)
#define EW_HELIUM_FLOATS 1
#endif

/// May be defined as a section attribute, to place the kernels.
#ifndef EW_CODE
#define EW_CODE
#endif

#ifdef __GNUC__
#define EW_KERNEL static __attribute__((unused, noinline)) EW_CODE
#define EW_INLINE static inline __attribute__((unused, always_inline))
/// A function in assembly alone, which may use every register whatever the optimisation level. It has no frame, so
/// code that the compiler put at its start for a stack guard, a tracer or coverage would destroy its arguments.
#define EW_ASSEMBLY static __attribute__((unused, naked, noinline, no_instrument_function, EW_UNGUARDED)) EW_CODE
#if defined(__clang__)
#define EW_UNGUARDED no_stack_protector
#elif __GNUC__ >= 11
#define EW_UNGUARDED no_profile_instrument_function, no_stack_protector
#else
#define EW_UNGUARDED no_profile_instrument_function, optimize("no-stack-protector")
#endif
#define EW_UNUSED __attribute__((unused))
/// Inlines all that a function calls, so that constant arguments reach the bottom.
#define EW_FLATTEN __attribute__((flatten))
#define EW_MOVE __builtin_memcpy
/// Stands between layers, which use the same memory for different types.
#define EW_BARRIER() __asm__ volatile("" ::: "memory")
/// Stands between the steps of an unrolled loop, so that the compiler does not load so far ahead that it spills.
#define EW_SETTLE(a, b, c, d) __asm__ volatile("" : "+r"(a), "+r"(b), "+r"(c), "+r"(d) : : "memory")
#else
#define EW_KERNEL static EW_CODE
#define EW_INLINE static inline
#define EW_UNUSED
#define EW_FLATTEN
#define EW_MOVE memcpy
#define EW_BARRIER()
#define EW_SETTLE(a, b, c, d)
#endif

/// With the numbers of TFLite's schema.
enum {
  EW_FLOAT32 = 0,
  EW_INT32 = 2,
  EW_UINT8 = 3,
  EW_INT64 = 4,
  EW_BOOL = 6,
  EW_INT16 = 7,
  EW_COMPLEX64 = 8,
  EW_INT8 = 9,
  EW_UINT64 = 12,
  EW_UINT32 = 15
};

/// 0 for a type that is none of those.
EW_INLINE int32_t ew_size_of(int32_t type) {
  if (type == EW_INT8 || type == EW_UINT8 || type == EW_BOOL) return 1;
  if (type == EW_FLOAT32 || type == EW_INT32 || type == EW_UINT32) return 4;
  return type == EW_INT16 ? 2 : type == EW_INT64 || type == EW_UINT64 || type == EW_COMPLEX64 ? 8 : 0;
}

EW_INLINE int32_t ew_min(int32_t a, int32_t b) { return a < b ? a : b; }
EW_INLINE int32_t ew_max(int32_t a, int32_t b) { return a > b ? a : b; }
EW_INLINE int32_t ew_clamp(int32_t x, int32_t low, int32_t high) { return ew_min(ew_max(x, low), high); }
EW_INLINE int32_t ew_round_up(int32_t x, int32_t power_of_two) { return (x + power_of_two - 1) & -power_of_two; }
EW_INLINE int32_t ew_wrapping_add(int32_t a, int32_t b) { return (int32_t)((uint32_t)a + (uint32_t)b); }
/// Keeps NaN.
EW_INLINE float ew_clamp_real(float x, float low, float high) { return x < low ? low : x > high ? high : x; }

/// Never a product with the reciprocal, which rounds otherwise.
EW_INLINE float ew_divide(float x, float divisor) {
#ifdef EW_FAST_MATH
  const volatile float unknown = divisor;
  return x / unknown;
#else
  return x / divisor;
#endif
}

/// Rounds a product as the host does, where a compiler could fuse it with a sum that follows.
EW_INLINE float ew_rounded(float x) {
#if defined(__GNUC__) && defined(__arm__) && defined(__ARM_FP)
  __asm__("" : "+t"(x));
  return x;
#else
  const volatile float stored = x;
  return stored;
#endif
}

/// At any alignment.
EW_INLINE uint32_t ew_load_word(const void* from) {
  uint32_t word;
  EW_MOVE(&word, from, 4);
  return word;
}
EW_INLINE void ew_store_word(void* to, uint32_t word) { EW_MOVE(to, &word, 4); }

/// How a tensor stores its values, and the range that a result may take.
typedef struct {
  int32_t type;
  int32_t zero_point;
  int32_t min, max;  ///< For integers.
  float scale;
} ew_format;

/// A factor of multiplier * 2^(shift - 31).
typedef struct {
  int32_t multiplier;
  int32_t shift;
} ew_factor;

/// Whether a factor is positive and below a half, as the quick forms of rescaling need.
EW_INLINE int ew_is_fraction(int32_t multiplier, int32_t shift) { return multiplier >= 1 << 30 && shift < 0; }

EW_KERNEL int32_t ew_apply(int32_t x, int32_t multiplier, int32_t shift) { return ew_rescale(x, multiplier, shift); }

/// Adds the zero point and clamps.
EW_INLINE int32_t ew_from_steps(const ew_format* format, int32_t steps) {
  const int64_t stored = (int64_t)steps + format->zero_point;
  return stored < format->min ? format->min : stored > format->max ? format->max : (int32_t)stored;
}

EW_INLINE int32_t ew_load(int32_t type, const void* data, int32_t index) {
  if (type == EW_INT8) return ((const int8_t*)data)[index];
  if (type == EW_INT16) return ((const int16_t*)data)[index];
  return type == EW_UINT8 || type == EW_BOOL ? ((const uint8_t*)data)[index] : ((const int32_t*)data)[index];
}

EW_INLINE void ew_store(int32_t type, void* data, int32_t index, int32_t value) {
  if (type == EW_INT16) {
    ((int16_t*)data)[index] = (int16_t)value;
  } else if (type == EW_INT32 || type == EW_UINT32) {
    ((int32_t*)data)[index] = value;
  } else {
    ((uint8_t*)data)[index] = (uint8_t)value;
  }
}

/// The same for any integer. A .tflite file aligns 64-bit constants only to 4 bytes.
EW_INLINE int64_t ew_load_wide(int32_t type, const void* data, int32_t index) {
  if (type == EW_UINT32) return ((const uint32_t*)data)[index];
  if (type != EW_INT64 && type != EW_UINT64) return ew_load(type, data, index);
  const uint32_t* words = (const uint32_t*)data + 2 * index;
  return (int64_t)((uint64_t)ew_load_word(words + 1) << 32 | ew_load_word(words));
}

/// Values wrap.
EW_INLINE void ew_store_wide(int32_t type, void* data, int32_t index, int64_t value) {
  if (type == EW_INT64 || type == EW_UINT64) {
    ((int64_t*)data)[index] = value;
  } else {
    ew_store(type, data, index, type == EW_BOOL ? value != 0 : (int32_t)value);
  }
}

/// To the nearest integer, with ties to even or else away from zero. Saturates, and NaN gives 0.
EW_KERNEL int32_t ew_round(float value, int to_even) {
  if (!(value > -2147483648.0F && value < 2147483648.0F)) return value > 0 ? INT32_MAX : value < 0 ? INT32_MIN : 0;
  const int32_t whole = (int32_t)value;
  const float rest = value < 0 ? (float)whole - value : value - (float)whole;
  const int away = rest > 0.5F || (rest >= 0.5F && (!to_even || whole % 2 != 0));
  return whole + (away ? (value < 0 ? -1 : 1) : 0);
}

/// The real value of an element.
EW_INLINE float ew_load_real(const ew_format* format, const void* data, int32_t index) {
  if (format->type == EW_FLOAT32) return ((const float*)data)[index];
  return ew_rounded((float)(ew_load(format->type, data, index) - format->zero_point) * format->scale);
}

EW_INLINE void ew_store_real(const ew_format* format, void* data, int32_t index, float value, int to_even) {
  if (format->type == EW_FLOAT32) {
    ((float*)data)[index] = value;
  } else {
    ew_store(format->type, data, index, ew_from_steps(format, ew_round(ew_divide(value, format->scale), to_even)));
  }
}

#endif  // EDGEWISE_MICRO_KERNELS_COMMON_H_
