// NEON with the 8-bit dot product, as on Cortex-A55 and A76. portable.h says what each of these does.
#pragma once

#define EDGEWISE_HAS_BYTE_PRODUCTS
#define EDGEWISE_INHERITS_FLOATS
#define EDGEWISE_INHERITS_PAIRS

#include "backends/cpu_acc/simd/neon.h"

namespace edgewise::cpu_acc::EDGEWISE_ISA {

using ByteInput = int8_t;

template <int Lane>
EDGEWISE_INLINE I32 add_byte_products(I32 sum, I32 a, I32 b) {
  return vdotq_laneq_s32(sum, bits_as<int8x16_t>(b), bits_as<int8x16_t>(a), Lane);
}
EDGEWISE_INLINE I32 add_lanewise_byte_products(I32 sum, I32 a, I32 b) {
  return vdotq_s32(sum, bits_as<int8x16_t>(a), bits_as<int8x16_t>(b));
}

}  // namespace edgewise::cpu_acc::EDGEWISE_ISA
