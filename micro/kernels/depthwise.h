// Int8 depthwise convolution with one filter per channel, and weights [tap, channel].
#ifndef EDGEWISE_MICRO_KERNELS_DEPTHWISE_H_
#define EDGEWISE_MICRO_KERNELS_DEPTHWISE_H_

#include "micro/kernels/finish.h"
#include "micro/kernels/loops.h"

/// The taps of one of a tile's pixels. Those in the padding are left out, so the zero point cannot be in the bias.
typedef struct {
  const int8_t* input;
  ew_tap* taps;
  int32_t count;
  int32_t first;  ///< With the count and the columns, it tells whether the list still serves.
  int32_t columns;
} ew_tap_list;

/// Sets all but the taps themselves.
EW_KERNEL void ew_find_taps(const ew_window* window, const int8_t* input, const ew_pixel* pixel, ew_tap_list* list) {
  const ew_span rows = ew_span_at(&window->y, pixel->y), columns = ew_span_at(&window->x, pixel->x);
  list->count = rows.count * columns.count;
  list->first = rows.first * window->x.size + columns.first;
  list->columns = list->count > 0 ? columns.count : 0;
  list->input = list->count > 0 ? input + ew_window_start(window, pixel->image, rows, columns) : input;
}

EW_KERNEL void ew_list_taps(const ew_window* window, const ew_tap_list* list) {
  const int32_t channels = window->input_channels;
  const int32_t across = ew_column_step(window), down = ew_row_step(window), weights_down = window->x.size * channels;
  ew_tap row = {0, list->first * channels};
  for (ew_tap *tap = list->taps, *end = tap + list->count; tap != end; row.input += down, row.weight += weights_down) {
    ew_tap next = row;
    for (const ew_tap* row_end = tap + list->columns; tap != row_end; next.input += across, next.weight += channels) {
      *tap++ = next;
    }
  }
}

/// The channels from `first` on, which fill no vector.
EW_KERNEL void ew_depthwise_rest(const ew_depthwise_job* job, int32_t first, int32_t end) {
  for (int32_t c = first; c < end; ++c) {
    int32_t sum = job->bias[c];
    for (const ew_tap* tap = job->taps; tap != job->taps + job->tap_count; ++tap) {
      sum = ew_wrapping_add(sum, (job->input[tap->input + c] + job->input_offset) * job->weights[tap->weight + c]);
    }
    job->sums[EW_SUM(0, c)] = sum;
  }
}

/// Pixels are written in order, so the output may overlap input that neither this tile nor a later one reads.
EW_KERNEL void ew_depthwise_s8(const ew_linear* linear, const int8_t* input, int8_t* output, void* scratch) {
  const ew_window* window = &linear->layer->window;
  const int32_t channels = window->input_channels;
  ew_tap_list lists[EW_TILE];
  for (int32_t i = 0; i < EW_TILE; ++i) {
    const ew_tap_list empty = {input, (ew_tap*)scratch + i * window->y.size * window->x.size, 0, 0, 0};
    lists[i] = empty;
  }
  ew_pixel pixel = {0, 0, 0};
  // Before `inner_end`, a window that follows a whole one is whole too.
  const int32_t room = window->x.input + window->x.padding - (window->x.size - 1) * window->x.dilation;
  const int32_t inner_end = (room + window->x.stride - 1) / window->x.stride;
  const int32_t across = ew_min(window->x.stride, window->x.input) * channels;
  ew_tap_list latest = lists[0];
  ew_depthwise_job job;
  job.input_offset = linear->layer->input_offset;
  ew_tile tile;
  for (int32_t left = ew_pixel_count(window); left > 0; left -= EW_TILE, output += tile.pixels * channels) {
    tile.pixels = ew_min(left, EW_TILE);
    ew_tap_list* const end = lists + tile.pixels;
    for (ew_tap_list* list = lists; list != end; ++list, ew_next_pixel(window, &pixel)) {
      if (pixel.x > 0 && pixel.x < inner_end && latest.columns == window->x.size) {
        latest.input += across;
      } else {
        ew_find_taps(window, input, &pixel, &latest);
      }
      list->input = latest.input;
      if (latest.count == list->count && latest.first == list->first && latest.columns == list->columns) continue;
      list->count = latest.count;
      list->first = latest.first;
      list->columns = latest.columns;
      ew_list_taps(window, list);
    }
    for (int32_t c = 0; c < channels; c += EW_BLOCK) {
      const int32_t block = ew_min(channels - c, EW_BLOCK);
      tile.first_channel = c;
      tile.channels = block;
      job.weights = (const int8_t*)linear->weights + c;
      job.bias = ew_block_bias(linear, c);
      job.channels = block & -(int32_t)EW_DEPTHWISE_LANES;
      job.sums = tile.sums;
      for (const ew_tap_list* list = lists; list != end; ++list, job.sums += EW_SUM(1, 0)) {
        job.input = list->input + c;
        job.taps = list->taps;
        job.tap_count = list->count;
        const int32_t quick = list->count > 0 ? job.channels : 0;
        if (quick > 0) ew_depthwise_sums(&job);
        if (quick < block) ew_depthwise_rest(&job, quick, block);
      }
      linear->finish(linear, &tile, output + c);
    }
  }
}

#endif  // EDGEWISE_MICRO_KERNELS_DEPTHWISE_H_
