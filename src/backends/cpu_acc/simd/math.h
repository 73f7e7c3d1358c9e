// Functions of floats, good to a few units in the last place. They pass NaN through.
#pragma once

#include "backends/cpu_acc/simd/simd.h"

namespace edgewise::cpu_acc::EDGEWISE_ISA {

inline constexpr float kInfinity = __builtin_inff();

EDGEWISE_INLINE F32 clamp(F32 x, float min, float max) {
  return at_most(at_least(x, splat<F32>(min)), splat<F32>(max));
}
/// Unlike at_least and at_most, these give NaN if either operand is.
EDGEWISE_INLINE F32 maximum(F32 a, F32 b) { return bits_as<F32>(bits_as<I32>(at_least(a, b)) | (b != b)); }
EDGEWISE_INLINE F32 minimum(F32 a, F32 b) { return bits_as<F32>(bits_as<I32>(at_most(a, b)) | (b != b)); }

/// Coefficients from the constant term up.
template <typename... Rest>
EDGEWISE_INLINE F32 polynomial(F32 x, float first, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return splat<F32>(first);
  } else {
    return polynomial(x, rest...) * x + first;
  }
}

/// e^x = 2^n * (1 + fraction)
struct ExpParts {
  U32 n;  ///< Shifted into a float's exponent field.
  F32 fraction;

  EDGEWISE_INLINE explicit ExpParts(F32 x) {
    constexpr float kShifter = 0x1.8p23F;  // Adding it leaves a rounded integer in the low bits.
    const F32 shifted = x * 1.44269504F + kShifter;
    const F32 whole = shifted - kShifter;
    const F32 r = (x - whole * 0.693359375F) + whole * 2.12194440e-4F;  // ln 2 in two parts, the first exact.
    n = bits_as<U32>(shifted) << 23;
    fraction = r * polynomial(r, 1, 1.0F / 2, 1.0F / 6, 1.0F / 24, 1.0F / 120, 1.0F / 720);
  }
  EDGEWISE_INLINE F32 power() const { return bits_as<F32>(n + bits_as<U32>(splat<F32>(1))); }
};

/// For x <= 0. Results too small to be normal become zero, since subnormals slow down whatever reads them.
EDGEWISE_INLINE F32 exp_of_negative(F32 x) {
  const ExpParts parts(x);
  return x < -87.0F ? F32{} : parts.power() * parts.fraction + parts.power();
}

EDGEWISE_INLINE F32 exp(F32 x) {
  ExpParts parts(at_most(x, splat<F32>(89)));
  const U32 excess = bits_as<U32>(x > 0) & (1U << 23);  // 2^128 is no float, so apply one doubling apart.
  parts.n -= excess;
  const F32 result =
      (parts.power() * parts.fraction + parts.power()) * bits_as<F32>(bits_as<U32>(splat<F32>(1)) + excess);
  return x < -87.0F ? F32{} : result;
}

/// e^x - 1 for x <= 0, accurate near zero too.
EDGEWISE_INLINE F32 expm1_of_negative(F32 x) {
  const ExpParts parts(at_least(x, splat<F32>(-20)));
  return parts.power() * parts.fraction + (parts.power() - 1);
}

EDGEWISE_INLINE F32 sigmoid(F32 x) {
  const F32 e = exp_of_negative(-abs(x));
  return (x > 0 ? splat<F32>(1) : e) / (e + 1);
}

EDGEWISE_INLINE F32 tanh(F32 x) {
  const F32 e = expm1_of_negative(-2 * abs(x));
  return with_sign_of(x, abs(e / (e + 2)));
}

/// 1 - erf(|x|), within 1.5e-7: Abramowitz and Stegun, formula 7.1.26.
EDGEWISE_INLINE F32 erfc_of_magnitude(F32 x) {
  const F32 t = 1 / (abs(x) * 0.3275911F + 1);
  return t * polynomial(t, 0.254829592F, -0.284496736F, 1.421413741F, -1.453152027F, 1.061405429F) *
         exp_of_negative(-(x * x));
}

EDGEWISE_INLINE F32 erf(F32 x) {
  const F32 series = x * 1.12837917F * polynomial(x * x, 1, -1.0F / 3, 1.0F / 10, -1.0F / 42, 1.0F / 216, -1.0F / 1320);
  return abs(x) < 0.5F ? series : with_sign_of(x, 1 - erfc_of_magnitude(x));
}

EDGEWISE_INLINE F32 log(F32 x) {
  const I32 subnormal = x < 0x1p-126F;
  const U32 bits = bits_as<U32>(subnormal ? x * 0x1p23F : x);
  // x = 2^exponent * m, with m between the square roots of a half and of two.
  const U32 exponent = (bits - bits_as<U32>(splat<F32>(0.70710678F))) & 0xff80'0000;
  const F32 m = bits_as<F32>(bits - exponent);
  const F32 s = (m - 1) / (m + 1);
  const F32 result = to_float((bits_as<I32>(exponent) >> 23) - (subnormal & 23)) * 0.69314718F +
                     s * polynomial(s * s, 2, 2.0F / 3, 2.0F / 5, 2.0F / 7, 2.0F / 9);
  const F32 special = x == 0 ? splat<F32>(-kInfinity) : (x < 0 ? splat<F32>(__builtin_nanf("")) : x);
  return ((x > 0) & (x < kInfinity)) ? result : special;
}

}  // namespace edgewise::cpu_acc::EDGEWISE_ISA
