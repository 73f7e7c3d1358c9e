// Vector types, and what can be said about them on any instruction set. A set's header defines kVectorBytes first.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>
#include <utility>

#define EDGEWISE_INLINE inline __attribute__((always_inline))
/// For lambdas.
#define EDGEWISE_INLINED __attribute__((always_inline))

namespace edgewise::cpu_acc::EDGEWISE_ISA {

using F32 = float __attribute__((vector_size(kVectorBytes)));
using I32 = int32_t __attribute__((vector_size(kVectorBytes)));
using U32 = uint32_t __attribute__((vector_size(kVectorBytes)));
using I16 = int16_t __attribute__((vector_size(kVectorBytes)));
using U16 = uint16_t __attribute__((vector_size(kVectorBytes)));
using I8 = int8_t __attribute__((vector_size(kVectorBytes)));
using U8 = uint8_t __attribute__((vector_size(kVectorBytes)));

template <typename V>
using LaneOf = std::remove_cvref_t<decltype(std::declval<V>()[0])>;
template <typename V>
inline constexpr int kLanesOf = sizeof(V) / sizeof(LaneOf<V>);
/// Of 32 bits.
inline constexpr int kLanes = kLanesOf<F32>;

/// Calls `body` with 0, 1, ..., N - 1 as compile-time constants, which keeps arrays of vectors in registers.
template <int N, typename Body>
EDGEWISE_INLINE void unroll(Body body) {
  [&]<int... I>(std::integer_sequence<int, I...>) EDGEWISE_INLINED { (body(std::integral_constant<int, I>()), ...); }
  (std::make_integer_sequence<int, N>());
}

/// The same bits as another type.
template <typename To, typename From>
EDGEWISE_INLINE To bits_as(From value) {
  return __builtin_bit_cast(To, value);
}

template <typename V>
EDGEWISE_INLINE V splat(LaneOf<V> value) {
  return value - V{};  // Unlike adding zero, subtracting it changes no float, so it compiles to a bare broadcast.
}

/// Needs no alignment.
template <typename V>
EDGEWISE_INLINE V load(const void* source) {
  V value;
  std::memcpy(&value, source, sizeof value);
  return value;
}

template <typename V>
EDGEWISE_INLINE void store(void* target, V value) {
  std::memcpy(target, &value, sizeof value);
}

/// Stores the first `count` lanes, or all of them if there are no more. For `count` >= 1.
template <typename V>
EDGEWISE_INLINE void store_up_to(void* target, V value, int64_t count) {
  if (__builtin_expect(count >= kLanesOf<V>, 1)) return store(target, value);
  std::byte spilled[sizeof(V)];
  store(spilled, value);
  const size_t bytes = count * sizeof(LaneOf<V>);
  size_t done = 0;
  unroll<6>([&](auto halvings) EDGEWISE_INLINED {
    constexpr size_t kPiece = sizeof(V) / 2 >> halvings;
    if constexpr (kPiece >= sizeof(LaneOf<V>)) {
      if ((bytes & kPiece) == 0) return;
      std::memcpy(static_cast<std::byte*>(target) + done, spilled + done, kPiece);
      done += kPiece;
    }
  });
}

/// The same address, as one that compilers cannot work out. They would otherwise keep each offset from it in a
/// register.
template <typename T>
EDGEWISE_INLINE T* opaque(T* pointer) {
  asm("" : "+r"(pointer));
  return pointer;
}

/// Steps through memory by a stride, and returns where it was. Compilers would otherwise compute every address of an
/// unrolled loop beforehand, and spill them.
template <typename T>
EDGEWISE_INLINE T* advance(T*& pointer, int64_t stride) {
  T* current = pointer;
  pointer = opaque(pointer + stride);
  return current;
}

EDGEWISE_INLINE F32 to_float(I32 x) { return __builtin_convertvector(x, F32); }
EDGEWISE_INLINE F32 to_float(F32 x) { return x; }
EDGEWISE_INLINE F32 abs(F32 x) { return bits_as<F32>(bits_as<I32>(x) & INT32_MAX); }
/// For a `magnitude` that is not negative.
EDGEWISE_INLINE F32 with_sign_of(F32 sign, F32 magnitude) {
  return bits_as<F32>(bits_as<I32>(magnitude) | (bits_as<I32>(sign) & INT32_MIN));
}

/// Of a comparison's result. Too slow for an inner loop.
EDGEWISE_INLINE bool is_true_in_every_lane(I32 truths) {
  int32_t all = -1;
  for (int lane = 0; lane < kLanes; ++lane) all &= truths[lane];
  return all != 0;
}

/// Lane j of vector i becomes lane i of vector j, by interleaving halves as often as it takes.
/// A set whose shuffles across a whole vector are slow overloads this.
template <typename V>
EDGEWISE_INLINE void transpose(V (&v)[kLanes]) {
  const auto interleave = []<int First, int... I>(V a, V b, std::integer_sequence<int, I...>) EDGEWISE_INLINED {
    return __builtin_shufflevector(a, b, (First + I / 2 + I % 2 * kLanes)...);
  };
  unroll<__builtin_ctz(kLanes)>([&](int) EDGEWISE_INLINED {
    V old[kLanes];
    unroll<kLanes>([&](int i) EDGEWISE_INLINED { old[i] = v[i]; });
    unroll<kLanes>([&](auto i) EDGEWISE_INLINED {
      v[i] = interleave.template operator()<decltype(i)::value % 2 * kLanes / 2>(
          old[i / 2], old[i / 2 + kLanes / 2], std::make_integer_sequence<int, kLanes>());
    });
  });
}

/// Of integers.
template <typename V>
EDGEWISE_INLINE V at_least(V x, V bound) {
  return x > bound ? x : bound;
}
template <typename V>
EDGEWISE_INLINE V at_most(V x, V bound) {
  return x < bound ? x : bound;
}

}  // namespace edgewise::cpu_acc::EDGEWISE_ISA
