// How the convolutions that need no scratch walk their operands. They take groups, and may be transposed.
#ifndef EDGEWISE_MICRO_KERNELS_RUNS_H_
#define EDGEWISE_MICRO_KERNELS_RUNS_H_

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
  if (layer->groups == 1 && runs.input_across == runs.length && runs.weight_across == runs.length) {
    runs.length *= runs.columns;
    runs.columns = 1;
  }
  return runs;
}

/// Output channels that are summed together: 4 of them, or one 4 times over.
typedef struct {
  int32_t count;
  int32_t input;       ///< The first one's first input channel.
  int32_t input_step;  ///< 1 in a depthwise layer, where runs have one element. Else 0.
  int32_t filter_step;
} ew_quad;

EW_INLINE ew_quad ew_quad_at(const ew_layer* layer, int32_t channel) {
  const int32_t outputs = layer->window.output_channels, inputs = layer->window.input_channels;
  ew_quad quad = {4, 0, 0, layer->filter_step};
  int32_t end = outputs;
  if (layer->groups > 1 && layer->groups == outputs && layer->groups == inputs) {
    quad.input = channel;
    quad.input_step = 1;
  } else if (layer->groups > 1) {
    const int32_t size = outputs / layer->groups, group = channel / size;
    quad.input = group * (inputs / layer->groups);
    end = (group + 1) * size;
  }
  if (channel + 4 > end) {
    quad.count = 1;
    quad.input_step = quad.filter_step = 0;
  }
  return quad;
}

/// Visits each run, which starts `i` after the first input and `j` after the first weight.
#define EW_FOR_EACH_RUN(runs)                                                                             \
  for (int32_t row = 0; row < (runs)->rows; ++row)                                                        \
    for (int32_t n = (runs)->columns, i = row * (runs)->input_down, j = row * (runs)->weight_down; n > 0; \
         --n, i += (runs)->input_across, j += (runs)->weight_across)

#endif  // EDGEWISE_MICRO_KERNELS_RUNS_H_
