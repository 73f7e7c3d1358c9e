// Int8 dense layers with too few rows to fill a tile.
#ifndef EDGEWISE_MICRO_KERNELS_DENSE_H_
#define EDGEWISE_MICRO_KERNELS_DENSE_H_

#include "micro/kernels/finish.h"
#include "micro/kernels/loops.h"

/// Whether a layer of one group is better served by ew_dense_s8 than by ew_conv_s8: each patch is a whole image.
EW_INLINE int ew_suits_dense(const ew_window* window) {
  const ew_axis *y = &window->y, *x = &window->x;
  return ew_pixel_count(window) == window->batch && window->batch < 3 && y->size == y->input && x->size == x->input &&
         y->padding == 0 && x->padding == 0 && y->dilation == 1 && x->dilation == 1;
}

EW_KERNEL void ew_dense_s8(const ew_linear* linear, const int8_t* input, int8_t* output) {
  const ew_layer* layer = linear->layer;
  const int32_t depth = ew_patch_size(&layer->window), channels = layer->window.output_channels;
  ew_tile tile;
  tile.pixels = 1;
  for (int32_t row = 0; row < layer->window.batch; ++row, input += depth, output += channels) {
    for (int32_t c = 0; c < channels; c += EW_BLOCK) {
      tile.first_channel = c;
      tile.channels = ew_min(channels - c, EW_BLOCK);
      ew_row_sums(input, layer->input_offset, (const int8_t*)linear->weights + c * layer->filter_step,
                  layer->filter_step, depth, ew_block_bias(linear, c), tile.channels, tile.sums, EW_SUM(0, 1));
      linear->finish(linear, &tile, output + c);
    }
  }
}

#endif  // EDGEWISE_MICRO_KERNELS_DENSE_H_
