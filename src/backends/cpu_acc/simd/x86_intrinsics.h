// The real intrinsics, or SIMDe's emulation of them for testing on a CPU that lacks them.
#pragma once

#if defined(EDGEWISE_EMULATED)
#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>
#else
#include <immintrin.h>
#endif

namespace edgewise::cpu_acc::EDGEWISE_ISA {

/// Without this, GCC copies each dot product's sum to another register and back.
template <typename V>
inline __attribute__((always_inline)) V in_register(V value) {
#if !defined(EDGEWISE_EMULATED)
  asm("" : "+v"(value));
#endif
  return value;
}

}  // namespace edgewise::cpu_acc::EDGEWISE_ISA
