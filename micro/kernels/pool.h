// Maximum and average pools. Each writes its pixels in order, once it has read their own channel.
#ifndef EDGEWISE_MICRO_KERNELS_POOL_H_
#define EDGEWISE_MICRO_KERNELS_POOL_H_

#include "micro/kernels/window.h"

typedef struct {
  ew_window window;
  int32_t average;
  /// How much of the padding counts towards an average: above, below, left and right.
  int16_t counted[4];
  ew_format output;
} ew_pool;

/// The part of a window that lies in the image.
typedef struct {
  int32_t start, rows, columns;
  int32_t divisor;
} ew_pool_area;

EW_INLINE int32_t ew_counted_taps(ew_axis axis, int32_t position, const int16_t* counted) {
  axis.padding -= counted[0];
  axis.input += counted[0] + counted[1];
  return ew_span_at(&axis, position).count;
}

EW_KERNEL ew_pool_area ew_pool_area_at(const ew_pool* pool, const ew_pixel* pixel) {
  const ew_window* window = &pool->window;
  const ew_span rows = ew_span_at(&window->y, pixel->y), columns = ew_span_at(&window->x, pixel->x);
  ew_pool_area area = {0, 0, 0, 1};
  if (rows.count > 0 && columns.count > 0) {
    area.start = ew_window_start(window, pixel->image, rows, columns);
    area.rows = rows.count;
    area.columns = columns.count;
  }
  if (pool->average) {
    area.divisor = ew_max(
        ew_counted_taps(window->y, pixel->y, pool->counted) * ew_counted_taps(window->x, pixel->x, pool->counted + 2),
        1);
  }
  return area;
}

/// Takes the sum of the stored values, and rounds ties away from zero.
EW_INLINE int32_t ew_pool_average(const ew_pool* pool, const ew_pool_area* area, int32_t sum) {
  sum += (area->divisor - area->rows * area->columns) * pool->output.zero_point;
  return (sum > 0 ? sum + area->divisor / 2 : sum - area->divisor / 2) / area->divisor;
}

/// The int8 channels of a pixel that fill vectors. Returns how many those are.
EW_INLINE int32_t ew_pool_vectors(const ew_pool* pool, const ew_pool_area* area, const int8_t* input, int8_t* output) {
  int32_t c = 0;
#ifdef EW_PLAIN
  (void)pool, (void)area, (void)input, (void)output;
#else
  const int32_t channels = pool->window.input_channels, low = pool->output.min, high = pool->output.max;
  const int32_t down = ew_row_step(&pool->window), across = ew_column_step(&pool->window);
#define EW_FOR_EACH_TAP(x)                       \
  for (int32_t row = 0; row < area->rows; ++row) \
    for (const int8_t *x = input + c + row * down, *end = x + area->columns * across; x != end; x += across)
#ifdef EW_HELIUM
  for (; !pool->average && c < channels; c += 16) {
    const mve_pred16_t lanes = vctp8q((uint32_t)(channels - c));
    int8x16_t best = vdupq_n_s8((int8_t)low);
    EW_FOR_EACH_TAP(x) best = vmaxq_s8(best, vldrbq_z_s8(x, lanes));
    vstrbq_p_s8(output + c, vminq_s8(best, vdupq_n_s8((int8_t)high)), lanes);
  }
  for (; c + 4 <= channels; c += 4) {
    int32x4_t total = vdupq_n_s32(0);
    EW_FOR_EACH_TAP(x) total = vaddq_s32(total, vldrbq_s32(x));
    int32_t sums[4];
    vstrwq_s32(sums, total);
    for (int32_t i = 0; i < 4; ++i) output[c + i] = (int8_t)ew_clamp(ew_pool_average(pool, area, sums[i]), low, high);
  }
#else
  for (; !pool->average && high == INT8_MAX && c + 4 <= channels; c += 4) {
    uint32_t best = (uint8_t)low * 0x01010101U, difference;
    EW_FOR_EACH_TAP(x) {
      __asm__("ssub8 %1, %0, %2\n sel %0, %0, %2" : "+r"(best), "=&r"(difference) : "r"(ew_load_word(x)) : "cc");
    }
    ew_store_word(output + c, best);
  }
#endif
#endif
  return c;
}

EW_INLINE void ew_pool_stored(const ew_pool* pool, const void* input, void* output, int32_t type) {
  const int32_t channels = pool->window.input_channels;
  const int32_t down = ew_row_step(&pool->window), across = ew_column_step(&pool->window);
  ew_pixel pixel = {0, 0, 0};
  for (int32_t at = 0; pixel.image < pool->window.batch; at += channels, ew_next_pixel(&pool->window, &pixel)) {
    const ew_pool_area area = ew_pool_area_at(pool, &pixel);
    int32_t c =
        type == EW_INT8 ? ew_pool_vectors(pool, &area, (const int8_t*)input + area.start, (int8_t*)output + at) : 0;
    for (; c < channels; ++c) {
      int32_t result = pool->average ? 0 : INT32_MIN;
      for (int32_t row = 0; row < area.rows; ++row) {
        int32_t i = area.start + row * down + c;
        const int32_t end = i + area.columns * across;
        if (pool->average) {
          for (; i != end; i += across) result += ew_load(type, input, i);
        } else {
          for (; i != end; i += across) result = ew_max(result, ew_load(type, input, i));
        }
      }
      if (pool->average) result = ew_pool_average(pool, &area, result);
      ew_store(type, output, at + c, ew_clamp(result, pool->output.min, pool->output.max));
    }
  }
}

/// These two work on stored values. An average's sum must fit in 32 bits.
EW_KERNEL void ew_pool_s8(const ew_pool* pool, const void* input, void* output) {
  ew_pool_stored(pool, input, output, EW_INT8);
}
EW_KERNEL void ew_pool_integer(const ew_pool* pool, const void* input, void* output) {
  ew_pool_stored(pool, input, output, pool->output.type);
}

/// On real values, clamped from `low` to `high`.
EW_KERNEL void ew_pool_real(const ew_pool* pool, const ew_format* format, float low, float high, const void* input,
                            void* output) {
  const int32_t down = ew_row_step(&pool->window), across = ew_column_step(&pool->window);
  ew_pixel pixel = {0, 0, 0};
  for (int32_t at = 0; pixel.image < pool->window.batch; ew_next_pixel(&pool->window, &pixel)) {
    const ew_pool_area area = ew_pool_area_at(pool, &pixel);
    for (int32_t c = 0; c < pool->window.input_channels; ++c) {
      float result = pool->average ? 0 : low;
      for (int32_t row = 0; row < area.rows; ++row) {
        for (int32_t column = 0; column < area.columns; ++column) {
          const float value = ew_load_real(format, input, area.start + row * down + column * across + c);
          result = pool->average ? result + value : value > result || value != value ? value : result;
        }
      }
      ew_store_real(&pool->output, output, at++, ew_clamp_real(ew_divide(result, (float)area.divisor), low, high), 1);
    }
  }
}

#endif  // EDGEWISE_MICRO_KERNELS_POOL_H_
