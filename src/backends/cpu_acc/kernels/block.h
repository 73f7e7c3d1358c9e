// Walking a Block, for the elementwise kernels.
#pragma once

#include "backends/cpu_acc/simd/math.h"

namespace edgewise::cpu_acc::EDGEWISE_ISA {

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
    for (int64_t i = 0; i < block.columns; i += kLanesOf<V>) {
      store_up_to(out + i, compute(x + i, YPerRow ? y : y + i), block.columns - i);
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
    V packed;
    if constexpr (sizeof(T) == 1) {
      packed = narrow(lanes(0), lanes(kLanes), lanes(2 * kLanes), lanes(3 * kLanes));
    } else {
      packed = narrow(lanes(0), lanes(kLanes));
    }
    return at_most(at_least(packed, min_), max_) ^ static_cast<LaneOf<V>>(kOffset);
  }

 private:
  using V = std::conditional_t<sizeof(T) == 1, I8, I16>;
  V min_;
  V max_;
};

/// These wrap around, as the unused lanes of a row's last vector may.
EDGEWISE_INLINE I32 wrapping_add(I32 a, I32 b) { return bits_as<I32>(bits_as<U32>(a) + bits_as<U32>(b)); }
EDGEWISE_INLINE I32 wrapping_shift_left(I32 x, I32 count) {
  return bits_as<I32>(bits_as<U32>(x) << bits_as<U32>(count));
}

}  // namespace edgewise::cpu_acc::EDGEWISE_ISA
