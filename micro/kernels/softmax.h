// TFLite's integer recipes for softmax. The output may lie on an input of its own type.
#ifndef EDGEWISE_MICRO_KERNELS_SOFTMAX_H_
#define EDGEWISE_MICRO_KERNELS_SOFTMAX_H_

#include "micro/kernels/fraction.h"
#include "micro/kernels/lanes.h"

EW_INLINE int32_t ew_lane_peak(const ew_lanes* lanes, const void* input, int32_t start, int32_t end) {
  int32_t peak = INT32_MIN;
  for (int32_t i = start; i != end; i += lanes->inner) peak = ew_max(peak, ew_load(lanes->input.type, input, i));
  return peak;
}

/// Below this difference from the peak, an exponential counts as 0.
EW_INLINE int32_t ew_least_difference(const ew_factor* to_q5) {
  return to_q5->shift < 0 ? -INT32_MAX : -((31 << 26) >> to_q5->shift);
}

/// The exponential in Q0 of a difference from the peak.
EW_KERNEL EW_FLATTEN int32_t ew_softmax_power(const ew_factor* to_q5, int32_t difference) {
  if (difference < ew_least_difference(to_q5)) return 0;
  return ew_exp_negative(ew_apply(difference, to_q5->multiplier, to_q5->shift), 5, 32);
}

/// Of a lane's exponentials, in Q12.
EW_INLINE int32_t ew_sum_of_powers(const ew_lanes* lanes, const ew_factor* to_q5, const void* input, int32_t start,
                                   int32_t end, int32_t peak) {
  int64_t sum = 0;
  for (int32_t i = start; i != end; i += lanes->inner) {
    sum += ew_rounding_shift(ew_softmax_power(to_q5, ew_load(lanes->input.type, input, i) - peak), 12);
  }
  return ew_saturate(sum, 32);
}

/// To the scale 1 / 16, with the zero point at the top of the range.
EW_KERNEL void ew_log_softmax_8(const ew_lanes* lanes, const ew_factor* to_q5, const void* input, void* output) {
  EW_FOR_EACH_LANE(lanes) {
    const int32_t peak = ew_lane_peak(lanes, input, start, end);
    const int32_t log_sum = ew_log_q12(ew_sum_of_powers(lanes, to_q5, input, start, end, peak));
    for (int32_t i = start; i != end; i += lanes->inner) {
      const int32_t difference = ew_load(lanes->input.type, input, i) - peak;
      const int32_t logarithm =
          difference < ew_least_difference(to_q5)
              ? INT32_MIN
              : ew_saturate((int64_t)ew_apply(difference, to_q5->multiplier, to_q5->shift) - log_sum, 32);
      ew_store(lanes->output.type, output, i, ew_from_steps(&lanes->output, ew_rounding_shift(logarithm, 22)));
    }
  }
}

enum { EW_POWERS = 256 };

/// Whether ew_softmax_rows_s8 can take these lanes, and they are enough to repay its table.
EW_INLINE int ew_suits_softmax_rows(const ew_lanes* lanes) {
  return lanes->input.type == EW_INT8 && lanes->output.type == EW_INT8 && lanes->inner == 1 &&
         lanes->length < 1 << 12 && lanes->outer * lanes->length > EW_POWERS;
}

EW_INLINE void ew_fill_powers(const ew_factor* to_q5, int32_t* powers) {
  for (int32_t i = 0; i < EW_POWERS; ++i) powers[i] = ew_softmax_power(to_q5, -i);
}

/// As ew_softmax_8, with the exponentials in a table.
EW_KERNEL void ew_softmax_rows_s8(const ew_lanes* lanes, const int32_t* powers, const int8_t* input, int8_t* output) {
  const int32_t length = lanes->length;
  for (int32_t row = 0; row < lanes->outer; ++row, input += length, output += length) {
    int32_t peak = INT8_MIN, sum = 0, vectors_end = 0;
#ifdef EW_HELIUM
#define EW_POWERS_AT(i) \
  vldrwq_gather_shifted_offset_s32(powers, vreinterpretq_u32_s32(vsubq_s32(vdupq_n_s32(peak), vldrbq_s32(input + (i)))))
    vectors_end = length & ~3;
    for (int32_t i = 0; i < vectors_end; i += 4) peak = vmaxvq_s32(peak, vldrbq_s32(input + i));
#endif
    for (int32_t i = vectors_end; i < length; ++i) peak = ew_max(peak, input[i]);
#ifdef EW_HELIUM
    for (int32_t i = 0; i < vectors_end; i += 4) sum = vaddvaq_s32(sum, vrshrq_n_s32(EW_POWERS_AT(i), 12));
#endif
    for (int32_t i = vectors_end; i < length; ++i) sum += (int32_t)(((uint32_t)powers[peak - input[i]] + 2048) >> 12);
    int shift = 0;
    const int32_t reciprocal = ew_reciprocal(sum, 12, &shift);
    shift = ew_max(8 - 31 - shift, -32);
#ifdef EW_HELIUM
    for (int32_t i = 0; i < vectors_end; i += 4) {
      const int32x4_t steps = vrshlq_n_s32(vqrdmulhq_n_s32(EW_POWERS_AT(i), reciprocal), shift);
      vstrbq_s32(output + i, vminq_s32(vaddq_n_s32(steps, INT8_MIN), vdupq_n_s32(INT8_MAX)));
    }
#endif
    const ew_fraction fraction = ew_fraction_of(ew_max(reciprocal, 1 << 30), shift);
    for (int32_t i = vectors_end; i < length; ++i) {
      output[i] = (int8_t)ew_saturate_s8(ew_take_fraction(powers[peak - input[i]], fraction, INT8_MIN, 0));
    }
  }
}

/// From 8 bits to 8 or 16. The factor is beta * scale * 2^26.
EW_KERNEL void ew_softmax_8(const ew_lanes* lanes, const ew_factor* to_q5, const void* input, void* output) {
  const int32_t type = lanes->input.type, bits = lanes->output.type == EW_INT16 ? 16 : 8;
  EW_FOR_EACH_LANE(lanes) {
    const int32_t peak = ew_lane_peak(lanes, input, start, end);
    int shift = 0;
    const int32_t reciprocal = ew_reciprocal(ew_sum_of_powers(lanes, to_q5, input, start, end, peak), 12, &shift);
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
