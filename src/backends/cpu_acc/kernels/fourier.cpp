// Radix-2 butterflies, with one signal in each lane, so that nothing is shuffled.
//
//     value 0: real parts | imaginary parts    value 1: real parts | imaginary parts    ...

#include "backends/cpu_acc/simd/simd.h"

namespace edgewise::cpu_acc::EDGEWISE_ISA {
namespace {

constexpr int64_t kValue = 2 * kLanes;

struct Product {
  F32 real;
  F32 imaginary;

  EDGEWISE_INLINE Product(const float* value, const float* factor)
      : real(load<F32>(value) * factor[0] - load<F32>(value + kLanes) * factor[1]),
        imaginary(load<F32>(value) * factor[1] + load<F32>(value + kLanes) * factor[0]) {}
};

void modulate(const float* values, int64_t length, const float* factors, const int32_t* places, float* out) {
  for (int64_t i = 0; i < length; ++i) {
    const auto [real, imaginary] = Product(values + i * kValue, factors + 2 * i);
    store(out + places[i] * kValue, real);
    store(out + places[i] * kValue + kLanes, imaginary);
  }
}

void butterflies(float* values, int64_t length, const float* twiddles) {
  for (int64_t half = 1; half < length; half *= 2) {
    const int64_t twiddle_step = length / half;
    for (int64_t group = 0; group < length; group += 2 * half) {
      for (int64_t i = 0; i < half; ++i) {
        float* a = values + (group + i) * kValue;
        float* b = a + half * kValue;
        const auto [real, imaginary] = Product(b, twiddles + i * twiddle_step);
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

void add_fourier(KernelTable& table) {
  table.butterflies = butterflies;
  table.modulate = modulate;
}

}  // namespace edgewise::cpu_acc::EDGEWISE_ISA
