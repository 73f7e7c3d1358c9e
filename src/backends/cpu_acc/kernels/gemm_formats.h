// The kinds of operands that the GEMM kernel multiplies.
#pragma once

#include "backends/cpu_acc/simd/simd.h"

namespace edgewise::cpu_acc::EDGEWISE_ISA {

/// Fixes the order in which vectors are loaded and computed. Around Arm's dot products GCC otherwise puts each load
/// right before its first use, which stalls a core that runs in order. Around float16 products it spills unless this
/// is done, and around others it spills if it is.
template <typename V>
EDGEWISE_INLINE V pinned(V value) {
#if (defined(__ARM_FEATURE_DOTPROD) && defined(EDGEWISE_HAS_BYTE_PRODUCTS)) || defined(EDGEWISE_HAS_HALF_PRODUCTS)
  asm volatile("" : "+w"(value));
#endif
  return value;
}

/// A format says how a tile's sums take in the next few groups. Most formats differ only in the instruction.
template <typename Format, typename SumVector, int BytesOfB = kVectorBytes>
struct ByGroup {
  using Sum = SumVector;
  static constexpr int kVectorBytesOfB = BytesOfB;
  static constexpr int kRowGranule = 1;
  static constexpr int kGroupGranule = 1;

  EDGEWISE_INLINE static Sum load_b(const std::byte* b) { return load<Sum>(b); }

  template <int Groups, int Sets, int Rows, int Vectors>
  EDGEWISE_INLINE static void add(Sum (&sums)[Sets][Rows][Vectors], const std::byte* (&a)[Rows], int64_t offset,
                                  const std::byte* b) {
    if constexpr (kMultipliesByLane && Groups > 1) return add_by_lane<Groups>(sums, a, offset, b);
    unroll<Groups>([&](int group) EDGEWISE_INLINED {
      Sum weights[Vectors];
      unroll<Vectors>([&](int v)
                          EDGEWISE_INLINED { weights[v] = Format::load_b(b + (group * Vectors + v) * BytesOfB); });
      unroll<Rows>([&](int r) EDGEWISE_INLINED {
        Format::template add_products<0>(sums[group % Sets][r],
                                         splat<Sum>(load<LaneOf<Sum>>(a[r] + offset + group * 4)), weights);
      });
    });
  }

  /// One load per row serves all the groups. Weights are loaded a vector before their turn, for cores that run in
  /// order.
  template <int Groups, int Sets, int Rows, int Vectors>
  EDGEWISE_INLINE static void add_by_lane(Sum (&sums)[Sets][Rows][Vectors], const std::byte* (&a)[Rows], int64_t offset,
                                          const std::byte* b) {
    Sum next = pinned(Format::load_b(b));
    Sum lanes[Rows];
    unroll<Rows>([&](int r) EDGEWISE_INLINED { lanes[r] = pinned(load<Sum>(a[r] + offset)); });
    unroll<Groups * Vectors>([&](auto i) EDGEWISE_INLINED {
      constexpr int kGroup = decltype(i)::value / Vectors;
      const Sum weights[] = {next};
      if (i + 1 < Groups * Vectors) next = pinned(Format::load_b(b + (i + 1) * BytesOfB));
      unroll<Rows>([&](int r) EDGEWISE_INLINED {
        Sum sum[] = {sums[kGroup % Sets][r][i % Vectors]};
        Format::template add_products<kGroup>(sum, lanes[r], weights);
        sums[kGroup % Sets][r][i % Vectors] = pinned(sum[0]);
      });
    });
  }

  /// Brings the sums into rows.
  template <int Rows, int Vectors>
  EDGEWISE_INLINE static void to_row_order(Sum (&)[Rows][Vectors]) {}
};

/// Float32 sums and inputs, and weights that are float16 if `Narrow`.
template <bool Narrow>
struct Floats : ByGroup<Floats<Narrow>, F32, Narrow ? kVectorBytes / 2 : kVectorBytes> {
#if defined(EDGEWISE_LOADS_HALVES)
  EDGEWISE_INLINE static F32 load_b(const std::byte* b) { return Narrow ? load_halves(b) : load<F32>(b); }
#endif
  template <int Lane, int Vectors>
  EDGEWISE_INLINE static void add_products(F32 (&sums)[Vectors], F32 a, const F32 (&b)[Vectors]) {
    unroll<Vectors>([&](int v) EDGEWISE_INLINED { sums[v] = add_float_product<Lane>(sums[v], a, b[v]); });
  }
};

#if defined(EDGEWISE_HAS_HALF_PRODUCTS)
/// A group is two float16 values. Each column keeps a sum for each of them, until the two are added as floats.
struct Float16Pairs : ByGroup<Float16Pairs, F32> {
  /// No product takes a pair from one lane, so each is broadcast first: a row before its turn, for cores that run in
  /// order.
  template <int Groups, int Sets, int Rows, int Vectors>
  EDGEWISE_INLINE static void add(F32 (&sums)[Sets][Rows][Vectors], const std::byte* (&a)[Rows], int64_t offset,
                                  const std::byte* b) {
    F32 lanes[Rows];
    unroll<Rows>([&](int r) EDGEWISE_INLINED { lanes[r] = pinned(load<F32>(a[r] + offset)); });
    F32 next = pinned(splat<F32>(lanes[0][0]));
    unroll<Groups>([&](int group) EDGEWISE_INLINED {
      F32 weights[Vectors];
      unroll<Vectors>([&](int v)
                          EDGEWISE_INLINED { weights[v] = pinned(load_b(b + (group * Vectors + v) * kVectorBytes)); });
      unroll<Rows>([&](int r) EDGEWISE_INLINED {
        const F32 pair = next;
        const int after = group * Rows + r + 1;
        if (after < Groups * Rows) next = pinned(splat<F32>(lanes[after % Rows][after / Rows]));
        unroll<Vectors>([&](int v) EDGEWISE_INLINED {
          F32& sum = sums[group % Sets][r][v];
          sum = pinned(add_half_products(sum, pair, weights[v]));
        });
      });
    });
  }

  template <int Rows, int Vectors>
  EDGEWISE_INLINE static void to_row_order(F32 (&sums)[Rows][Vectors]) {
    unroll<Rows * Vectors>([&](int i) EDGEWISE_INLINED {
      sums[i / Vectors][i % Vectors] = total_of_halves(sums[i / Vectors][i % Vectors]);
    });
  }
};
#endif

template <bool Narrow>
struct Int16Pairs : ByGroup<Int16Pairs<Narrow>, I32, Narrow ? kVectorBytes / 2 : kVectorBytes> {
  EDGEWISE_INLINE static I32 load_b(const std::byte* b) {
    return Narrow ? bits_as<I32>(load_widened<I16>(reinterpret_cast<const int8_t*>(b))) : load<I32>(b);
  }
  template <int Lane, int Vectors>
  EDGEWISE_INLINE static void add_products(I32 (&sums)[Vectors], I32 a, const I32 (&b)[Vectors]) {
    add_pair_products<Lane>(sums, a, b);
  }
};

#if defined(EDGEWISE_HAS_BYTE_MATRICES)
/// One instruction multiplies two rows by two columns, eight deep. So of each pair of rows, the first sum holds a
/// vector's first two columns for both rows, and the second its last two.
struct Int8DotProduct : ByGroup<Int8DotProduct, I32> {
  static constexpr int kRowGranule = 2;
  static constexpr int kGroupGranule = 2;

  template <int Groups, int Sets, int Rows, int Vectors>
  EDGEWISE_INLINE static void add(I32 (&sums)[Sets][Rows][Vectors], const std::byte* (&a)[Rows], int64_t offset,
                                  const std::byte* b) {
    I32 next = pinned(load<I32>(b));
    I32 mixed[Rows];
    unroll<Rows>([&](int r) EDGEWISE_INLINED { mixed[r] = pinned(load<I32>(a[r] + offset)); });
    unroll<Rows / 2>([&](int pair) EDGEWISE_INLINED { exchange_halves(mixed[2 * pair], mixed[2 * pair + 1]); });
    unroll<Groups * Vectors>([&](int i) EDGEWISE_INLINED {
      const int group = i / Vectors;
      const I32 weights = next;
      if (i + 1 < Groups * Vectors) next = pinned(load<I32>(b + (i + 1) * kVectorBytes));
      unroll<Rows / 2>([&](int pair) EDGEWISE_INLINED {
        I32& sum = sums[0][2 * pair + group % 2][i % Vectors];
        sum = pinned(add_byte_matrices(sum, mixed[2 * pair + group / 2], weights));
      });
    });
  }

  template <int Rows, int Vectors>
  EDGEWISE_INLINE static void to_row_order(I32 (&sums)[Rows][Vectors]) {
    unroll<Rows / 2 * Vectors>([&](int i) EDGEWISE_INLINED {
      exchange_halves(sums[i / Vectors * 2][i % Vectors], sums[i / Vectors * 2 + 1][i % Vectors]);
    });
  }

  static void arrange(std::byte* panel, int64_t groups, int64_t vectors) {
    for (int64_t i = 0; i < groups / 2 * vectors; ++i) {
      std::byte* first = panel + (i / vectors * 2 * vectors + i % vectors) * kVectorBytes;
      std::byte* second = first + vectors * kVectorBytes;
      const I32 x = load<I32>(first), y = load<I32>(second);
      store(first, I32{x[0], y[0], x[1], y[1]});
      store(second, I32{x[2], y[2], x[3], y[3]});
    }
  }

 private:
  /// The two low halves to `a`, and the two high halves to `b`.
  EDGEWISE_INLINE static void exchange_halves(I32& a, I32& b) {
    b = __builtin_shufflevector(std::exchange(a, __builtin_shufflevector(a, b, 0, 1, 4, 5)), b, 2, 3, 6, 7);
  }
};
#elif defined(EDGEWISE_HAS_BYTE_PRODUCTS)
struct Int8DotProduct : ByGroup<Int8DotProduct, I32> {
  static constexpr std::nullptr_t arrange = nullptr;
  template <int Lane, int Vectors>
  EDGEWISE_INLINE static void add_products(I32 (&sums)[Vectors], I32 a, const I32 (&b)[Vectors]) {
    unroll<Vectors>([&](int v) EDGEWISE_INLINED { sums[v] = add_byte_products<Lane>(sums[v], a, b[v]); });
  }
};
#elif defined(EDGEWISE_HAS_SMALL_BYTE_PRODUCTS)
struct Int7DotProduct : ByGroup<Int7DotProduct, I32> {
  template <int Lane, int Vectors>
  EDGEWISE_INLINE static void add_products(I32 (&sums)[Vectors], I32 a, const I32 (&b)[Vectors]) {
    add_small_byte_products(sums, a, b);
  }
};
#endif

}  // namespace edgewise::cpu_acc::EDGEWISE_ISA
