// Functions of floats, as src/ops has them. With a constant kind, only that one is compiled and linked.
#ifndef EDGEWISE_MICRO_KERNELS_FUNCTIONS_H_
#define EDGEWISE_MICRO_KERNELS_FUNCTIONS_H_

#include <math.h>

#include "micro/kernels/binary.h"

// clang-format off
/// As UnaryKind on the host.
enum {
  EW_ABS, EW_NEGATE, EW_SIGN, EW_FLOOR, EW_CEIL, EW_ROUND, EW_RECIPROCAL, EW_SQUARE, EW_SQRT, EW_RSQRT, EW_EXP, EW_LOG,
  EW_ERF, EW_SIN, EW_COS, EW_TAN, EW_ASIN, EW_ACOS, EW_ATAN, EW_SINH, EW_COSH, EW_TANH, EW_ASINH, EW_ACOSH, EW_ATANH,
  EW_CLIP, EW_LEAKY_RELU, EW_ELU, EW_HARD_SIGMOID, EW_SCALED_TANH, EW_HARD_SWISH, EW_SIGMOID, EW_SILU, EW_SOFTPLUS,
  EW_GELU, EW_GELU_TANH, EW_NOT, EW_IS_NAN
};

EW_INLINE float ew_real_unary(int32_t kind, float alpha, float beta, float x) {
  switch (kind) {
    case EW_ABS: return fabsf(x);
    case EW_NEGATE: return -x;
    case EW_SIGN: return x > 0 ? 1 : x < 0 ? -1 : x;
    case EW_FLOOR: return floorf(x);
    case EW_CEIL: return ceilf(x);
    case EW_ROUND: return nearbyintf(x);
    case EW_RECIPROCAL: return 1 / x;
    case EW_SQUARE: return x * x;
    case EW_SQRT: return sqrtf(x);
    case EW_RSQRT: return 1 / sqrtf(x);
    case EW_EXP: return expf(x);
    case EW_LOG: return logf(x);
    case EW_ERF: return erff(x);
    case EW_SIN: return sinf(x);
    case EW_COS: return cosf(x);
    case EW_TAN: return tanf(x);
    case EW_ASIN: return asinf(x);
    case EW_ACOS: return acosf(x);
    case EW_ATAN: return atanf(x);
    case EW_SINH: return sinhf(x);
    case EW_COSH: return coshf(x);
    case EW_TANH: return tanhf(x);
    case EW_ASINH: return asinhf(x);
    case EW_ACOSH: return acoshf(x);
    case EW_ATANH: return atanhf(x);
    case EW_CLIP: return ew_clamp_real(x, alpha, beta);
    case EW_LEAKY_RELU: return x < 0 ? alpha * x : x;
    case EW_ELU: return x < 0 ? alpha * expm1f(x) : x;
    case EW_HARD_SIGMOID: return ew_clamp_real(alpha * x + beta, 0, 1);
    case EW_SCALED_TANH: return alpha * tanhf(beta * x);
    case EW_HARD_SWISH: return x * ew_clamp_real(x + 3, 0, 6) / 6;
    case EW_SIGMOID: return 1 / (1 + expf(-x));
    case EW_SILU: return x / (1 + expf(-x));
    case EW_SOFTPLUS: return (x > 0 ? x : 0) + log1pf(expf(-fabsf(x)));
    case EW_GELU: return 0.5F * x * erfcf(x * -0.70710678F);
    case EW_GELU_TANH: return 0.5F * x * (1 + tanhf(0.79788456F * (x + ew_rounded(0.044715F * x * x * x))));
    case EW_NOT: return x == 0;
    default: return x != x;
  }
}

EW_INLINE float ew_floored_remainder(float a, float b) {
  const float remainder = fmodf(a, b);
  return remainder != 0 && (remainder < 0) != (b < 0) ? remainder + b : remainder;
}

/// For any kind but those on bits.
EW_INLINE float ew_real_binary(int32_t kind, float a, float b) {
  switch (kind) {
    case EW_ADD: return a + b;
    case EW_SUB: return a - b;
    case EW_MUL: return a * b;
    case EW_DIV: return a / b;
    case EW_FLOOR_DIV: return floorf(a / b);
    case EW_FLOOR_MOD: return ew_floored_remainder(a, b);
    case EW_TRUNC_MOD: return fmodf(a, b);
    case EW_POW: return powf(a, b);
    case EW_MIN: return a < b || a != a ? a : b;
    case EW_MAX: return a > b || a != a ? a : b;
    case EW_SQUARED_DIFFERENCE: return (a - b) * (a - b);
    case EW_ATAN2: return atan2f(a, b);
    case EW_PRELU: return a < 0 ? a * b : a;
    default: return (float)EW_COMPARE(kind, a, b);
  }
}
// clang-format on

/// For quantised results, whose last bit could depend on how well the C library's expf rounds.
EW_KERNEL float ew_exact_exp(float x) { return (float)exp((double)x); }

/// On plain integers: their magnitude, negative, sign or square.
EW_KERNEL void ew_unary_integer(int32_t kind, int32_t type, const void* input, void* output, int32_t count) {
  for (int32_t i = 0; i < count; ++i) {
    const int64_t x = ew_load_wide(type, input, i);
    const int64_t factor = kind == EW_SQUARE ? x : kind == EW_NEGATE || x < 0 ? -1 : 1;
    ew_store_wide(type, output, i, kind == EW_SIGN ? (x > 0) - (x < 0) : ew_integer_function(EW_MUL, x, factor));
  }
}

#endif  // EDGEWISE_MICRO_KERNELS_FUNCTIONS_H_
