// x86-64 with AVX-512 F, BW, DQ, VL and VNNI. portable.h says what each of these does.
#pragma once

#define EDGEWISE_HAS_BYTE_PRODUCTS

#include "backends/cpu_acc/simd/x86_intrinsics.h"

namespace edgewise::cpu_acc::EDGEWISE_ISA {
inline constexpr int kVectorBytes = 64;
}

#include "backends/cpu_acc/simd/vector.h"

namespace edgewise::cpu_acc::EDGEWISE_ISA {

inline constexpr int kVectorRegisters = 32;
inline constexpr int kPanelVectors = 4;
/// Narrow tiles are limited by the registers for the rows' addresses, and wide ones by the vector registers.
constexpr int tile_rows(int vectors, bool /*integer*/) { return vectors <= 3 ? 7 : vectors == 4 ? 6 : 5; }
inline constexpr bool kMultipliesByLane = false;
inline constexpr double kPairGroupsPerCycle = 2;
inline constexpr std::nullptr_t kArrangePairs = nullptr;
using ByteInput = uint8_t;

template <typename V>
EDGEWISE_INLINE __m512i raw(V value) {
  return bits_as<__m512i>(value);
}

EDGEWISE_INLINE F32 at_least(F32 x, F32 bound) {
  return bits_as<F32>(_mm512_max_ps(bits_as<__m512>(bound), bits_as<__m512>(x)));
}
EDGEWISE_INLINE F32 at_most(F32 x, F32 bound) {
  return bits_as<F32>(_mm512_min_ps(bits_as<__m512>(bound), bits_as<__m512>(x)));
}
EDGEWISE_INLINE F32 sqrt(F32 x) { return bits_as<F32>(_mm512_sqrt_ps(bits_as<__m512>(x))); }
EDGEWISE_INLINE F32 round(F32 x) {
  return bits_as<F32>(_mm512_roundscale_ps(bits_as<__m512>(x), _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC));
}
EDGEWISE_INLINE I32 truncate_to_int(F32 x) { return __builtin_convertvector(x, I32); }
#if defined(EDGEWISE_EMULATED)
EDGEWISE_INLINE I32 round_to_int(F32 x) { return truncate_to_int(round(x)); }
#else
EDGEWISE_INLINE I32 round_to_int(F32 x) { return bits_as<I32>(_mm512_cvtps_epi32(x)); }

template <typename V>
requires(sizeof(V) == kVectorBytes) EDGEWISE_INLINE void store_up_to(void* target, V value, int64_t count) {
  if (__builtin_expect(count >= kLanesOf<V>, 1)) return store(target, value);
  _mm512_mask_storeu_epi8(target, (uint64_t{1} << count * sizeof(LaneOf<V>)) - 1, raw(value));
}
#endif

#if !defined(EDGEWISE_EMULATED)
#define EDGEWISE_LOADS_HALVES

EDGEWISE_INLINE F32 load_halves(const std::byte* source) { return _mm512_cvtph_ps(load<__m256i>(source)); }
#endif

template <typename V, typename T>
EDGEWISE_INLINE V load_widened(const T* source) {
#if defined(EDGEWISE_EMULATED)  // SIMDe lacks most of these conversions.
  typedef T Narrow __attribute__((vector_size(kLanesOf<V> * sizeof(T))));
  return __builtin_convertvector(load<Narrow>(source), V);
#else
  constexpr bool kSigned = std::is_signed_v<T>;
  if constexpr (sizeof(T) == 2) {
    return bits_as<V>(_mm512_cvtepi16_epi32(load<__m256i>(source)));
  } else if constexpr (std::is_same_v<V, I16>) {
    return bits_as<V>(kSigned ? _mm512_cvtepi8_epi16(load<__m256i>(source))
                              : _mm512_cvtepu8_epi16(load<__m256i>(source)));
  } else {
    return bits_as<V>(kSigned ? _mm512_cvtepi8_epi32(load<__m128i>(source))
                              : _mm512_cvtepu8_epi32(load<__m128i>(source)));
  }
#endif
}

// Packing works within 128-bit quarters, so one permutation at the end restores the order.
EDGEWISE_INLINE I16 narrow(I32 a, I32 b) {
  const auto packed = bits_as<I32>(_mm512_packs_epi32(raw(a), raw(b)));
  return bits_as<I16>(__builtin_shufflevector(packed, packed, 0, 1, 4, 5, 8, 9, 12, 13, 2, 3, 6, 7, 10, 11, 14, 15));
}
EDGEWISE_INLINE I8 narrow(I32 a, I32 b, I32 c, I32 d) {
  const auto packed =
      bits_as<I32>(_mm512_packs_epi16(_mm512_packs_epi32(raw(a), raw(b)), _mm512_packs_epi32(raw(c), raw(d))));
  return bits_as<I8>(__builtin_shufflevector(packed, packed, 0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15));
}

template <int Lane>
EDGEWISE_INLINE F32 add_float_product(F32 sum, F32 a, F32 b) {
  return a * b + sum;
}

template <int Lane, int Vectors>
EDGEWISE_INLINE void add_pair_products(I32 (&sums)[Vectors], I32 a, const I32 (&b)[Vectors]) {
  unroll<Vectors>([&](int v) EDGEWISE_INLINED {
    sums[v] = in_register(bits_as<I32>(_mm512_dpwssd_epi32(raw(sums[v]), raw(a), raw(b[v]))));
  });
}

template <int Lane>
EDGEWISE_INLINE I32 add_byte_products(I32 sum, I32 a, I32 b) {
  return in_register(bits_as<I32>(_mm512_dpbusd_epi32(raw(sum), raw(a), raw(b))));
}
EDGEWISE_INLINE I32 add_lanewise_byte_products(I32 sum, I32 a, I32 b) { return add_byte_products<0>(sum, a, b); }

EDGEWISE_INLINE I32 multiply_q31(I32 a, I32 b) {
  using U64 = uint64_t __attribute__((vector_size(kVectorBytes)));
  const auto product = [](U64 x, U64 y)
                           EDGEWISE_INLINED { return bits_as<U64>(_mm512_mul_epi32(raw(x), raw(y))) + (1 << 30); };
  const U64 even = product(bits_as<U64>(a), bits_as<U64>(b));
  const U64 odd = product(bits_as<U64>(a) >> 32, bits_as<U64>(b) >> 32);
  return bits_as<I32>((even >> 31 & 0xffff'ffff) | (odd >> 31 << 32));
}

#define EDGEWISE_ESTIMATES_RESCALING

EDGEWISE_INLINE F32 furthest_from_whole(F32 furthest, F32 x) {
#if defined(EDGEWISE_EMULATED)
  return at_least(furthest, abs(x - round(x)));
#else
  constexpr int kLargerMagnitude = 0b10'11;
  return _mm512_range_ps(furthest, _mm512_reduce_ps(x, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC),
                         kLargerMagnitude);
#endif
}
EDGEWISE_INLINE bool any_above(F32 x, float bound) {
  return _mm512_cmp_ps_mask(bits_as<__m512>(x), _mm512_set1_ps(bound), _CMP_GT_OQ) != 0;
}

/// Finds each entry within a pair of them, since the permutation of single bytes came only after VNNI.
class ByteLookup {
 public:
  EDGEWISE_INLINE explicit ByteLookup(const uint8_t* table) {
    unroll<4>([&](int i) EDGEWISE_INLINED { quarters_[i] = load<U16>(table + i * kVectorBytes); });
  }

  EDGEWISE_INLINE U8 operator()(U8 bytes) const {
    const auto x = bits_as<U16>(bytes);
    const U16 even = pairs(x >> 1, x << 8);
    const U16 odd = pairs(x >> 9, x);
    return bits_as<U8>((((x & 1) != 0 ? even >> 8 : even) & 0xff) | (((x & 0x100) != 0 ? odd : odd << 8) & 0xff00));
  }

 private:
  /// By the low six bits of `index`, in the half of the table that the sign of `half` names.
  EDGEWISE_INLINE U16 pairs(U16 index, U16 half) const {
    const auto among = [&](int first) EDGEWISE_INLINED {
      return bits_as<U16>(_mm512_permutex2var_epi16(raw(quarters_[first]), raw(index), raw(quarters_[first + 1])));
    };
    const U16 low = among(0), high = among(2);
    return bits_as<I16>(half) < 0 ? high : low;
  }

  U16 quarters_[4];
};

}  // namespace edgewise::cpu_acc::EDGEWISE_ISA
