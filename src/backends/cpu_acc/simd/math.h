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

/// log(1 + e^x). With s = e / (2 + e), log(1 + e) is twice the inverse hyperbolic tangent of s.
EDGEWISE_INLINE F32 softplus(F32 x) {
  const F32 e = exp_of_negative(-abs(x));
  const F32 s = e / (e + 2);
  return at_least(x, F32{}) +
         s * polynomial(s * s, 2, 2.0F / 3, 2.0F / 5, 2.0F / 7, 2.0F / 9, 2.0F / 11, 2.0F / 13, 2.0F / 15);
}

EDGEWISE_INLINE F32 floor(F32 x) {
  const F32 nearest = round(x);
  return nearest > x ? nearest - 1 : nearest;
}

/// Up to this, `sine` takes whole turns off an angle without loss.
inline constexpr float kLargestAngle = 0x1p14F;

/// sin(x), or cos(x) if `Cosine`.
template <bool Cosine>
EDGEWISE_INLINE F32 sine(F32 x) {
  constexpr float kShifter = 0x1.8p23F;
  const F32 shifted = (Cosine ? x * 0.318309886F + 0.5F : x * 0.318309886F) + kShifter;
  const F32 half_turns = Cosine ? (shifted - kShifter) - 0.5F : shifted - kShifter;
  // Pi in parts so short that all products but the last are exact, even without fused multiply-adds.
  const F32 r =
      x - half_turns * 0x1.92p1F - half_turns * 0x1.fbp-11F - half_turns * 0x1.51p-21F - half_turns * 0x1.0b4612p-33F;
  const F32 value = r * polynomial(r * r, 1, -1.0F / 6, 1.0F / 120, -1.0F / 5040, 1.0F / 362'880, -1.0F / 39'916'800,
                                   1 / 6'227'020'800.0F);
  return bits_as<F32>(bits_as<U32>(value) ^ (bits_as<U32>(shifted) << 31));
}

/// The series is taken around whichever of 0, pi / 4 and pi / 2 is nearest.
EDGEWISE_INLINE F32 atan(F32 x) {
  const F32 t = abs(x);
  const I32 steep = t > 2.41421356F;
  const I32 flat = t < 0.41421356F;
  const F32 one = splat<F32>(1);
  const F32 z = (flat ? t : (steep ? -one : t - 1)) / (flat ? one : (steep ? t : t + 1));
  const F32 base = flat ? F32{} : (steep ? splat<F32>(1.57079633F) : splat<F32>(0.78539816F));
  return with_sign_of(x, base + z * polynomial(z * z, 1, -1.0F / 3, 1.0F / 5, -1.0F / 7, 1.0F / 9, -1.0F / 11,
                                               1.0F / 13, -1.0F / 15, 1.0F / 17));
}

}  // namespace edgewise::cpu_acc::EDGEWISE_ISA
