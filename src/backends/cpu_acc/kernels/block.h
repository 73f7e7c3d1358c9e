// Walking a Block, for the elementwise kernels.
#pragma once

#include "backends/cpu_acc/simd/math.h"

namespace edgewise::cpu_acc::EDGEWISE_ISA {

/// How many results to compute side by side, so that a core that runs in order has something to do while one waits.
/// A vector of narrow lanes is itself made from several.
template <typename V>
inline constexpr int kSideBySide = kMayRunInOrder ? (sizeof(LaneOf<V>) == 4 ? 4 : 2) : 1;

/// Stores `compute(x, y)`, one vector of outputs, for each run of columns. Its arguments point at the run in the two
/// operands; with `YPerRow`, `y` stays at the start of its row.
template <typename X, typename Y = X, bool YPerRow = false, typename Compute>
EDGEWISE_INLINE void map_block(const Block& given, Compute compute) {
  using V = decltype(compute(static_cast<const X*>(nullptr), static_cast<const Y*>(nullptr)));
  const Block block = given;  // A copy, since a store could be to the original for all that the compiler knows.
  // An operand that a kernel does not have is null, and must not be offset.
  const Y* y = static_cast<const Y*>(block.y.data != nullptr ? block.y.data : block.x.data);
  const X* x = static_cast<const X*>(block.x.data);
  auto* out = static_cast<LaneOf<V>*>(block.out.data);
  for (int64_t row = 0; row < block.rows; ++row, x += block.x.stride, y += block.y.stride, out += block.out.stride) {
    const auto result = [&](int64_t i) EDGEWISE_INLINED { return compute(x + i, YPerRow ? y : y + i); };
    constexpr int kCount = kSideBySide<V>;
    int64_t i = 0;
    for (; kCount > 1 && i + kCount * kLanesOf<V> <= block.columns; i += kCount * kLanesOf<V>) {
      V results[kCount];
      unroll<kCount>([&](int v) EDGEWISE_INLINED { results[v] = result(i + v * kLanesOf<V>); });
      unroll<kCount>([&](int v) EDGEWISE_INLINED { store(out + i + v * kLanesOf<V>, results[v]); });
    }
    for (; i < block.columns; i += kLanesOf<V>) store_up_to(out + i, result(i), block.columns - i);
  }
}

/// As map_block, for a `y` that all rows share. `for_columns(y)` returns the function of `x` for one run of columns,
/// and so can keep what it needs of `y` in registers.
template <typename X, typename Y, typename ForColumns>
EDGEWISE_INLINE void map_columns(const Block& given, ForColumns for_columns) {
  using V = decltype(for_columns(static_cast<const Y*>(nullptr))(static_cast<const X*>(nullptr)));
  if constexpr (!kMayRunInOrder) {  // Elsewhere, loading `y` again costs nothing.
    return map_block<X, Y>(given, [&](const X* x, const Y* y) EDGEWISE_INLINED { return for_columns(y)(x); });
  }
  constexpr int64_t kStripRows = 32;  // Few enough to stay in the first-level cache from one run to the next.
  constexpr int kCount = kSideBySide<V>;
  const Block block = given;
  for (int64_t first = 0; first < block.rows; first += kStripRows) {
    for (int64_t i = 0; i < block.columns; i += kLanesOf<V>) {
      const auto compute = for_columns(static_cast<const Y*>(block.y.data) + i);
      const X* x = static_cast<const X*>(block.x.data) + first * block.x.stride + i;
      auto* out = static_cast<LaneOf<V>*>(block.out.data) + first * block.out.stride + i;
      int64_t rows = block.rows - first < kStripRows ? block.rows - first : kStripRows;
      for (; rows >= kCount && i + kLanesOf<V> <= block.columns; rows -= kCount) {
        V results[kCount];
        unroll<kCount>([&](int r) EDGEWISE_INLINED { results[r] = compute(advance(x, block.x.stride)); });
        unroll<kCount>([&](int r) EDGEWISE_INLINED { store(advance(out, block.out.stride), results[r]); });
      }
      for (; rows > 0; --rows) {
        store_up_to(advance(out, block.out.stride), compute(advance(x, block.x.stride)), block.columns - i);
      }
    }
  }
}

/// One vector of 32-bit lanes from values of any type.
template <typename T>
EDGEWISE_INLINE auto load_lanes(const T* source) {
  if constexpr (sizeof(T) < 4) {
    return load_widened<I32>(source);
  } else {
    return load<std::conditional_t<std::is_same_v<T, float>, F32, I32>>(source);
  }
}

/// `choose(T{})` for int8, uint8 and int16, else null.
template <typename Choose>
ElementKernel for_narrow_type(DataType type, Choose choose) {
  if (type == DataType::Int8) return choose(int8_t{});
  if (type == DataType::UInt8) return choose(uint8_t{});
  return type == DataType::Int16 ? choose(int16_t{}) : nullptr;
}

/// Far outside any stored range, and well inside int32's.
constexpr float kFar = 1e6F;

/// Packs 32-bit lanes into a whole vector of int8, uint8 or int16, within a clamp.
template <typename T>
class Narrower {
 public:
  /// Packing saturates as signed, so lanes must come with this taken off; it is put back afterwards.
  static constexpr int32_t kOffset = std::is_signed_v<T> ? 0 : 128;

  EDGEWISE_INLINE explicit Narrower(Clamp bounds)
      : min_(splat<V>(static_cast<LaneOf<V>>(bounds.min - kOffset))),
        max_(splat<V>(static_cast<LaneOf<V>>(bounds.max - kOffset))) {}

  /// `lanes(i)` gives the I32 that starts at output i.
  template <typename Lanes>
  EDGEWISE_INLINE auto operator()(Lanes lanes) const {
    if constexpr (sizeof(T) == 1) {
      return bounded(narrow(lanes(0), lanes(kLanes), lanes(2 * kLanes), lanes(3 * kLanes)));
    } else {
      return bounded(narrow(lanes(0), lanes(kLanes)));
    }
  }

  /// For the lanes of a SumScaling. Those of SumRule::Multiplied lack the zero point, which is added once they have 16
  /// bits, for half the work.
  template <typename Lanes>
  EDGEWISE_INLINE auto operator()(Lanes lanes, [[maybe_unused]] I16 zero) const {
#if defined(EDGEWISE_MULTIPLIES_SUMS)
    const auto pair = [&](int i) EDGEWISE_INLINED { return saturating_add(narrow(lanes(i), lanes(i + kLanes)), zero); };
    if constexpr (sizeof(T) == 1) {
      return bounded(narrow(pair(0), pair(2 * kLanes)));
    } else {
      return bounded(pair(0));
    }
#else
    return (*this)(lanes);
#endif
  }

 private:
  using V = std::conditional_t<sizeof(T) == 1, I8, I16>;

  EDGEWISE_INLINE V bounded(V packed) const {
    return at_most(at_least(packed, min_), max_) ^ static_cast<LaneOf<V>>(kOffset);
  }

  V min_;
  V max_;
};

/// These wrap around, as the unused lanes of a row's last vector may.
EDGEWISE_INLINE I32 wrapping_add(I32 a, I32 b) { return bits_as<I32>(bits_as<U32>(a) + bits_as<U32>(b)); }
EDGEWISE_INLINE I32 wrapping_shift_left(I32 x, I32 count) {
  return bits_as<I32>(bits_as<U32>(x) << bits_as<U32>(count));
}

}  // namespace edgewise::cpu_acc::EDGEWISE_ISA
