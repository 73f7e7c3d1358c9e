// Integer convolutions of the kinds that conv.h lacks: int16, grouped, transposed, or with asymmetric weights.
#ifndef EDGEWISE_MICRO_KERNELS_CONV_INTEGER_H_
#define EDGEWISE_MICRO_KERNELS_CONV_INTEGER_H_

#include "micro/kernels/loops.h"
#include "micro/kernels/runs.h"

/// How a sum becomes a number of the output's steps.
enum { EW_SUMS_RAW, EW_SUMS_NARROW, EW_SUMS_WIDE, EW_SUMS_TO_EVEN };

typedef struct {
  int32_t input_type;  ///< int8 or int16.
  int32_t bias_type;   ///< int32 or int64.
  int32_t rule;
  int32_t transposed;
} ew_integer_layer;

EW_KERNEL int32_t ew_apply_wide(int64_t x, int32_t multiplier, int32_t shift) {
  return ew_rescale_wide(x, multiplier, shift);
}

EW_INLINE int32_t ew_steps_of_sum(const ew_linear* linear, const ew_integer_layer* form, int32_t channel, int64_t sum) {
  int64_t bias = 0;
  if (linear->bias != NULL && form->bias_type == EW_INT64) {
    EW_MOVE(&bias, (const char*)linear->bias + 8 * channel, 8);
  } else if (linear->bias != NULL) {
    bias = ((const int32_t*)linear->bias)[channel];
  }
  sum = (int64_t)((uint64_t)sum + (uint64_t)bias);
  if (form->rule == EW_SUMS_RAW) return (int32_t)sum;
  const int32_t at = channel * linear->layer->factor_step;
  if (form->rule == EW_SUMS_NARROW) return ew_apply((int32_t)sum, linear->multipliers[at], linear->shifts[at]);
  if (form->rule == EW_SUMS_WIDE) return ew_apply_wide(sum, linear->multipliers[at], linear->shifts[at]);
  float factor;
  EW_MOVE(&factor, linear->multipliers + at, sizeof(factor));
  return ew_round((form->input_type == EW_INT8 ? (float)(int32_t)sum : (float)sum) * factor, 1);
}

/// The usual ending of an int16 layer: an int64 bias, EW_SUMS_WIDE, and an int16 output whose zero point is 0.
EW_KERNEL void ew_finish_s16(const ew_linear* linear, int32_t channel, const int64_t* sums, int32_t count,
                             int16_t* output) {
  const int32_t step = linear->layer->factor_step, low = linear->layer->output.min, high = linear->layer->output.max;
  const int32_t* multipliers = linear->multipliers + channel * step;
  const int8_t* shifts = linear->shifts + channel * step;
  const int32_t* bias = (const int32_t*)linear->bias + 2 * channel;
  for (const int64_t* end = sums + count; sums != end; ++sums, bias += 2, multipliers += step, shifts += step) {
    const int64_t sum = (int64_t)((uint64_t)*sums + ((uint64_t)ew_load_word(bias + 1) << 32 | ew_load_word(bias)));
    int32_t steps;
    if (sum == (int32_t)sum && *shifts < 0 && (uint32_t)*multipliers < 0x7FFF8000) {  // Nothing saturates.
      const int32_t halves = (int32_t)((int64_t)(int32_t)sum * ((*multipliers + 0x8000) >> 16) >> 15) >> ~*shifts;
      steps = (halves >> 1) + (halves & 1);
    } else {
      steps = ew_apply_wide(sum, *multipliers, *shifts);
    }
    *output++ = (int16_t)ew_clamp(steps, low, high);
  }
}

/// So many products of an int16 and an int8 fit in 32 bits.
enum { EW_MOST_PRODUCTS = 504 };

/// For int16 inputs and weights whose zero points are 0, with at most EW_MOST_PRODUCTS taps.
EW_KERNEL void ew_quad_sums_s16(const ew_runs* runs, const ew_quad* quad, const int16_t* input, const int8_t* weights,
                                int64_t* sums) {
  const int32_t step = quad->filter_step, across = quad->input_step;
  const int32_t length = runs->length;
  if (length < 8 && runs->rows * runs->columns * length <= EW_MOST_PRODUCTS) {
    int32_t s0 = 0, s1 = 0, s2 = 0, s3 = 0;
    EW_FOR_EACH_RUN(runs) {
      const int16_t* x = input + i;
      const int8_t* w = weights + j;
      if (across != 0) {
        s0 += x[0] * w[0];
        s1 += x[1] * w[step];
        s2 += x[2] * w[2 * step];
        s3 += x[3] * w[3 * step];
        continue;
      }
      for (const int16_t* end = x + length; x != end; ++x, ++w) {
        s0 += *x * w[0];
        s1 += *x * w[step];
        s2 += *x * w[2 * step];
        s3 += *x * w[3 * step];
      }
    }
    sums[0] = s0;
    sums[1] = s1;
    sums[2] = s2;
    sums[3] = s3;
    return;
  }
  sums[0] = sums[1] = sums[2] = sums[3] = 0;
  EW_FOR_EACH_RUN(runs) {
    for (int32_t k = 0; k < length; k += EW_MOST_PRODUCTS) {
      int32_t part[4];
      ew_four_rows_s16(input + i + k, weights + j + k, step, ew_min(length - k, EW_MOST_PRODUCTS), part);
      sums[0] += part[0];
      sums[1] += part[1];
      sums[2] += part[2];
      sums[3] += part[3];
    }
  }
}

EW_KERNEL int64_t ew_any_sum(const ew_runs* runs, int32_t type, const void* input, int32_t start, int32_t offset,
                             const int8_t* weights, int32_t zero_point) {
  int64_t sum = 0;
  const int32_t length = runs->length;
  EW_FOR_EACH_RUN(runs) {
    if (type == EW_INT8) {
      const int8_t *x = (const int8_t*)input + start + i, *w = weights + j;
      for (const int8_t* end = x + length; x != end;) sum += (int64_t)(*x++ + offset) * (*w++ - zero_point);
    } else {
      const int16_t* x = (const int16_t*)input + start + i;
      for (int32_t k = 0; k < length; ++k) sum += (int64_t)(x[k] + offset) * (weights[j + k] - zero_point);
    }
  }
  return sum;
}

/// With int8 weights. `weight_zero_points` is null, or has one for each output channel.
EW_KERNEL void ew_conv_integer(const ew_linear* linear, const ew_integer_layer* form, const int8_t* weight_zero_points,
                               const void* input, void* output) {
  const ew_layer* layer = linear->layer;
  const ew_window* window = &layer->window;
  const int symmetric_16 = form->input_type == EW_INT16 && layer->input_offset == 0 && weight_zero_points == NULL &&
                           window->y.size * window->x.size <= EW_MOST_PRODUCTS;
  const int usual_ending = symmetric_16 && form->rule == EW_SUMS_WIDE && linear->bias != NULL &&
                           layer->output.type == EW_INT16 && layer->output.zero_point == 0;
  ew_pixel pixel = {0, 0, 0};
  for (int32_t written = 0; pixel.image < window->batch; ew_next_pixel(window, &pixel)) {
    const ew_runs runs = ew_runs_at(layer, &pixel, form->transposed);
    for (int32_t c = 0; c < window->output_channels;) {
      const ew_quad quad = ew_quad_at(layer, c);
      const int32_t start = runs.input + quad.input;
      const int8_t* weights = (const int8_t*)linear->weights + runs.weight + c * layer->filter_step;
      int64_t sums[4];
      if (symmetric_16) ew_quad_sums_s16(&runs, &quad, (const int16_t*)input + start, weights, sums);
      if (usual_ending) {
        ew_finish_s16(linear, c, sums, quad.count, (int16_t*)output + written);
        c += quad.count;
        written += quad.count;
        continue;
      }
      for (int32_t i = 0; i < quad.count; ++i, ++c) {
        const int64_t sum = symmetric_16 ? sums[i]
                                         : ew_any_sum(&runs, form->input_type, input, start + i * quad.input_step,
                                                      layer->input_offset, weights + i * quad.filter_step,
                                                      weight_zero_points != NULL ? weight_zero_points[c] : 0);
        ew_store(layer->output.type, output, written++,
                 ew_from_steps(&layer->output, ew_steps_of_sum(linear, form, c, sum)));
      }
    }
  }
}

#endif  // EDGEWISE_MICRO_KERNELS_CONV_INTEGER_H_
