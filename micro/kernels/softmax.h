// TFLite's integer recipes for softmax. The output may lie on an input of its own type.
#ifndef EDGEWISE_MICRO_KERNELS_SOFTMAX_H_
#define EDGEWISE_MICRO_KERNELS_SOFTMAX_H_

#include "micro/kernels/lanes.h"

EW_INLINE int32_t ew_lane_peak(const ew_lanes* lanes, const void* input, int32_t start, int32_t end) {
  int32_t peak = INT32_MIN;
  for (int32_t i = start; i != end; i += lanes->inner) peak = ew_max(peak, ew_load(lanes->input.type, input, i));
  return peak;
}

/// The exponential in Q0 of a difference from the peak.
EW_KERNEL int32_t ew_softmax_power(const ew_factor* to_q5, int32_t difference) {
  const int32_t shift = to_q5->shift;
  const int32_t least = shift < 0 ? -INT32_MAX : -((31 << 26) >> shift);
  return difference < least ? 0 : ew_exp_negative(ew_apply(difference, to_q5->multiplier, shift), 5, 32);
}

/// From 8 bits to 8 or 16. The factor is beta * scale * 2^26.
EW_KERNEL void ew_softmax_8(const ew_lanes* lanes, const ew_factor* to_q5, const void* input, void* output) {
  const int32_t type = lanes->input.type, bits = lanes->output.type == EW_INT16 ? 16 : 8;
  EW_FOR_EACH_LANE(lanes) {
    const int32_t peak = ew_lane_peak(lanes, input, start, end);
    int64_t sum = 0;
    for (int32_t i = start; i != end; i += lanes->inner) {
      sum += ew_rounding_shift(ew_softmax_power(to_q5, ew_load(type, input, i) - peak), 12);
    }
    int shift = 0;
    const int32_t reciprocal = ew_reciprocal(ew_saturate(sum, 32), 12, &shift);
    for (int32_t i = start; i != end; i += lanes->inner) {
      const int32_t power = ew_softmax_power(to_q5, ew_load(type, input, i) - peak);
      ew_store(lanes->output.type, output, i,
               ew_from_steps(&lanes->output, ew_apply(power, reciprocal, bits - 31 - shift)));
    }
  }
}

/// The tables sample exp on [-10, 0] and 1 / (1 + x) on [0, 1]. The factor is beta * scale * 65535 / 10.
EW_KERNEL void ew_softmax_16(const ew_lanes* lanes, const ew_factor* factor, const int16_t* exponentials,
                             const int16_t* reciprocals, const int16_t* input, int16_t* output) {
  EW_FOR_EACH_LANE(lanes) {
    const int32_t peak = ew_lane_peak(lanes, input, start, end);
    int64_t sum = 0;
    for (int32_t i = start; i != end; i += lanes->inner) {
      const int64_t scaled = ew_apply(input[i] - peak, factor->multiplier, factor->shift);
      output[i] = ew_interpolate(exponentials, (int16_t)ew_saturate(scaled + INT16_MAX, 16));
      sum += output[i];
    }
    sum = ew_saturate(sum, 32);
    const int shift = 31 - ew_leading_zeros((uint32_t)sum);
    const int64_t normalized = ((sum << (30 - shift)) + (1 << 13)) >> 14;
    const int64_t inverse = ew_interpolate(reciprocals, (int16_t)ew_saturate(normalized - (1 << 16) + INT16_MIN, 16));
    for (int32_t i = start; i != end; i += lanes->inner) {
      output[i] = (int16_t)ew_saturate((output[i] * inverse + ((int64_t)1 << (shift - 1))) >> shift, 16);
    }
  }
}

#endif  // EDGEWISE_MICRO_KERNELS_SOFTMAX_H_
