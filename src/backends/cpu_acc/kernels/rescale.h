// TFLite's fixed-point rescaling, to the bit.
//
// Where its 64-bit products are slow, a kernel first estimates the unrounded result in floats. An estimate that is
// further from a tie than its error can be rounds as the exact value does, so about one vector in a hundred needs the
// integers.
#pragma once

#include "backends/cpu_acc/kernels/block.h"

namespace edgewise::cpu_acc::EDGEWISE_ISA {

/// TFLite's double rounding: to nearest after the multiplier, then ties away from zero after the shift.
EDGEWISE_INLINE I32 rescale(I32 x, I32 multiplier, I32 left_shift, I32 right_shift) {
  const I32 product = multiply_q31(wrapping_shift_left(x, left_shift), multiplier);
  const I32 mask = ~wrapping_shift_left(splat<I32>(-1), right_shift);
  return (product >> right_shift) - ((product & mask) > (mask >> 1) - (product >> 31));
}

#if defined(EDGEWISE_ESTIMATES_RESCALING)
inline constexpr bool kEstimatesRescaling = true;
#else
inline constexpr bool kEstimatesRescaling = false;
#endif

/// `pack(lanes)` makes a vector of outputs from the I32s that `lanes(i)` gives. Those are `exact(i)`, which
/// `estimate(i)` is within `error` of before it is rounded.
template <typename Pack, typename Estimate, typename Exact>
EDGEWISE_INLINE auto pack_exactly(const Pack& pack, [[maybe_unused]] float error, [[maybe_unused]] Estimate estimate,
                                  Exact exact) {
#if defined(EDGEWISE_ESTIMATES_RESCALING)
  F32 furthest{};
  const auto packed = pack([&](int i) EDGEWISE_INLINED {
    const F32 unrounded = estimate(i);
    furthest = furthest_from_whole(furthest, unrounded);
    return round_to_int(unrounded);
  });
  if (__builtin_expect(!any_above(furthest, 0.5F - error), 1)) return packed;
#endif
  return pack(exact);
}

/// What `rescale` rounds, as value * factor + zero. Rounding twice moves it away from zero by a `nudge` of half the
/// product's last bit, so `offset` is zero + nudge, and values below zero get twice the nudge back.
EDGEWISE_INLINE F32 estimate_rescaled(I32 value, F32 factor, F32 offset, F32 two_nudges) {
  const F32 unrounded = to_float(value) * factor + offset;
  return value < 0 ? unrounded - two_nudges : unrounded;
}

/// Bounds the error of that, for a result and a zero point that are bytes: six roundings of values under 512.
inline constexpr float kByteEstimateError = 0x1p-13F;

}  // namespace edgewise::cpu_acc::EDGEWISE_ISA
