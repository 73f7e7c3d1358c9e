// Products of two computed matrices. The layer's window has A's rows as its batch.
#ifndef EDGEWISE_MICRO_KERNELS_MATMUL_H_
#define EDGEWISE_MICRO_KERNELS_MATMUL_H_

#include "micro/kernels/conv_float.h"
#include "micro/kernels/conv_integer.h"
#include "micro/kernels/finish.h"
#include "micro/kernels/reduce.h"
#include "micro/kernels/walk.h"

typedef struct {
  /// Elements from one row of A, or column of B, to the next; and from one value in it to the next.
  int32_t a_line, a_step, b_line, b_step;
  int32_t b_type, b_zero_point;
  ew_walk matrices;  ///< Where A's and B's start.
} ew_matmul;

/// ew_matmul_s8 keeps one B and a tile of A, in lines of whole words, and that tile widened.
EW_INLINE int32_t ew_matmul_s8_scratch_bytes(const ew_window* window) {
  return (window->output_channels + 3 * EW_TILE) * ew_round_up(window->input_channels, 4);
}

/// ew_matmul_f32 keeps each operand whose lines are not in one piece.
EW_INLINE int32_t ew_matmul_f32_scratch_bytes(const ew_matmul* matmul, const ew_window* window) {
  const int32_t lines = (matmul->a_step != 1 ? window->batch : 0) + (matmul->b_step != 1 ? window->output_channels : 0);
  return 4 * lines * window->input_channels;
}

EW_INLINE void ew_copy_lines(int32_t element_size, int32_t lines, int32_t depth, const void* from, int32_t line,
                             int32_t step, void* to, int32_t to_line) {
  const ew_walk walk = {2, {{depth, step, 1}, {lines, line, to_line}}};
  ew_copy(&walk, element_size, from, to);
}

/// B's lines take the place of filters, with the layer's `filter_step` between them. What its zero point adds is then
/// the same along a row.
EW_KERNEL void ew_matmul_s8(const ew_matmul* matmul, const ew_linear* linear, const int8_t* a, const int8_t* b,
                            int8_t* output, void* scratch) {
  const ew_layer* layer = linear->layer;
  const int32_t rows = layer->window.batch, depth = layer->window.input_channels;
  const int32_t columns = layer->window.output_channels, line = layer->filter_step;
  int8_t *filters = (int8_t*)scratch, *gathered = filters + columns * line;
  ew_tile tile;
  EW_FOR_EACH_PAIR(&matmul->matrices) {
    ew_copy_lines(1, columns, depth, b + j, matmul->b_line, matmul->b_step, filters, line);
    for (int32_t first = 0; first < rows; first += EW_TILE, output += tile.pixels * columns) {
      tile.pixels = ew_min(rows - first, EW_TILE);
      const int8_t* start = a + i + first * matmul->a_line;
      if (matmul->a_step != 1)
        ew_copy_lines(1, tile.pixels, depth, start, matmul->a_line, matmul->a_step, gathered, line);
      const int8_t* patches[EW_TILE];
      int32_t excess[EW_TILE];
      for (int32_t p = 0; p < EW_TILE; ++p) {
        const int32_t own = ew_min(p, tile.pixels - 1);
        patches[p] = matmul->a_step != 1 ? gathered + own * line : start + own * matmul->a_line;
        const int32_t total = ew_total_s8(patches[p], depth) + depth * layer->input_offset;
        excess[p] = (int32_t)((uint32_t)-total * (uint32_t)matmul->b_zero_point);
      }
      ew_ready_patches(layer, patches, depth, gathered + EW_TILE * line);
      for (int32_t c = 0; c < columns; c += EW_BLOCK) {
        tile.first_channel = c;
        tile.channels = ew_min(columns - c, EW_BLOCK);
        ew_tile_sums(layer, patches, depth, filters + c * line, ew_block_bias(linear, c), &tile);
        for (int32_t p = 0; p < tile.pixels; ++p) {
          int32_t* sum = tile.sums + EW_SUM(p, 0);
#ifdef EW_HELIUM
          for (int32_t k = 0; k < tile.channels; k += 4)
            vstrwq_s32(sum + k, vaddq_n_s32(vldrwq_s32(sum + k), excess[p]));
#else
          for (int32_t k = 0; k < tile.channels; ++k, sum += EW_SUM(0, 1)) *sum = ew_wrapping_add(*sum, excess[p]);
#endif
        }
        linear->finish(linear, &tile, output + c);
      }
    }
  }
}

/// For integers of up to 16 bits. `zero_points` is null, or has one for each of B's columns.
EW_KERNEL void ew_matmul_integer(const ew_matmul* matmul, const ew_linear* linear, const ew_integer_layer* form,
                                 const int8_t* zero_points, const void* a, const void* b, void* output) {
  const ew_layer* layer = linear->layer;
  const int32_t depth = layer->window.input_channels, columns = layer->window.output_channels;
  const int32_t size = layer->window.batch * columns;
  EW_FOR_EACH_PAIR(&matmul->matrices) {
    for (int32_t result = 0; result < size; ++result) {
      const int32_t column = result % columns, zero = zero_points != NULL ? zero_points[column] : matmul->b_zero_point;
      int32_t x = i + result / columns * matmul->a_line, y = j + column * matmul->b_line;
      int64_t sum = 0;
      for (int32_t k = 0; k < depth; ++k, x += matmul->a_step, y += matmul->b_step) {
        sum +=
            (int64_t)(ew_load(form->input_type, a, x) + layer->input_offset) * (ew_load(matmul->b_type, b, y) - zero);
      }
      ew_store(layer->output.type, output, at * size + result,
               ew_from_steps(&layer->output, ew_steps_of_sum(linear, form, column, sum)));
    }
  }
}

EW_KERNEL void ew_matmul_f32(const ew_matmul* matmul, const ew_linear* linear, float low, float high, const float* a,
                             const float* b, float* output, void* scratch) {
  const ew_window* window = &linear->layer->window;
  const int32_t rows = window->batch, depth = window->input_channels, columns = window->output_channels;
  float *lines = (float*)scratch, *filters = lines + (matmul->a_step != 1 ? rows * depth : 0);
  ew_linear product = *linear;
  EW_FOR_EACH_PAIR(&matmul->matrices) {
    if (matmul->a_step != 1) ew_copy_lines(4, rows, depth, a + i, matmul->a_line, matmul->a_step, lines, depth);
    if (matmul->b_step != 1) ew_copy_lines(4, columns, depth, b + j, matmul->b_line, matmul->b_step, filters, depth);
    product.weights = matmul->b_step != 1 ? filters : b + j;
    ew_conv_f32(&product, 0, low, high, matmul->a_step != 1 ? lines : a + i, output + at * rows * columns);
  }
}

#endif  // EDGEWISE_MICRO_KERNELS_MATMUL_H_
