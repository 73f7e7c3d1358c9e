// Where TFLite's resizing takes each position of an axis from. Freestanding C99.
#ifndef EDGEWISE_MICRO_RESAMPLING_H_
#define EDGEWISE_MICRO_RESAMPLING_H_

#include <stdint.h>

typedef struct {
  int32_t input, output;  ///< Lengths.
  int32_t aligns_corners, half_pixel_centres;
} ew_sampling;

static inline int32_t ew_aligned_ends(const ew_sampling* axis) { return axis->aligns_corners && axis->output > 1; }

/// Rounded by itself, whatever the compiler would fuse it with.
static inline float ew_source_of(const ew_sampling* axis, int32_t position) {
  const float step = (float)(axis->input - ew_aligned_ends(axis)) / (float)(axis->output - ew_aligned_ends(axis));
  const volatile float source = ((float)position + (axis->half_pixel_centres ? 0.5F : 0)) * step;
  return source;
}

static inline int32_t ew_inside(const ew_sampling* axis, int64_t source) {
  return source < axis->input ? (int32_t)source : axis->input - 1;
}

static inline int32_t ew_nearest_source(const ew_sampling* axis, int32_t position) {
  const float source = ew_source_of(axis, position);
  const int64_t whole = (int64_t)source;
  return ew_inside(axis, whole + (axis->aligns_corners && source - (float)whole >= 0.5F));
}

/// Sets two sources and their weights. The int8 and int16 kernels step in multiples of 2^-10.
static inline void ew_linear_sources(const ew_sampling* axis, int32_t position, int fixed_point, int32_t* sources,
                                     float* weights) {
  int64_t whole;
  float fraction;
  if (fixed_point) {
    const int64_t length = axis->output - ew_aligned_ends(axis);
    const int64_t step = (1024 * (int64_t)(axis->input - ew_aligned_ends(axis)) + length / 2) / length;
    const int64_t source = position * step + (axis->half_pixel_centres ? step / 2 - 512 : 0);
    whole = source > 0 ? source / 1024 : 0;
    fraction = source > 0 ? (float)(int32_t)(source % 1024) / 1024 : 0;
  } else {
    // Before the first pixel it is negative, with both taps on that pixel. That decides how uint8 ties round.
    const float source = ew_source_of(axis, position) - (axis->half_pixel_centres ? 0.5F : 0);
    whole = (int64_t)source;
    fraction = source - (float)whole;
  }
  sources[0] = ew_inside(axis, whole);
  sources[1] = ew_inside(axis, whole + (fraction > 0));
  weights[1] = whole > sources[0] ? 1 : fraction;
  weights[0] = 1 - weights[1];
}

#endif  // EDGEWISE_MICRO_RESAMPLING_H_
