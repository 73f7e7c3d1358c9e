// Reducing a row of values to one.
#pragma once

#include "backends/cpu_acc/kernels/block.h"

namespace edgewise::cpu_acc::EDGEWISE_ISA {

inline constexpr std::make_integer_sequence<int, kLanes> kEachLane{};

/// 0, 1, 2, ...
EDGEWISE_INLINE I32 lane_numbers() {
  return []<int... I>(std::integer_sequence<int, I...>) EDGEWISE_INLINED { return I32{I...}; }
  (kEachLane);
}

/// Independent partial results, enough to hide the latency of an addition.
inline constexpr int kChains = 4;

template <ReduceKind Kind, typename V>
struct Reduction {
  EDGEWISE_INLINE static V neutral() {
    if constexpr (Kind == ReduceKind::Sum) {
      return V{};
    } else {
      return splat<V>(Kind == ReduceKind::Max ? -kInfinity : kInfinity);
    }
  }
  EDGEWISE_INLINE static V combine(V a, V b) {
    if constexpr (std::is_same_v<V, I32>) {
      return wrapping_add(a, b);
    } else if constexpr (Kind == ReduceKind::Sum) {
      return a + b;
    } else {
      return Kind == ReduceKind::Max ? maximum(a, b) : minimum(a, b);
    }
  }

  /// Over `count` elements, of which `value(i)` gives a vector from element i on.
  template <typename Value>
  EDGEWISE_INLINE static LaneOf<V> along(int64_t count, Value value) {
    V partial[kChains] = {neutral(), neutral(), neutral(), neutral()};
    int64_t i = 0;
    for (; i + kChains * kLanes <= count; i += kChains * kLanes) {
      unroll<kChains>([&](int c) EDGEWISE_INLINED { partial[c] = combine(partial[c], value(i + c * kLanes)); });
    }
    V total = combine(combine(partial[0], partial[1]), combine(partial[2], partial[3]));
    for (; i + kLanes <= count; i += kLanes) total = combine(total, value(i));
    if (i < count) total = combine(total, lane_numbers() < static_cast<int32_t>(count - i) ? value(i) : neutral());
    return across_lanes<kLanes / 2>(total, kEachLane);
  }

 private:
  template <int Distance, int... I>
  EDGEWISE_INLINE static LaneOf<V> across_lanes(V x, std::integer_sequence<int, I...> lanes) {
    if constexpr (Distance == 0) {
      return x[0];
    } else {
      return across_lanes<Distance / 2>(combine(x, __builtin_shufflevector(x, x, (I ^ Distance)...)), lanes);
    }
  }
};

using Sum = Reduction<ReduceKind::Sum, F32>;

}  // namespace edgewise::cpu_acc::EDGEWISE_ISA
