// x86-64 with AVX2 and FMA. portable.h says what each of these does.
#pragma once

#include "backends/cpu_acc/simd/x86_intrinsics.h"

namespace edgewise::cpu_acc::EDGEWISE_ISA {
inline constexpr int kVectorBytes = 32;
}

#include "backends/cpu_acc/simd/vector.h"

namespace edgewise::cpu_acc::EDGEWISE_ISA {

inline constexpr int kVectorRegisters = 16;
inline constexpr int kPanelVectors = 2;
/// Of 16 registers, one holds the broadcast input, and an integer product needs another on its way to the sum.
constexpr int tile_rows(int vectors, bool integer) { return vectors <= 2 ? 6 : integer ? 3 : 4; }

inline constexpr bool kMultipliesByLane = false;
inline constexpr std::nullptr_t kArrangePairs = nullptr;

template <typename V>
EDGEWISE_INLINE __m256i raw(V value) {
  return bits_as<__m256i>(value);
}

EDGEWISE_INLINE F32 at_least(F32 x, F32 bound) { return _mm256_max_ps(bound, x); }
EDGEWISE_INLINE F32 at_most(F32 x, F32 bound) { return _mm256_min_ps(bound, x); }
EDGEWISE_INLINE F32 sqrt(F32 x) { return _mm256_sqrt_ps(x); }
EDGEWISE_INLINE F32 round(F32 x) { return _mm256_round_ps(x, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC); }
EDGEWISE_INLINE I32 truncate_to_int(F32 x) { return bits_as<I32>(_mm256_cvttps_epi32(x)); }
EDGEWISE_INLINE I32 round_to_int(F32 x) { return bits_as<I32>(_mm256_cvtps_epi32(x)); }

template <typename V, typename T>
EDGEWISE_INLINE V load_widened(const T* source) {
  constexpr bool kSigned = std::is_signed_v<T>;
  if constexpr (sizeof(T) == 2) {
    return bits_as<V>(_mm256_cvtepi16_epi32(load<__m128i>(source)));
  } else if constexpr (std::is_same_v<V, I16>) {
    const auto bytes = load<__m128i>(source);
    return bits_as<V>(kSigned ? _mm256_cvtepi8_epi16(bytes) : _mm256_cvtepu8_epi16(bytes));
  } else {
    const __m128i bytes = _mm_loadl_epi64(reinterpret_cast<const __m128i*>(source));
    return bits_as<V>(kSigned ? _mm256_cvtepi8_epi32(bytes) : _mm256_cvtepu8_epi32(bytes));
  }
}

#define EDGEWISE_LOADS_HALVES

EDGEWISE_INLINE F32 load_halves(const std::byte* source) { return _mm256_cvtph_ps(load<__m128i>(source)); }

// Packing works within 128-bit halves, so one permutation at the end restores the order.
EDGEWISE_INLINE I16 narrow(I32 a, I32 b) {
  return bits_as<I16>(_mm256_permute4x64_epi64(_mm256_packs_epi32(raw(a), raw(b)), 0b11'01'10'00));
}
EDGEWISE_INLINE I8 narrow(I32 a, I32 b, I32 c, I32 d) {
  const __m256i bytes = _mm256_packs_epi16(_mm256_packs_epi32(raw(a), raw(b)), _mm256_packs_epi32(raw(c), raw(d)));
  return bits_as<I8>(_mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7)));
}

template <int Lane>
EDGEWISE_INLINE F32 add_float_product(F32 sum, F32 a, F32 b) {
  return a * b + sum;
}

#if !defined(EDGEWISE_HAS_BYTE_PRODUCTS)
inline constexpr double kPairGroupsPerCycle = 1.6;

// As intrinsics, compilers gather many products before adding any, and spill a tile that fills the registers. Two
// products and then two sums keep the sums off the multipliers' ports: 6% faster on Zen 3 than taking turns.
template <int Lane, int Vectors>
EDGEWISE_INLINE void add_pair_products(I32 (&sums)[Vectors], I32 a, const I32 (&b)[Vectors]) {
  I32 products;
  if constexpr (Vectors % 2 == 1) {
    asm("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0"
        : "+x"(sums[Vectors - 1]), "=&x"(products)
        : "x"(a), "x"(b[Vectors - 1]));
  }
  if constexpr (Vectors >= 2) {
    asm("vpmaddwd %4, %3, %2\n\tvpmaddwd %5, %3, %3\n\tvpaddd %2, %0, %0\n\tvpaddd %3, %1, %1"
        : "+x"(sums[0]), "+x"(sums[1]), "=&x"(products), "+&x"(a)
        : "x"(b[0]), "x"(b[1]));
  }
}

#define EDGEWISE_HAS_CODE_PRODUCTS

EDGEWISE_INLINE I16 add_code_products(I16 sums, I32 codes, I32 inputs) {
  return in_register(sums + bits_as<I16>(_mm256_maddubs_epi16(raw(codes), raw(inputs))));
}
EDGEWISE_INLINE I32 add_halves(I16 x) { return bits_as<I32>(_mm256_madd_epi16(raw(x), _mm256_set1_epi16(1))); }

#define EDGEWISE_HAS_SMALL_BYTE_PRODUCTS

/// Read from memory, since a tile leaves no register for them.
inline constexpr I16 kOnes = {1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1};

template <int Vectors>
EDGEWISE_INLINE void add_small_byte_products(I32 (&sums)[Vectors], I32 a, const I32 (&b)[Vectors]) {
  I32 products;
  if constexpr (Vectors % 2 == 1) {
    asm("vpmaddubsw %3, %2, %1\n\tvpmaddwd %4, %1, %1\n\tvpaddd %1, %0, %0"
        : "+x"(sums[Vectors - 1]), "=&x"(products)
        : "x"(a), "x"(b[Vectors - 1]), "m"(kOnes));
  }
  if constexpr (Vectors >= 2) {
    asm("vpmaddubsw %4, %3, %2\n\tvpmaddubsw %5, %3, %3\n\tvpmaddwd %6, %2, %2\n\tvpmaddwd %6, %3, %3\n\t"
        "vpaddd %2, %0, %0\n\tvpaddd %3, %1, %1"
        : "+x"(sums[0]), "+x"(sums[1]), "=&x"(products), "+&x"(a)
        : "x"(b[0]), "x"(b[1]), "m"(kOnes));
  }
}
#endif

EDGEWISE_INLINE I32 multiply_q31(I32 a, I32 b) {
  const __m256i half = _mm256_set1_epi64x(1 << 30);
  const __m256i even = _mm256_add_epi64(_mm256_mul_epi32(raw(a), raw(b)), half);
  const __m256i odd =
      _mm256_add_epi64(_mm256_mul_epi32(_mm256_srli_epi64(raw(a), 32), _mm256_srli_epi64(raw(b), 32)), half);
  return bits_as<I32>(_mm256_blend_epi32(_mm256_srli_epi64(even, 31), _mm256_add_epi64(odd, odd), 0b1010'1010));
}

#define EDGEWISE_ESTIMATES_RESCALING

EDGEWISE_INLINE F32 furthest_from_whole(F32 furthest, F32 x) { return at_least(furthest, abs(x - round(x))); }
EDGEWISE_INLINE bool any_above(F32 x, float bound) { return _mm256_movemask_ps(bits_as<F32>(x > bound)) != 0; }

/// A byte shuffle reads 16 entries, and gives zero for a negative index. So with the index lowered by 16 at each step,
/// steps up to the right row contribute and later ones do not; rows are stored as differences, so the rest cancels.
class ByteLookup {
 public:
  EDGEWISE_INLINE explicit ByteLookup(const uint8_t* table) {
    const auto row = [&](int i) { return _mm256_broadcastsi128_si256(load<__m128i>(table + 16 * i)); };
    unroll<16>([&](auto i) EDGEWISE_INLINED { rows_[i] = i % 8 == 0 ? row(i) : row(i) ^ row(i - 1); });
  }

  EDGEWISE_INLINE U8 operator()(U8 x) const {
    U8 index = x & 0x7f;
    __m256i low{};
    __m256i high{};
    unroll<8>([&](auto i) EDGEWISE_INLINED {
      low ^= _mm256_shuffle_epi8(rows_[i], raw(index));
      high ^= _mm256_shuffle_epi8(rows_[i + 8], raw(index));
      index -= 16;
      asm("" : "+x"(index), "+x"(low), "+x"(high));  // Keeps the steps in order, and so in registers.
    });
    return bits_as<U8>(_mm256_blendv_epi8(low, high, raw(x)));
  }

 private:
  __m256i rows_[16];
};

EDGEWISE_INLINE void transpose(F32 (&v)[kLanes]) {
  F32 pairs[kLanes];
  F32 quads[kLanes];
  unroll<4>([&](auto i) EDGEWISE_INLINED {
    pairs[2 * i] = _mm256_unpacklo_ps(v[2 * i], v[2 * i + 1]);
    pairs[2 * i + 1] = _mm256_unpackhi_ps(v[2 * i], v[2 * i + 1]);
  });
  unroll<4>([&](auto i) EDGEWISE_INLINED {
    constexpr int kFirst = i / 2 * 4 + i % 2;
    quads[2 * i] = _mm256_shuffle_ps(pairs[kFirst], pairs[kFirst + 2], 0b01'00'01'00);
    quads[2 * i + 1] = _mm256_shuffle_ps(pairs[kFirst], pairs[kFirst + 2], 0b11'10'11'10);
  });
  unroll<4>([&](auto i) EDGEWISE_INLINED {
    v[i] = _mm256_permute2f128_ps(quads[i], quads[i + 4], 0x20);
    v[i + 4] = _mm256_permute2f128_ps(quads[i], quads[i + 4], 0x31);
  });
}

}  // namespace edgewise::cpu_acc::EDGEWISE_ISA
