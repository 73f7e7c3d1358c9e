// AVX2 with the AVX-VNNI dot products, as on Alder Lake and Zen 5. portable.h says what each of these does.
#pragma once

#define EDGEWISE_HAS_BYTE_PRODUCTS
#define EDGEWISE_INHERITS_FLOATS

#include "backends/cpu_acc/simd/avx2.h"

namespace edgewise::cpu_acc::EDGEWISE_ISA {

using ByteInput = uint8_t;
inline constexpr double kPairGroupsPerCycle = 2;

// SIMDe has these instructions only under the names of their AVX-512 twins.
#if defined(EDGEWISE_EMULATED)
#define EDGEWISE_VNNI(name) simde_mm256_##name##_epi32
#else
#define EDGEWISE_VNNI(name) _mm256_##name##_avx_epi32
#endif

template <int Lane, int Vectors>
EDGEWISE_INLINE void add_pair_products(I32 (&sums)[Vectors], I32 a, const I32 (&b)[Vectors]) {
  unroll<Vectors>([&](int v) EDGEWISE_INLINED {
    sums[v] = in_register(bits_as<I32>(EDGEWISE_VNNI(dpwssd)(raw(sums[v]), raw(a), raw(b[v]))));
  });
}

template <int Lane>
EDGEWISE_INLINE I32 add_byte_products(I32 sum, I32 a, I32 b) {
  return in_register(bits_as<I32>(EDGEWISE_VNNI(dpbusd)(raw(sum), raw(a), raw(b))));
}
EDGEWISE_INLINE I32 add_lanewise_byte_products(I32 sum, I32 a, I32 b) { return add_byte_products<0>(sum, a, b); }

}  // namespace edgewise::cpu_acc::EDGEWISE_ISA
