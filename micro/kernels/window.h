// A window that slides over images [batch, height, width, channels].
#ifndef EDGEWISE_MICRO_KERNELS_WINDOW_H_
#define EDGEWISE_MICRO_KERNELS_WINDOW_H_

#include "micro/kernels/common.h"

typedef struct {
  int32_t input, output;  ///< Lengths.
  int32_t size, stride, dilation;
  int32_t padding;  ///< Before the input.
} ew_axis;

typedef struct {
  int32_t batch;
  ew_axis y, x;
  int32_t input_channels, output_channels;
} ew_window;

/// The taps of one axis that fall inside the input.
typedef struct {
  int32_t first, count;
  int32_t source;  ///< The input position of the first.
} ew_span;

/// An output pixel. All zeros is the first.
typedef struct {
  int32_t image, y, x;
} ew_pixel;

EW_INLINE int32_t ew_pixel_count(const ew_window* window) {
  return window->batch * window->y.output * window->x.output;
}

EW_INLINE void ew_next_pixel(const ew_window* window, ew_pixel* pixel) {
  if (++pixel->x < window->x.output) return;
  pixel->x = 0;
  if (++pixel->y < window->y.output) return;
  pixel->y = 0;
  ++pixel->image;
}

EW_INLINE ew_span ew_span_at(const ew_axis* axis, int32_t position) {
  ew_span span = {0, axis->size, position * axis->stride - axis->padding};
  if (span.source < 0) {
    span.first = (axis->dilation - 1 - span.source) / axis->dilation;
    span.count = ew_max(span.count - span.first, 0);
    span.source += span.first * axis->dilation;
  }
  if (span.source + (span.count - 1) * axis->dilation >= axis->input) {
    span.count = ew_max((axis->input - span.source + axis->dilation - 1) / axis->dilation, 0);
  }
  return span;
}

/// The input element at which a window's first tap inside the image begins.
EW_INLINE int32_t ew_window_start(const ew_window* window, int32_t image, ew_span rows, ew_span columns) {
  return ((image * window->y.input + rows.source) * window->x.input + columns.source) * window->input_channels;
}

/// Input elements from one tap to the next, down and across.
EW_INLINE int32_t ew_row_step(const ew_window* window) {
  return window->y.dilation * window->x.input * window->input_channels;
}
EW_INLINE int32_t ew_column_step(const ew_window* window) { return window->x.dilation * window->input_channels; }

#endif  // EDGEWISE_MICRO_KERNELS_WINDOW_H_
