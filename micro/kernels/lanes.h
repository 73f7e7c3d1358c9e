// Operators that look along the middle axis of [outer, length, inner]: reductions and searches.
#ifndef EDGEWISE_MICRO_KERNELS_LANES_H_
#define EDGEWISE_MICRO_KERNELS_LANES_H_

#include "micro/kernels/common.h"

typedef struct {
  int32_t outer, length, inner;
  ew_format input, output;
} ew_lanes;

/// Visits each lane's elements `start`, `start + inner` and so on before `end`.
#define EW_FOR_EACH_LANE(lanes)                                                                        \
  for (int32_t lane = 0, start, end; start = ew_lane_start(lanes, lane),                               \
               end = start + (lanes)->length * (lanes)->inner, lane < (lanes)->outer * (lanes)->inner; \
       ++lane)

EW_INLINE int32_t ew_lane_start(const ew_lanes* lanes, int32_t lane) {
  return lane / lanes->inner * lanes->length * lanes->inner + lane % lanes->inner;
}

enum { EW_REDUCE_SUM, EW_REDUCE_MEAN, EW_REDUCE_MIN, EW_REDUCE_MAX };

/// TFLite's sum or mean of quantised values, where the factor includes the division. Without one, a plain sum.
EW_KERNEL void ew_sum_integer(const ew_lanes* lanes, const ew_factor* factor, const void* input, void* output) {
  const int32_t step = lanes->inner;
  EW_FOR_EACH_LANE(lanes) {
    int64_t sum = -(int64_t)lanes->length * lanes->input.zero_point;
    if (lanes->input.type == EW_INT8) {
      for (int32_t i = start; i != end; i += step) sum += ((const int8_t*)input)[i];
    } else {
      for (int32_t i = start; i != end; i += step) sum += ew_load(lanes->input.type, input, i);
    }
    const int32_t result =
        factor == NULL
            ? (int32_t)sum
            : ew_from_steps(&lanes->output, ew_apply(ew_saturate(sum, 32), factor->multiplier, factor->shift));
    ew_store(lanes->output.type, output, lane, result);
  }
}

/// On real values. Sums are kept in double, as on the host.
EW_KERNEL void ew_reduce_real(const ew_lanes* lanes, int kind, const void* input, void* output) {
  EW_FOR_EACH_LANE(lanes) {
    float result = ew_load_real(&lanes->input, input, start);
    double sum = (double)result;
    for (int32_t i = start + lanes->inner; i != end; i += lanes->inner) {
      const float value = ew_load_real(&lanes->input, input, i);
      if (kind <= EW_REDUCE_MEAN) {
        sum += (double)value;
      } else if ((kind == EW_REDUCE_MAX ? value > result : value < result) || value != value) {
        result = value;
      }
    }
    if (kind <= EW_REDUCE_MEAN) result = (float)(kind == EW_REDUCE_MEAN ? sum / lanes->length : sum);
    ew_store_real(&lanes->output, output, lane, result, 1);
  }
}

/// The position of the largest or smallest real value, as an int32 or a little-endian int64.
EW_KERNEL void ew_find_extreme(const ew_lanes* lanes, int largest, int last_of_equals, const void* input,
                               int32_t* output) {
  EW_FOR_EACH_LANE(lanes) {
    int32_t found = start;
    float best = ew_load_real(&lanes->input, input, start);
    for (int32_t i = start + lanes->inner; i != end && best == best; i += lanes->inner) {
      const float value = ew_load_real(&lanes->input, input, i);
      if (!(largest ? value < best : value > best) && (last_of_equals || value != best)) {
        found = i;
        best = value;
      }
    }
    *output++ = (found - start) / lanes->inner;
    if (lanes->output.type == EW_INT64) *output++ = 0;
  }
}

#endif  // EDGEWISE_MICRO_KERNELS_LANES_H_
