// Any CPU that the compiler knows, on 16-byte vectors. Also the list of what a set's header provides.
//
// A set with an 8-bit dot product also defines EDGEWISE_HAS_BYTE_PRODUCTS, the type `ByteInput`, and
// `add_byte_products<Lane>(sum, a, b)`, which adds to each lane the four products of its bytes, and
// `add_lanewise_byte_products`, which takes each lane's own group of `a`. One whose product is right only for small
// weights defines EDGEWISE_HAS_SMALL_BYTE_PRODUCTS and `add_small_byte_products`. One with a quicker way than
// kernels/block_product.cpp's own defines EDGEWISE_HAS_CODE_PRODUCTS, `add_code_products` and `add_halves`.
//
// A set whose `multiply_q31` takes many instructions defines EDGEWISE_ESTIMATES_RESCALING, `any_above(x, bound)`, and
// `furthest_from_whole(furthest, x)`: the larger of `furthest` and x's distance from a whole number, unless x is NaN.
// One where it takes a single instruction defines EDGEWISE_MULTIPLIES_SUMS, `multiply_halves` and `saturating_add`.
#pragma once

namespace edgewise::cpu_acc::EDGEWISE_ISA {
inline constexpr int kVectorBytes = 16;
}

#include "backends/cpu_acc/simd/vector.h"

namespace edgewise::cpu_acc::EDGEWISE_ISA {

inline constexpr int kVectorRegisters = 16;
/// How many vectors wide a panel of weights is. A matrix's last panel may be narrower, or one wider.
inline constexpr int kPanelVectors = 2;
/// The most rows that a GEMM tile of this many vectors can keep in registers.
constexpr int tile_rows(int vectors, bool /*integer*/) { return vectors <= 2 ? 4 : 3; }

/// Whether a product can take one lane of a register. If not, `a` below is broadcast, and `Lane` is 0.
inline constexpr bool kMultipliesByLane = false;
inline constexpr double kPairGroupsPerCycle = 2;
/// Reorders packed 16-bit weights, if `add_pair_products` wants them otherwise than pair after pair.
inline constexpr std::nullptr_t kArrangePairs = nullptr;

/// Every lane from `lane(i)`.
template <typename V, typename Lane>
EDGEWISE_INLINE V generate(Lane lane) {
  V result{};
  unroll<kLanesOf<V>>([&](int i) EDGEWISE_INLINED { result[i] = static_cast<LaneOf<V>>(lane(i)); });
  return result;
}

/// A NaN in `x` stays.
EDGEWISE_INLINE F32 at_least(F32 x, F32 bound) { return bound > x ? bound : x; }
EDGEWISE_INLINE F32 at_most(F32 x, F32 bound) { return bound < x ? bound : x; }

EDGEWISE_INLINE F32 sqrt(F32 x) {
  return generate<F32>([&](int i) { return __builtin_sqrtf(x[i]); });
}

/// Ties go to even.
EDGEWISE_INLINE F32 round(F32 x) {
  const F32 shifter = with_sign_of(x, splat<F32>(0x1p23F));  // Adding it pushes the fraction out.
  return abs(x) < 0x1p23F ? (x + shifter) - shifter : x;
}
/// With these, a lane that int32 cannot hold gives any value.
EDGEWISE_INLINE I32 truncate_to_int(F32 x) { return __builtin_convertvector(abs(x) < 0x1p31F ? x : F32{}, I32); }
EDGEWISE_INLINE I32 round_to_int(F32 x) { return truncate_to_int(round(x)); }

/// Loads one narrow value for each lane of an I32 or an I16.
template <typename V, typename T>
EDGEWISE_INLINE V load_widened(const T* source) {
  typedef T Narrow __attribute__((vector_size(kLanesOf<V> * sizeof(T))));
  return __builtin_convertvector(load<Narrow>(source), V);
}

// A set with an instruction for it also defines EDGEWISE_LOADS_HALVES, and `load_halves`: a float16 for each lane.

/// These keep the lanes' order, and saturate.
EDGEWISE_INLINE I16 narrow(I32 a, I32 b) {
  const auto fit = [](I32 x) { return at_most(at_least(x, splat<I32>(INT16_MIN)), splat<I32>(INT16_MAX)); };
  return __builtin_convertvector(__builtin_shufflevector(fit(a), fit(b), 0, 1, 2, 3, 4, 5, 6, 7), I16);
}
EDGEWISE_INLINE I8 narrow(I32 a, I32 b, I32 c, I32 d) {
  const auto fit = [](I16 x) { return at_most(at_least(x, splat<I16>(INT8_MIN)), splat<I16>(INT8_MAX)); };
  return __builtin_convertvector(__builtin_shufflevector(fit(narrow(a, b)), fit(narrow(c, d)), 0, 1, 2, 3, 4, 5, 6, 7,
                                                         8, 9, 10, 11, 12, 13, 14, 15),
                                 I8);
}

template <int Lane>
EDGEWISE_INLINE F32 add_float_product(F32 sum, F32 a, F32 b) {
  return a * b + sum;
}

/// Adds to each lane of each sum the products of that lane's two 16-bit halves in `a` and in `b`. Wraps around.
template <int Lane, int Vectors>
EDGEWISE_INLINE void add_pair_products(I32 (&sums)[Vectors], I32 a, const I32 (&b)[Vectors]) {
  unroll<Vectors>([&](int v) EDGEWISE_INLINED {
#if defined(__SSE2__)  // Which every x86-64 has, and without which this takes four emulated multiplications.
    const auto products = bits_as<U32>(__builtin_ia32_pmaddwd128(bits_as<I16>(a), bits_as<I16>(b[v])));
#elif defined(__wasm_simd128__)
    const auto products = bits_as<U32>(__builtin_wasm_dot_s_i32x4_i16x8(bits_as<I16>(a), bits_as<I16>(b[v])));
#else
    const auto low = [](I32 x) { return bits_as<U32>(bits_as<I32>(bits_as<U32>(x) << 16) >> 16); };
    const auto high = [](I32 x) { return bits_as<U32>(x >> 16); };
    const U32 products = low(a) * low(b[v]) + high(a) * high(b[v]);
#endif
    sums[v] = bits_as<I32>(bits_as<U32>(sums[v]) + products);
  });
}

/// (a * b + 2^30) >> 31, for `b` that is not negative.
EDGEWISE_INLINE I32 multiply_q31(I32 a, I32 b) {
  return generate<I32>([&](int i) { return (int64_t{a[i]} * b[i] + (1 << 30)) >> 31; });
}

/// Maps each byte through a table of 256.
class ByteLookup {
 public:
  explicit ByteLookup(const uint8_t* table) : table_(table) {}
  EDGEWISE_INLINE U8 operator()(U8 x) const {
    return generate<U8>([&](int i) { return table_[x[i]]; });
  }

 private:
  const uint8_t* table_;
};

}  // namespace edgewise::cpu_acc::EDGEWISE_ISA
