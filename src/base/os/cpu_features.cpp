#include "base/os/cpu_features.h"

#include <unistd.h>

#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__aarch64__) || defined(__arm__)
#include <asm/hwcap.h>
#include <sys/auxv.h>
#endif

namespace edgewise {

CpuFeatures cpu_features() {
  CpuFeatures cpu;
#if defined(__x86_64__)
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;  // Clang 14's __builtin_cpu_supports knows neither F16C nor AVX-VNNI.
  const bool f16c = __get_cpuid(1, &eax, &ebx, &ecx, &edx) != 0 && (ecx & bit_F16C) != 0;
  cpu.avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && f16c;
  cpu.avx512_vnni = cpu.avx2 && __builtin_cpu_supports("avx512vnni") && __builtin_cpu_supports("avx512bw") &&
                    __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
  cpu.avx_vnni = cpu.avx2 && __get_cpuid_count(7, 1, &eax, &ebx, &ecx, &edx) != 0 && (eax & bit_AVXVNNI) != 0;
#elif defined(__aarch64__)
  cpu.neon = true;
  cpu.dot_product = (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0;
  cpu.fp16 = (getauxval(AT_HWCAP) & HWCAP_ASIMDHP) != 0;
  cpu.i8mm = cpu.dot_product && (getauxval(AT_HWCAP2) & HWCAP2_I8MM) != 0;
#elif defined(__arm__)
  cpu.neon = (getauxval(AT_HWCAP) & HWCAP_NEON) != 0;
#endif
  return cpu;
}

int64_t second_level_cache_bytes() {
#if defined(_SC_LEVEL2_CACHE_SIZE)
  static const int64_t bytes = sysconf(_SC_LEVEL2_CACHE_SIZE);
  return bytes;
#else
  return 0;
#endif
}

}  // namespace edgewise
