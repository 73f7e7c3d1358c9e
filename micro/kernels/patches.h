// Gathering the input that each output pixel of an int8 convolution sees.
#ifndef EDGEWISE_MICRO_KERNELS_PATCHES_H_
#define EDGEWISE_MICRO_KERNELS_PATCHES_H_

#include "micro/kernels/linear.h"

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
      target[0] = source[0];
      target[length >> 1] = source[length >> 1];
      target[length - 1] = source[length - 1];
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

/// Moves a piece of each of a tile's patches.
#define EW_MOVE_PIECES(move, at)                                                    \
  move(to + (at), from + (at)), move(to + to_step + (at), from + from_step + (at)), \
      move(to + 2 * to_step + (at), from + 2 * from_step + (at)),                   \
      move(to + 3 * to_step + (at), from + 3 * from_step + (at))
#define EW_MOVE_BYTE(target, source) (*(target) = *(source))
#define EW_MOVE_WORD(target, source) ew_store_word(target, ew_load_word(source))
#define EW_MOVE_VECTOR(target, source) vstrbq_s8(target, vldrbq_s8(source))
#define EW_MOVE_LANES(target, source) vstrbq_p_s8(target, vldrbq_z_s8(source, lanes), lanes)

/// The usual case: 4 pixels side by side, whose windows lie inside the image. False for any other tile.
EW_KERNEL int ew_gather_inner_tile(const ew_window* window, const int8_t* from, const ew_pixel* pixel, int8_t* to,
                                   int32_t to_step) {
  const ew_axis *y = &window->y, *x = &window->x;
  const int32_t left = pixel->x * x->stride - x->padding, top = pixel->y * y->stride - y->padding;
  if (left < 0 || top < 0 || pixel->x + EW_TILE > x->output || x->dilation != 1 ||
      left + (EW_TILE - 1) * x->stride + x->size > x->input || top + (y->size - 1) * y->dilation >= y->input) {
    return 0;
  }
  const int32_t channels = window->input_channels, length = x->size * channels;
  const int32_t from_step = x->stride * channels, down = ew_row_step(window);
  from += ((pixel->image * y->input + top) * x->input + left) * channels;
  const int8_t* end = to + y->size * length;
#ifdef EW_HELIUM
  if (length < 16) {
    const mve_pred16_t lanes = vctp8q((uint32_t)length);
    for (; to != end; to += length, from += down) EW_MOVE_PIECES(EW_MOVE_LANES, 0);
  }
  for (; to != end; to += length, from += down) {
    for (int32_t i = 0; i < length - 16; i += 16) EW_MOVE_PIECES(EW_MOVE_VECTOR, i);
    EW_MOVE_PIECES(EW_MOVE_VECTOR, length - 16);
  }
#else
  for (; to != end; from += down - length) {
    const int8_t* row_end = to + length;
    for (; to + 4 <= row_end; to += 4, from += 4) EW_MOVE_PIECES(EW_MOVE_WORD, 0);
    for (; to != row_end; ++to, ++from) EW_MOVE_PIECES(EW_MOVE_BYTE, 0);
  }
#endif
  return 1;
}

#endif  // EDGEWISE_MICRO_KERNELS_PATCHES_H_
