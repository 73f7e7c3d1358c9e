// On x86 the processor itself says what it has. On Arm only the system can, and each has its own `arm_features`.
#include "base/os/cpu_features.h"

#if defined(__x86_64__)
#include <cpuid.h>
#endif

namespace edgewise {

#if defined(__x86_64__)
namespace {

struct Leaf {
  explicit Leaf(unsigned leaf, unsigned part = 0) { __get_cpuid_count(leaf, part, &eax, &ebx, &ecx, &edx); }
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
};

bool has_all(unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; }

/// The registers that the system saves when it switches threads.
unsigned saved_registers() {
  unsigned low = 0, high = 0;
  if (has_all(Leaf(1).ecx, bit_OSXSAVE)) asm volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
  return low;
}

}  // namespace

CpuFeatures cpu_features() {
  constexpr unsigned kYmm = 0x06, kZmm = 0xe6;
  const unsigned saved = saved_registers();
  const Leaf extended(7);
  CpuFeatures cpu;
  cpu.avx2 =
      has_all(saved, kYmm) && has_all(Leaf(1).ecx, bit_AVX | bit_FMA | bit_F16C) && has_all(extended.ebx, bit_AVX2);
  cpu.avx512_vnni = cpu.avx2 && has_all(saved, kZmm) && has_all(extended.ecx, bit_AVX512VNNI) &&
                    has_all(extended.ebx, bit_AVX512F | bit_AVX512BW | bit_AVX512DQ | bit_AVX512VL);
  cpu.avx_vnni = cpu.avx2 && extended.eax >= 1 && has_all(Leaf(7, 1).eax, bit_AVXVNNI);
  return cpu;
}
#elif defined(__aarch64__) || defined(__arm__)
CpuFeatures cpu_features() { return arm_features(); }
#else
CpuFeatures cpu_features() { return {}; }
#endif

}  // namespace edgewise
