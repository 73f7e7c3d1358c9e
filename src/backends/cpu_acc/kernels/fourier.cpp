// Radix-2 butterflies, with one signal in each lane, so that nothing is shuffled.
//
//     value 0: real parts | imaginary parts    value 1: real parts | imaginary parts    ...

#include "backends/cpu_acc/simd/simd.h"

namespace edgewise::cpu_acc::EDGEWISE_ISA {
namespace {

void butterflies(float* values, int64_t length, const float* twiddles) {
  constexpr int64_t kValue = 2 * kLanes;
  for (int64_t half = 1; half < length; half *= 2) {
    const int64_t twiddle_step = length / half;
    for (int64_t group = 0; group < length; group += 2 * half) {
      for (int64_t i = 0; i < half; ++i) {
        float* a = values + (group + i) * kValue;
        float* b = a + half * kValue;
        const float cosine = twiddles[i * twiddle_step], sine = twiddles[i * twiddle_step + 1];
        const F32 real = load<F32>(b) * cosine - load<F32>(b + kLanes) * sine;
        const F32 imaginary = load<F32>(b) * sine + load<F32>(b + kLanes) * cosine;
        const F32 a_real = load<F32>(a), a_imaginary = load<F32>(a + kLanes);
        store(a, a_real + real);
        store(a + kLanes, a_imaginary + imaginary);
        store(b, a_real - real);
        store(b + kLanes, a_imaginary - imaginary);
      }
    }
  }
}

}  // namespace

void add_fourier(KernelTable& table) { table.butterflies = butterflies; }

}  // namespace edgewise::cpu_acc::EDGEWISE_ISA
