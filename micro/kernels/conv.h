// Int8 convolution with one group: each tile's patches are gathered, and multiplied by all the filters.
#ifndef EDGEWISE_MICRO_KERNELS_CONV_H_
#define EDGEWISE_MICRO_KERNELS_CONV_H_

#include "micro/kernels/add.h"
#include "micro/kernels/finish.h"
#include "micro/kernels/loops.h"

/// A sum that follows the convolution, whose own result then exists only a tile at a time.
typedef struct {
  void (*kernel)(const ew_add* add, const int8_t* coarse, const int8_t* fine, int8_t* output, int32_t count);
  const ew_add* add;
  const int8_t* other;
  int other_is_coarse;
  int8_t* tile;  ///< Room for 4 output pixels.
} ew_residual;

/// Rows are short, and a C library's memcpy may move single bytes. A row's last piece overlaps the one before.
EW_INLINE void ew_copy_rows(int8_t* to, int32_t to_step, const int8_t* from, int32_t from_step, int32_t rows,
                            int32_t length) {
#ifdef EW_HELIUM
  if (length <= 16) {
    const mve_pred16_t lanes = vctp8q((uint32_t)length);
    for (; rows > 0; --rows, to += to_step, from += from_step) vstrbq_p_s8(to, vldrbq_z_s8(from, lanes), lanes);
    return;
  }
  const int32_t last = length - 16;
  for (; rows > 0; --rows, to += to_step, from += from_step) {
    for (int32_t i = 0; i < last; i += 16) vstrbq_s8(to + i, vldrbq_s8(from + i));
    vstrbq_s8(to + last, vldrbq_s8(from + last));
  }
#else
  for (; rows > 0; --rows, to += to_step, from += from_step) {
    int8_t* target = to;
    const int8_t* source = from;
    for (const int8_t* end = from + (length & ~15); source != end; source += 16, target += 16) {
      ew_store_word(target, ew_load_word(source));
      ew_store_word(target + 4, ew_load_word(source + 4));
      ew_store_word(target + 8, ew_load_word(source + 8));
      ew_store_word(target + 12, ew_load_word(source + 12));
    }
    if ((length & 15) == 0) continue;
    if (length < 4) {
      target[0] = source[0], target[length >> 1] = source[length >> 1], target[length - 1] = source[length - 1];
      continue;
    }
    for (const int8_t* end = from + length - 4; source < end; source += 4, target += 4) {
      ew_store_word(target, ew_load_word(source));
    }
    ew_store_word(to + length - 4, ew_load_word(from + length - 4));
  }
#endif
}

/// Rounds the length up to a whole word.
EW_INLINE void ew_fill_patch(int8_t* patch, int32_t value, int32_t length) {
  const int8_t* end = patch + length;
  const uint32_t word = (uint8_t)value * 0x01010101U;
  for (const int8_t* whole = patch + (length & ~15); patch != whole; patch += 16) {
#ifdef EW_HELIUM
    vstrbq_s8(patch, vdupq_n_s8((int8_t)value));
#else
    ew_store_word(patch, word), ew_store_word(patch + 4, word);
    ew_store_word(patch + 8, word), ew_store_word(patch + 12, word);
#endif
  }
  for (; patch < end; patch += 4) ew_store_word(patch, word);
}

EW_KERNEL void ew_gather_patch(const ew_layer* layer, const int8_t* input, const ew_pixel* pixel, int8_t* patch) {
  const ew_window* window = &layer->window;
  const ew_span rows = ew_span_at(&window->y, pixel->y), columns = ew_span_at(&window->x, pixel->x);
  const int32_t channels = window->input_channels, patch_row = window->x.size * channels;
  if (rows.count != window->y.size || columns.count != window->x.size) {
    ew_fill_patch(patch, layer->input_zero_point, window->y.size * patch_row);
    if (rows.count == 0 || columns.count == 0) return;
    patch += rows.first * patch_row + columns.first * channels;
  }
  input += ew_window_start(window, pixel->image, rows, columns);
  if (window->x.dilation == 1) {
    ew_copy_rows(patch, patch_row, input, ew_row_step(window), rows.count, columns.count * channels);
    return;
  }
  for (int32_t i = 0; i < columns.count; ++i, patch += channels, input += ew_column_step(window)) {
    ew_copy_rows(patch, patch_row, input, ew_row_step(window), rows.count, channels);
  }
}

/// Pixels are written in order, so the output may overlap input that no later tile reads. With Helium, a pointwise
/// layer reads its input in place, and so also needs that of the tile being written.
EW_KERNEL void ew_conv_s8(const ew_linear* linear, const int8_t* input, int8_t* output, void* scratch,
                          const ew_residual* residual) {
  const ew_layer* layer = linear->layer;
  const ew_window* window = &layer->window;
  const int32_t depth = ew_patch_size(window), padded = ew_round_up(depth, 4);
  const int32_t channels = window->output_channels, pixels = ew_pixel_count(window);
#ifdef EW_PLAIN
  const int in_place = 0;
#else
  const int in_place = ew_is_pointwise(window);
#endif
  const int consecutive = in_place && window->y.stride == 1 && window->x.stride == 1;
  int8_t* free_scratch = (int8_t*)scratch + (in_place ? 0 : EW_TILE * padded);
  ew_pixel pixel = {0, 0, 0};
  ew_tile tile;
  for (int32_t first = 0; first < pixels; first += EW_TILE, output += tile.pixels * channels) {
    const int8_t* patches[EW_TILE];
    tile.pixels = ew_min(pixels - first, EW_TILE);
    if (consecutive && tile.pixels == EW_TILE) {
      patches[0] = input + first * depth;
      patches[1] = patches[0] + depth, patches[2] = patches[1] + depth, patches[3] = patches[2] + depth;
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
    ew_ready_patches(layer, patches, depth, free_scratch);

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
      residual->kernel(residual->add, residual->other_is_coarse ? other : results,
                       residual->other_is_coarse ? results : other, output, tile.pixels * channels);
    }
  }
}

#endif  // EDGEWISE_MICRO_KERNELS_CONV_H_
