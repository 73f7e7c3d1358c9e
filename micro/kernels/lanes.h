// Operators that look along the middle axis of [outer, length, inner]: running sums and searches.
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

/// Of floats, of integers that wrap, or of quantised values.
EW_KERNEL void ew_running_sums(const ew_lanes* lanes, int is_quantized, int exclusive, int reverse, const void* input,
                               void* output) {
  EW_FOR_EACH_LANE(lanes) {
    float real = 0;
    uint64_t whole = 0;
    for (int32_t i = start; i != end; i += lanes->inner) {
      const int32_t at = reverse ? start + end - lanes->inner - i : i;
      if (lanes->input.type == EW_FLOAT32) {
        const float before = real;
        real += ((const float*)input)[at];
        ((float*)output)[at] = exclusive ? before : real;
        continue;
      }
      const uint64_t before = whole;
      whole += (uint64_t)ew_load_wide(lanes->input.type, input, at) - (uint64_t)lanes->input.zero_point;
      const int64_t sum = (int64_t)(exclusive ? before : whole);
      if (is_quantized) {
        ew_store_real(&lanes->output, output, at, ew_rounded((float)(int32_t)sum * lanes->input.scale), 0);
      } else {
        ew_store_wide(lanes->output.type, output, at, sum);
      }
    }
  }
}

/// A number that orders as the element does, with NaN as the largest.
EW_INLINE int64_t ew_rank_of(int32_t type, const void* data, int32_t index) {
  if (type != EW_FLOAT32) return ew_load_wide(type, data, index);
  const uint32_t bits = ew_load_word((const float*)data + index);
  const int32_t magnitude = (int32_t)(bits & 0x7FFFFFFF);
  return magnitude > 0x7F800000 ? INT32_MAX : bits >> 31 ? -magnitude : magnitude;
}

/// The position of the largest or smallest stored value. The first NaN counts as either.
EW_KERNEL void ew_find_extreme(const ew_lanes* lanes, int largest, int last_of_equals, const void* input,
                               void* output) {
  const int32_t type = lanes->input.type;
  EW_FOR_EACH_LANE(lanes) {
    int32_t found = start;
    int64_t best = ew_rank_of(type, input, start);
    for (int32_t i = start; i != end; i += lanes->inner) {
      const int64_t value = ew_rank_of(type, input, i);
      const int is_nan = type == EW_FLOAT32 && value == INT32_MAX;
      if (is_nan || (value == best ? last_of_equals : (value > best) == (largest != 0))) {
        found = i;
        best = value;
      }
      if (is_nan) break;
    }
    ew_store_wide(lanes->output.type, output, lane, (found - start) / lanes->inner);
  }
}

/// The `count` largest or smallest values of each lane, the most extreme first, and their positions, which have the
/// output's type. Equal values keep their order.
EW_KERNEL void ew_top_values(const ew_lanes* lanes, int32_t count, int largest, const void* input, void* values,
                             void* positions) {
  const int32_t type = lanes->input.type, size = ew_size_of(type), inner = lanes->inner;
  EW_FOR_EACH_LANE(lanes) {
    int32_t latest = -1;
    int64_t ceiling = INT64_MAX;
    for (int32_t place = 0; place < count; ++place) {
      int32_t found = -1;
      int64_t best = 0;
      for (int32_t i = start; i != end; i += inner) {
        const int64_t value = largest ? ew_rank_of(type, input, i) : ~ew_rank_of(type, input, i);
        if ((value < ceiling || (value == ceiling && i > latest)) && (found < 0 || value > best)) {
          found = i;
          best = value;
        }
      }
      const int32_t at = (lane / inner * count + place) * inner + lane % inner;
      memcpy((char*)values + at * size, (const char*)input + found * size, (size_t)size);
      ew_store_wide(lanes->output.type, positions, at, (found - start) / inner);
      latest = found;
      ceiling = best;
    }
  }
}

/// TFLite's recipe for scaling int8 lanes to unit length. The output has the scale 1 / 128.
EW_KERNEL void ew_unit_length_s8(const ew_lanes* lanes, const int8_t* input, int8_t* output) {
  const int32_t zero_point = lanes->input.zero_point;
  EW_FOR_EACH_LANE(lanes) {
    int64_t squares = 0;
    for (int32_t i = start; i != end; i += lanes->inner) squares += (input[i] - zero_point) * (input[i] - zero_point);
    int shift = 0;
    const int32_t multiplier = ew_inverse_sqrt(ew_saturate(squares, 32), &shift);
    for (int32_t i = start; i != end; i += lanes->inner) {
      output[i] = (int8_t)ew_saturate(ew_apply(input[i] - zero_point, multiplier, shift + 7), 8);
    }
  }
}

#endif  // EDGEWISE_MICRO_KERNELS_LANES_H_
