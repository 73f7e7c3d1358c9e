// Arm's NEON, on AArch64 and on 32-bit Arm. portable.h says what each of these does.
#pragma once

#include <arm_neon.h>

namespace edgewise::cpu_acc::EDGEWISE_ISA {
inline constexpr int kVectorBytes = 16;
}

#include "backends/cpu_acc/simd/vector.h"

namespace edgewise::cpu_acc::EDGEWISE_ISA {

// A tile needs a register for each sum, one for each row's inputs, and one for each vector of weights.
#if defined(__aarch64__)
inline constexpr int kVectorRegisters = 32;
inline constexpr int kPanelVectors = 4;
constexpr int tile_rows(int vectors, bool /*integer*/) { return vectors <= 3 ? 6 : vectors == 4 ? 5 : 4; }
#else
inline constexpr int kVectorRegisters = 16;
inline constexpr int kPanelVectors = 2;
constexpr int tile_rows(int vectors, bool /*integer*/) { return vectors <= 2 ? 4 : 3; }
#endif
inline constexpr bool kMultipliesByLane = true;
inline constexpr double kPairGroupsPerCycle = 0.5;

EDGEWISE_INLINE float32x4_t raw(F32 x) { return bits_as<float32x4_t>(x); }
EDGEWISE_INLINE int32x4_t raw(I32 x) { return bits_as<int32x4_t>(x); }

EDGEWISE_INLINE F32 at_least(F32 x, F32 bound) { return bits_as<F32>(vmaxq_f32(raw(x), raw(bound))); }
EDGEWISE_INLINE F32 at_most(F32 x, F32 bound) { return bits_as<F32>(vminq_f32(raw(x), raw(bound))); }
EDGEWISE_INLINE I32 truncate_to_int(F32 x) { return bits_as<I32>(vcvtq_s32_f32(raw(x))); }

#if defined(__aarch64__)
EDGEWISE_INLINE F32 sqrt(F32 x) { return vsqrtq_f32(x); }
EDGEWISE_INLINE F32 round(F32 x) { return vrndnq_f32(x); }
EDGEWISE_INLINE I32 round_to_int(F32 x) { return vcvtnq_s32_f32(x); }

#define EDGEWISE_LOADS_HALVES

EDGEWISE_INLINE F32 load_halves(const std::byte* source) { return vcvt_f32_f16(load<float16x4_t>(source)); }

template <int Lane>
EDGEWISE_INLINE F32 add_float_product(F32 sum, F32 a, F32 b) {
  return vfmaq_laneq_f32(sum, b, a, Lane);
}
#else
EDGEWISE_INLINE F32 sqrt(F32 x) {
  return F32{__builtin_sqrtf(x[0]), __builtin_sqrtf(x[1]), __builtin_sqrtf(x[2]), __builtin_sqrtf(x[3])};
}
EDGEWISE_INLINE F32 round(F32 x) {
  const F32 shifter = with_sign_of(x, splat<F32>(0x1p23F));  // Adding it pushes the fraction out.
  return abs(x) < 0x1p23F ? (x + shifter) - shifter : x;
}
EDGEWISE_INLINE I32 round_to_int(F32 x) { return truncate_to_int(round(x)); }

template <int Lane>
EDGEWISE_INLINE F32 add_float_product(F32 sum, F32 a, F32 b) {
  return bits_as<F32>(
      vmlaq_lane_f32(raw(sum), raw(b), Lane < 2 ? vget_low_f32(raw(a)) : vget_high_f32(raw(a)), Lane % 2));
}
#endif

template <typename V, typename T>
EDGEWISE_INLINE V load_widened(const T* source) {
  if constexpr (sizeof(T) == 2) {
    return bits_as<V>(vmovl_s16(load<int16x4_t>(source)));
  } else {
    const auto wide =
        std::is_signed_v<T> ? vmovl_s8(load<int8x8_t>(source)) : bits_as<int16x8_t>(vmovl_u8(load<uint8x8_t>(source)));
    return std::is_same_v<V, I16> ? bits_as<V>(wide) : bits_as<V>(vmovl_s16(vget_low_s16(wide)));
  }
}

EDGEWISE_INLINE I16 narrow(I32 a, I32 b) { return bits_as<I16>(vcombine_s16(vqmovn_s32(raw(a)), vqmovn_s32(raw(b)))); }
EDGEWISE_INLINE I8 narrow(I16 a, I16 b) {
  return bits_as<I8>(vcombine_s8(vqmovn_s16(bits_as<int16x8_t>(a)), vqmovn_s16(bits_as<int16x8_t>(b))));
}
EDGEWISE_INLINE I8 narrow(I32 a, I32 b, I32 c, I32 d) { return narrow(narrow(a, b), narrow(c, d)); }

/// multiply_q31 is one instruction, and conversions to and from floats are slow.
#define EDGEWISE_MULTIPLIES_SUMS

/// The products of the low or the high halves.
EDGEWISE_INLINE I32 multiply_halves(I16 a, I16 b, bool high) {
  const auto half = [high](I16 x) EDGEWISE_INLINED {
    return high ? vget_high_s16(bits_as<int16x8_t>(x)) : vget_low_s16(bits_as<int16x8_t>(x));
  };
  return bits_as<I32>(vmull_s16(half(a), half(b)));
}
EDGEWISE_INLINE I16 saturating_add(I16 a, I16 b) {
  return bits_as<I16>(vqaddq_s16(bits_as<int16x8_t>(a), bits_as<int16x8_t>(b)));
}

/// NEON multiplies half a vector at a time, so the first of each pair go in the low half, and the second in the high.
inline void separate_pairs(std::byte* panel, int64_t groups, int64_t vectors) {
  for (int64_t i = 0; i < groups * vectors; ++i, panel += kVectorBytes) {
    const I16 pairs = load<I16>(panel);
    store(panel, I16(__builtin_shufflevector(pairs, pairs, 0, 2, 4, 6, 1, 3, 5, 7)));
  }
}
inline constexpr auto kArrangePairs = separate_pairs;

template <int Lane, int Vectors>
EDGEWISE_INLINE void add_pair_products(I32 (&sums)[Vectors], I32 a, const I32 (&b)[Vectors]) {
  const auto inputs = bits_as<int16x8_t>(a);
  unroll<2 * Vectors>([&](auto i) EDGEWISE_INLINED {
    constexpr int kHalf = decltype(i)::value / Vectors;
    const auto weights = bits_as<int16x8_t>(b[i % Vectors]);
    const int32x4_t sum = raw(sums[i % Vectors]);
#if defined(__aarch64__)
    sums[i % Vectors] = kHalf == 0 ? vmlal_laneq_s16(sum, vget_low_s16(weights), inputs, 2 * Lane)
                                   : vmlal_high_laneq_s16(sum, weights, inputs, 2 * Lane + 1);
#else
    sums[i % Vectors] =
        bits_as<I32>(vmlal_lane_s16(sum, kHalf == 0 ? vget_low_s16(weights) : vget_high_s16(weights),
                                    Lane < 2 ? vget_low_s16(inputs) : vget_high_s16(inputs), Lane % 2 * 2 + kHalf));
#endif
  });
}

EDGEWISE_INLINE I32 multiply_q31(I32 a, I32 b) { return bits_as<I32>(vqrdmulhq_s32(raw(a), raw(b))); }

/// A table instruction reads a part of the table, and leaves a lane alone if its index lies beyond that part.
class ByteLookup {
 public:
#if defined(__aarch64__)
  EDGEWISE_INLINE explicit ByteLookup(const uint8_t* table)
      : first_(vld1q_u8_x4(table)),
        second_(vld1q_u8_x4(table + 64)),
        third_(vld1q_u8_x4(table + 128)),
        fourth_(vld1q_u8_x4(table + 192)) {}

  EDGEWISE_INLINE U8 operator()(U8 x) const {
    const U8 lower = vqtbx4q_u8(vqtbl4q_u8(first_, x), second_, x - 64);
    return vqtbx4q_u8(vqtbx4q_u8(lower, third_, x - 128), fourth_, x - 192);
  }

 private:
  uint8x16x4_t first_, second_, third_, fourth_;  // In an array, GCC would keep them in memory.
#else
  EDGEWISE_INLINE explicit ByteLookup(const uint8_t* table) { std::memcpy(parts_, table, sizeof parts_); }

  EDGEWISE_INLINE U8 operator()(U8 x) const {
    uint8x8_t low{};
    uint8x8_t high{};
    for (const uint8x8x4_t& part : parts_) {
      low = vtbx4_u8(low, part, vget_low_u8(bits_as<uint8x16_t>(x)));
      high = vtbx4_u8(high, part, vget_high_u8(bits_as<uint8x16_t>(x)));
      x -= 32;
    }
    return bits_as<U8>(vcombine_u8(low, high));
  }

 private:
  uint8x8x4_t parts_[8];
#endif
};

}  // namespace edgewise::cpu_acc::EDGEWISE_ISA
