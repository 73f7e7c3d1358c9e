// Convolutions of every other kind, an output at a time: float, int16, grouped, transposed, or with asymmetric weights.
#ifndef EDGEWISE_MICRO_KERNELS_DIRECT_H_
#define EDGEWISE_MICRO_KERNELS_DIRECT_H_

#include "micro/kernels/linear.h"

/// The products of one output, as `rows` by `columns` runs of `length` elements.
typedef struct {
  int32_t input, weight;
  int32_t rows, input_down, weight_down;
  int32_t columns, input_across, weight_across;
  int32_t length;
} ew_runs;

/// For a transposed convolution without dilation: taps rise by the stride as their sources fall by one.
EW_INLINE ew_span ew_transposed_span_at(const ew_axis* axis, int32_t position) {
  const int32_t reach = position + axis->padding;
  ew_span span = {0, 0, 0};
  if (reach < 0) return span;
  span.source = ew_min(reach / axis->stride, axis->input - 1);
  span.first = reach - span.source * axis->stride;
  if (span.first < axis->size) span.count = ew_min((axis->size - 1 - span.first) / axis->stride, span.source) + 1;
  return span;
}

EW_KERNEL ew_runs ew_runs_at(const ew_layer* layer, const ew_pixel* pixel, int transposed) {
  const ew_window* window = &layer->window;
  const ew_span rows = transposed ? ew_transposed_span_at(&window->y, pixel->y) : ew_span_at(&window->y, pixel->y);
  const ew_span columns = transposed ? ew_transposed_span_at(&window->x, pixel->x) : ew_span_at(&window->x, pixel->x);
  ew_runs runs = {0, 0, 0, 0, 0, 0, 0, 0, 0};
  if (rows.count == 0 || columns.count == 0) return runs;
  runs.input = ew_window_start(window, pixel->image, rows, columns);
  runs.weight = (rows.first * window->x.size + columns.first) * layer->tap_step;
  runs.rows = rows.count;
  runs.input_down = transposed ? -ew_row_step(window) : ew_row_step(window);
  runs.weight_down = (transposed ? window->y.stride : 1) * window->x.size * layer->tap_step;
  runs.columns = columns.count;
  runs.input_across = transposed ? -ew_column_step(window) : ew_column_step(window);
  runs.weight_across = (transposed ? window->x.stride : 1) * layer->tap_step;
  runs.length = window->input_channels / layer->groups;
  if (runs.input_across == runs.length && runs.weight_across == runs.length) {
    runs.length *= runs.columns;
    runs.columns = 1;
  }
  return runs;
}

/// The first input channel that an output channel reads.
EW_INLINE int32_t ew_group_start(const ew_layer* layer, int32_t channel) {
  if (layer->groups == 1) return 0;
  return channel / (layer->window.output_channels / layer->groups) * (layer->window.input_channels / layer->groups);
}

EW_INLINE float ew_dot_f32(const float* x, const float* w, int32_t length, float sum) {
  const float* end = x + length;
  const float* fours_end = x + (length & ~3);
#if defined(EW_HELIUM) && (__ARM_FEATURE_MVE & 2)
  if (length >= 8) {
    float32x4_t sums = vdupq_n_f32(0);
    for (; x != fours_end; x += 4, w += 4) sums = vfmaq_f32(sums, vldrwq_f32(x), vldrwq_f32(w));
    sum += vgetq_lane_f32(sums, 0) + vgetq_lane_f32(sums, 1) + (vgetq_lane_f32(sums, 2) + vgetq_lane_f32(sums, 3));
  }
#endif
  for (; x != fours_end; x += 4, w += 4) sum += x[0] * w[0] + x[1] * w[1] + x[2] * w[2] + x[3] * w[3];
  while (x != end) sum += *x++ * *w++;
  return sum;
}

EW_KERNEL void ew_conv_f32(const ew_linear* linear, int transposed, float low, float high, const float* input,
                           float* output) {
  const ew_layer* layer = linear->layer;
  ew_pixel pixel = {0, 0, 0};
  for (int32_t left = ew_pixel_count(&layer->window); left > 0; --left, ew_next_pixel(&layer->window, &pixel)) {
    const ew_runs runs = ew_runs_at(layer, &pixel, transposed);
    for (int32_t c = 0; c < layer->window.output_channels; ++c) {
      const float* x = input + runs.input + ew_group_start(layer, c);
      const float* w = (const float*)linear->weights + runs.weight + c * layer->filter_step;
      float sum = 0;
      for (int32_t row = 0; row < runs.rows; ++row) {
        int32_t i = row * runs.input_down, j = row * runs.weight_down;
        for (int32_t n = runs.columns; n > 0; --n, i += runs.input_across, j += runs.weight_across) {
          sum = runs.length == 1 ? sum + x[i] * w[j] : ew_dot_f32(x + i, w + j, runs.length, sum);
        }
      }
      *output++ = ew_clamp_real(linear->bias != NULL ? sum + ((const float*)linear->bias)[c] : sum, low, high);
    }
  }
}

EW_INLINE int64_t ew_dot_s16(const int16_t* x, const int8_t* w, int32_t length, int64_t sum) {
  const int16_t* end = x + length;
#if defined(EW_HELIUM)
  for (const int16_t* whole = x + (length & ~7); x != whole; x += 8, w += 8) {
    sum = vmlaldavaq_s16(sum, vldrhq_s16(x), vldrbq_s16(w));
  }
#elif defined(EW_DSP)
  for (const int16_t* whole = x + (length & ~3); x != whole; x += 4, w += 4) {
    uint32_t even, odd = ew_load_word(w);
    int32_t part;
    __asm__(
        "sxtb16 %1, %2\n sxtb16 %2, %2, ror #8\n"
        "smulbb %0, %3, %1\n smlatb %0, %3, %2, %0\n smlabt %0, %4, %1, %0\n smlatt %0, %4, %2, %0"
        : "=&r"(part), "=&r"(even), "+&r"(odd)
        : "r"(ew_load_word(x)), "r"(ew_load_word(x + 2))
        : "cc");
    sum += part;
  }
#endif
  while (x != end) sum += (int64_t)*x++ * *w++;
  return sum;
}

/// How a sum becomes a number of the output's steps.
enum { EW_SUMS_RAW, EW_SUMS_NARROW, EW_SUMS_WIDE, EW_SUMS_TO_EVEN };

typedef struct {
  int32_t input_type;  ///< int8 or int16.
  int32_t bias_type;   ///< int32 or int64.
  int32_t rule;
  int32_t transposed;
} ew_integer_layer;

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
  if (form->rule == EW_SUMS_WIDE) return ew_rescale_wide(sum, linear->multipliers[at], ew_max(linear->shifts[at], -31));
  float factor;
  EW_MOVE(&factor, linear->multipliers + at, sizeof(factor));
  return ew_round((form->input_type == EW_INT8 ? (float)(int32_t)sum : (float)sum) * factor, 1);
}

/// With int8 weights. `weight_zero_points` is null, or has one for each output channel.
EW_KERNEL void ew_conv_integer(const ew_linear* linear, const ew_integer_layer* form, const int8_t* weight_zero_points,
                               const void* input, void* output) {
  const ew_layer* layer = linear->layer;
  const int32_t type = form->input_type, offset = layer->input_offset;
  const int symmetric_16 = type == EW_INT16 && offset == 0 && weight_zero_points == NULL;
  ew_pixel pixel = {0, 0, 0};
  int32_t written = 0;
  for (int32_t left = ew_pixel_count(&layer->window); left > 0; --left, ew_next_pixel(&layer->window, &pixel)) {
    const ew_runs runs = ew_runs_at(layer, &pixel, form->transposed);
    for (int32_t c = 0; c < layer->window.output_channels; ++c) {
      const int32_t start = runs.input + ew_group_start(layer, c);
      const int8_t* w = (const int8_t*)linear->weights + runs.weight + c * layer->filter_step;
      const int32_t zero_point = weight_zero_points != NULL ? weight_zero_points[c] : 0;
      int64_t sum = 0;
      for (int32_t row = 0; row < runs.rows; ++row) {
        int32_t i = start + row * runs.input_down, j = row * runs.weight_down;
        for (int32_t n = runs.columns; n > 0; --n, i += runs.input_across, j += runs.weight_across) {
          if (symmetric_16) {
            const int16_t* x = (const int16_t*)input + i;
            sum = runs.length == 1 ? sum + (int64_t)*x * w[j] : ew_dot_s16(x, w + j, runs.length, sum);
            continue;
          }
          for (int32_t k = 0; k < runs.length; ++k) {
            const int32_t x = type == EW_INT8 ? ((const int8_t*)input)[i + k] : ((const int16_t*)input)[i + k];
            sum += (int64_t)(x + offset) * (w[j + k] - zero_point);
          }
        }
      }
      const int32_t steps = ew_steps_of_sum(linear, form, c, sum);
      ew_store(layer->output.type, output, written++, ew_from_steps(&layer->output, steps));
    }
  }
}

#endif  // EDGEWISE_MICRO_KERNELS_DIRECT_H_
