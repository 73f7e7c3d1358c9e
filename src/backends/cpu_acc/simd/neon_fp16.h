// NEON with float16 arithmetic, as on Cortex-A55 and A76.
#pragma once

#define EDGEWISE_HAS_HALF_PRODUCTS
#define EDGEWISE_INHERITS_FLOATS
#define EDGEWISE_INHERITS_PAIRS

#include "backends/cpu_acc/simd/neon.h"

namespace edgewise::cpu_acc::EDGEWISE_ISA {

/// Each 32-bit lane of the three holds two float16 values, which are multiplied and added apart.
EDGEWISE_INLINE F32 add_half_products(F32 sums, F32 a, F32 b) {
  return bits_as<F32>(vfmaq_f16(bits_as<float16x8_t>(sums), bits_as<float16x8_t>(a), bits_as<float16x8_t>(b)));
}

EDGEWISE_INLINE F32 clamp_halves(F32 x, float min, float max) {
  const float16x8_t raised = vmaxq_f16(bits_as<float16x8_t>(x), vdupq_n_f16(static_cast<float16_t>(min)));
  return bits_as<F32>(vminq_f16(raised, vdupq_n_f16(static_cast<float16_t>(max))));
}

/// Two vectors of floats as one of float16 values.
EDGEWISE_INLINE I8 to_halves(F32 low, F32 high) { return bits_as<I8>(vcvt_high_f16_f32(vcvt_f16_f32(low), high)); }

/// The sum of each lane's two float16 values.
EDGEWISE_INLINE F32 total_of_halves(F32 sums) {
  const auto halves = bits_as<float16x8_t>(sums);
  return vpaddq_f32(vcvt_f32_f16(vget_low_f16(halves)), vcvt_high_f32_f16(halves));
}

}  // namespace edgewise::cpu_acc::EDGEWISE_ISA
