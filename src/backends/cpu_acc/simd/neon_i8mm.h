// NEON with the 8-bit matrix product, as on Cortex-A510 and A710.
#pragma once

#define EDGEWISE_HAS_BYTE_MATRICES

#include "backends/cpu_acc/simd/neon_dot.h"

namespace edgewise::cpu_acc::EDGEWISE_ISA {

/// `a` and `b` each hold two rows of eight. Lane 2i + j gains the product of row i of `a` and row j of `b`.
EDGEWISE_INLINE I32 add_byte_matrices(I32 sum, I32 a, I32 b) {
  return vmmlaq_s32(sum, bits_as<int8x16_t>(a), bits_as<int8x16_t>(b));
}

}  // namespace edgewise::cpu_acc::EDGEWISE_ISA
