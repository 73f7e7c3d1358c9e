// Int8 convolution with one group: each tile's patches are gathered, and multiplied by all the filters.
#ifndef EDGEWISE_MICRO_KERNELS_CONV_H_
#define EDGEWISE_MICRO_KERNELS_CONV_H_

#include "micro/kernels/finish.h"
#include "micro/kernels/loops.h"
#include "micro/kernels/pairs.h"
#include "micro/kernels/patches.h"

/// A sum that follows the convolution, whose own result then exists only a tile at a time.
typedef struct {
  ew_pair_kernel* kernel;
  const void* parameters;
  const int8_t* other;
  int other_is_first;
  int8_t* tile;  ///< Room for 4 output pixels.
} ew_residual;

/// Pixels are written in order, so the output may overlap input that no later tile reads. With Helium, a pointwise
/// layer reads its input in place, and so also needs that of the tile being written.
EW_KERNEL void ew_conv_s8(const ew_linear* linear, const int8_t* input, int8_t* output, void* scratch,
                          const ew_residual* residual) {
  const ew_layer* layer = linear->layer;
  const ew_window* window = &layer->window;
  const int32_t depth = ew_patch_size(window), padded = ew_round_up(depth, 4);
  const int32_t channels = window->output_channels, pixels = ew_pixel_count(window);
#if defined(EW_PLAIN) && !defined(EW_LONG_PRODUCTS)
  const int in_place = 0;
#else
  const int in_place = ew_is_pointwise(window);
#endif
  const int consecutive = in_place && window->y.stride == 1 && window->x.stride == 1;
  // A gathered patch fills whole words, and what lies past its end does not matter if the filters have zeros there.
  const int32_t readable = !in_place && layer->filter_step == padded ? padded : depth;
  int8_t* free_scratch = (int8_t*)scratch + (in_place ? 0 : EW_TILE * padded);
  ew_pixel pixel = {0, 0, 0};
  ew_tile tile;
  for (int32_t first = 0; first < pixels; first += EW_TILE, output += tile.pixels * channels) {
    const int8_t* patches[EW_TILE];
    tile.pixels = ew_min(pixels - first, EW_TILE);
    if (consecutive && tile.pixels == EW_TILE) {
      patches[0] = input + first * depth;
      patches[1] = patches[0] + depth;
      patches[2] = patches[1] + depth;
      patches[3] = patches[2] + depth;
    } else if (!in_place && ew_gather_inner_tile(window, input, &pixel, (int8_t*)scratch, padded)) {
      patches[0] = (int8_t*)scratch;
      patches[1] = patches[0] + padded;
      patches[2] = patches[1] + padded;
      patches[3] = patches[2] + padded;
      pixel.x += EW_TILE - 1;
      ew_next_pixel(window, &pixel);
    } else {
      for (int32_t i = 0; i < tile.pixels; ++i, ew_next_pixel(window, &pixel)) {
        if (in_place) {
          const int32_t row = pixel.image * window->y.input + pixel.y * window->y.stride;
          patches[i] = input + (consecutive ? first + i : row * window->x.input + pixel.x * window->x.stride) * depth;
        } else {
          patches[i] = (int8_t*)scratch + i * padded;
          ew_gather_patch(layer, input, &pixel, (int8_t*)scratch + i * padded);
        }
      }
      for (int32_t i = tile.pixels; i < EW_TILE; ++i) patches[i] = patches[0];
    }
    ew_ready_patches(layer, patches, readable, free_scratch);

    int8_t* results = residual != NULL ? residual->tile : output;
    for (int32_t c = 0; c < channels; c += EW_BLOCK) {
      tile.first_channel = c;
      tile.channels = ew_min(channels - c, EW_BLOCK);
      const int8_t* weights = (const int8_t*)linear->weights + c * layer->filter_step;
      ew_tile_sums(layer, patches, depth, weights, ew_block_bias(linear, c), &tile);
      linear->finish(linear, &tile, results + c);
    }
    if (residual != NULL) {
      const int8_t* other = residual->other + first * channels;
      residual->kernel(residual->parameters, residual->other_is_first ? other : results,
                       residual->other_is_first ? results : other, output, tile.pixels * channels);
    }
  }
}

#endif  // EDGEWISE_MICRO_KERNELS_CONV_H_
