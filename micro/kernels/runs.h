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

/// From one tap that meets an output to the next: how far the tap rises, and how far its source moves.
typedef struct {
  int32_t tap, source;
} ew_pace;

/// In a transposed convolution, that is the stride and the dilation without their common factor.
EW_INLINE ew_pace ew_pace_of(const ew_axis* axis, int transposed) {
  ew_pace pace = {1, axis->dilation};
  if (!transposed) return pace;
  int32_t common = axis->stride;
  for (int32_t rest = axis->dilation, next; rest != 0; common = rest, rest = next) next = common % rest;
  pace.tap = axis->stride / common;
  pace.source = -axis->dilation / common;
  return pace;
}

EW_INLINE ew_span ew_transposed_span_at(const ew_axis* axis, int32_t position, ew_pace pace) {
  ew_span span = {0, 0, 0};
  for (int32_t reach = position + axis->padding; span.first < axis->size && reach >= 0; reach -= axis->dilation) {
    span.source = reach / axis->stride;
    if (span.source * axis->stride == reach && span.source < axis->input) {
      span.count = ew_min((axis->size - 1 - span.first) / pace.tap, span.source / -pace.source) + 1;
      break;
    }
    ++span.first;
  }
  return span;
}

EW_KERNEL ew_runs ew_runs_at(const ew_layer* layer, const ew_pixel* pixel, int transposed) {
  const ew_window* window = &layer->window;
  const ew_pace down = ew_pace_of(&window->y, transposed), across = ew_pace_of(&window->x, transposed);
  const ew_span rows =
      transposed ? ew_transposed_span_at(&window->y, pixel->y, down) : ew_span_at(&window->y, pixel->y);
  const ew_span columns =
      transposed ? ew_transposed_span_at(&window->x, pixel->x, across) : ew_span_at(&window->x, pixel->x);
  ew_runs runs = {0, 0, 0, 0, 0, 0, 0, 0, 0};
  if (rows.count == 0 || columns.count == 0) return runs;
  runs.input = ew_window_start(window, pixel->image, rows, columns);
  runs.weight = (rows.first * window->x.size + columns.first) * layer->tap_step;
  runs.rows = rows.count;
  runs.input_down = down.source * window->x.input * window->input_channels;
  runs.weight_down = down.tap * window->x.size * layer->tap_step;
  runs.columns = columns.count;
  runs.input_across = across.source * window->input_channels;
  runs.weight_across = across.tap * layer->tap_step;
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
