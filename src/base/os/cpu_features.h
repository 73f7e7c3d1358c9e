#pragma once

#include <cstdint>

namespace edgewise {

/// The instruction sets that both the CPU and the operating system support.
struct CpuFeatures {
  bool avx2 = false;  ///< With FMA and F16C.
  bool avx_vnni = false;
  bool avx512_vnni = false;  ///< With the BW, DQ and VL subsets.
  bool neon = false;
  bool dot_product = false;
  bool i8mm = false;
  bool fp16 = false;  ///< Arithmetic, not only conversion.
};

CpuFeatures cpu_features();
/// Its share that only the system knows. Only systems that run on Arm define this.
CpuFeatures arm_features();
/// Of one core. Not positive where the system does not say.
int64_t second_level_cache_bytes();

}  // namespace edgewise
