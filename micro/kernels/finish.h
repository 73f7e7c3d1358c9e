// From a tile's sums to int8: the functions that ew_linear's `finish` may be.
#ifndef EDGEWISE_MICRO_KERNELS_FINISH_H_
#define EDGEWISE_MICRO_KERNELS_FINISH_H_

#include "micro/kernels/fraction.h"
#include "micro/kernels/linear.h"

/// What the output's range leaves to be done, from the least to the most.
enum { EW_RANGE_RELU, EW_RANGE_WHOLE, EW_RANGE_PART };

EW_INLINE int ew_range_of(const ew_format* output) {
  if (output->min != INT8_MIN || output->max != INT8_MAX) return EW_RANGE_PART;
  return output->zero_point == INT8_MIN ? EW_RANGE_RELU : EW_RANGE_WHOLE;
}

EW_INLINE int8_t ew_finish_sum(int32_t sum, ew_fraction fraction, const ew_format* format, int range) {
  const int32_t value = ew_take_fraction(sum, fraction, format->zero_point, range != EW_RANGE_RELU);
  return (int8_t)(range == EW_RANGE_PART ? ew_clamp(value, format->min, format->max) : ew_saturate_s8(value));
}

EW_INLINE void ew_finish_fractions(const ew_linear* linear, const ew_tile* tile, int8_t* output, int range) {
  const ew_format format = linear->layer->output;
  const int32_t stride = linear->layer->window.output_channels, step = linear->layer->factor_step;
  const int32_t* multipliers = linear->multipliers + tile->first_channel * step;
  const int8_t* shifts = linear->shifts + tile->first_channel * step;
  const int32_t pixels = tile->pixels;
  const int32_t* sums = tile->sums;
  const int32_t* end = sums + EW_SUM(0, tile->channels);
#ifdef EW_HELIUM
  const int32x4_t low = vdupq_n_s32(format.min), high = vdupq_n_s32(format.max);
  const int signs = range != EW_RANGE_RELU;
#define EW_FINISH_PIXEL(pixel)                                                                              \
  ew_store_s8(output + (pixel)*stride, ew_take_fractions(vldrwq_s32(sums + EW_SUM(pixel, 0)), m, s, signs), \
              format.zero_point, low, high)
  const int32_t* vectors_end = sums + (tile->channels & ~3);
  if (pixels == EW_TILE && step != 0) {
    for (; sums != vectors_end; sums += 4, output += 4, multipliers += 4, shifts += 4) {
      const int32x4_t m = vldrwq_s32(multipliers), s = vldrbq_s32(shifts);
      EW_FINISH_PIXEL(0), EW_FINISH_PIXEL(1), EW_FINISH_PIXEL(2), EW_FINISH_PIXEL(3);
    }
  }
  if (pixels == 1 && step == 0) {
    const int32x4_t m = vdupq_n_s32(*multipliers), s = vdupq_n_s32(*shifts);
    for (; sums != vectors_end; sums += 4, output += 4) EW_FINISH_PIXEL(0);
  }
  for (; sums != vectors_end; sums += 4, output += 4, multipliers += 4 * step, shifts += 4 * step) {
    const int32x4_t m = step != 0 ? vldrwq_s32(multipliers) : vdupq_n_s32(*multipliers);
    const int32x4_t s = step != 0 ? vldrbq_s32(shifts) : vdupq_n_s32(*shifts);
    for (int32_t pixel = 0; pixel < pixels; ++pixel) EW_FINISH_PIXEL(pixel);
  }
#else
  if (pixels == EW_TILE && step == 0) {
    const ew_fraction fraction = ew_fraction_of(*multipliers, *shifts);
    for (; sums != end; sums += EW_TILE, ++output) {
      for (int32_t i = 0; i < EW_TILE; ++i) output[i * stride] = ew_finish_sum(sums[i], fraction, &format, range);
    }
  }
  if (pixels == EW_TILE) {
    for (; sums != end; sums += EW_TILE, ++output) {
      const ew_fraction fraction = ew_fraction_of(*multipliers++, *shifts++);
      const int32_t s0 = sums[0], s1 = sums[1], s2 = sums[2], s3 = sums[3];
      output[0] = ew_finish_sum(s0, fraction, &format, range);
      output[stride] = ew_finish_sum(s1, fraction, &format, range);
      output[2 * stride] = ew_finish_sum(s2, fraction, &format, range);
      output[3 * stride] = ew_finish_sum(s3, fraction, &format, range);
    }
  }
  if (pixels == 1 && step == 0) {
    const ew_fraction fraction = ew_fraction_of(*multipliers, *shifts);
    for (; sums != end; sums += EW_TILE) *output++ = ew_finish_sum(*sums, fraction, &format, range);
  }
#endif
  for (int32_t pixel = 0; sums != end && pixel < pixels; ++pixel) {
    int8_t* results = output + pixel * stride;
    int32_t factor = 0;
    for (const int32_t* sum = sums; sum != end; sum += EW_SUM(0, 1), factor += step) {
      *results++ =
          ew_finish_sum(sum[EW_SUM(pixel, 0)], ew_fraction_of(multipliers[factor], shifts[factor]), &format, range);
    }
  }
}

// These three need every factor to be a fraction.
EW_KERNEL void ew_finish_relu(const ew_linear* linear, const ew_tile* tile, int8_t* output) {
  ew_finish_fractions(linear, tile, output, EW_RANGE_RELU);
}
EW_KERNEL void ew_finish_whole(const ew_linear* linear, const ew_tile* tile, int8_t* output) {
  ew_finish_fractions(linear, tile, output, EW_RANGE_WHOLE);
}
EW_KERNEL void ew_finish_part(const ew_linear* linear, const ew_tile* tile, int8_t* output) {
  ew_finish_fractions(linear, tile, output, EW_RANGE_PART);
}

EW_KERNEL void ew_finish_any(const ew_linear* linear, const ew_tile* tile, int8_t* output) {
  const ew_layer* layer = linear->layer;
  for (int32_t c = 0; c < tile->channels; ++c) {
    const int32_t factor = (tile->first_channel + c) * layer->factor_step;
    for (int32_t pixel = 0; pixel < tile->pixels; ++pixel) {
      const int32_t steps = ew_apply(tile->sums[EW_SUM(pixel, c)], linear->multipliers[factor], linear->shifts[factor]);
      output[pixel * layer->window.output_channels + c] = (int8_t)ew_from_steps(&layer->output, steps);
    }
  }
}

/// ONNX's rule: scale in float, and round ties to even. Needs a finite factor for each channel.
EW_KERNEL void ew_finish_to_even(const ew_linear* linear, const ew_tile* tile, int8_t* output) {
  const ew_format format = linear->layer->output;
  const int32_t stride = linear->layer->window.output_channels, pixels = tile->pixels;
  const int32_t* factors = linear->multipliers + tile->first_channel;
  int32_t c = 0;
#ifdef EW_HELIUM_FLOATS
  const int32x4_t lowest = vdupq_n_s32(format.min), highest = vdupq_n_s32(format.max);
  for (; c + 4 <= tile->channels; c += 4) {
    const float32x4_t factor = vreinterpretq_f32_s32(vldrwq_s32(factors + c));
    for (int32_t pixel = 0; pixel < pixels; ++pixel) {
      const float32x4_t real = vmulq_f32(vcvtq_f32_s32(vldrwq_s32(tile->sums + EW_SUM(pixel, c))), factor);
      ew_store_s8(output + pixel * stride + c, vqaddq_n_s32(vcvtnq_s32_f32(real), format.zero_point), 0, lowest,
                  highest);
    }
  }
#endif
  const float low = (float)(format.min - format.zero_point), high = (float)(format.max - format.zero_point);
  for (; c < tile->channels; ++c) {
    float factor;
    EW_MOVE(&factor, factors + c, sizeof(factor));
    for (int32_t pixel = 0; pixel < pixels; ++pixel) {
      // Adding 1.5 * 2^23 leaves the rounded integer in the lowest bits.
      const float rounded = ew_clamp_real((float)tile->sums[EW_SUM(pixel, c)] * factor, low, high) + 12582912.0F;
      output[pixel * stride + c] = (int8_t)(ew_load_word(&rounded) + (uint32_t)format.zero_point);
    }
  }
}

#endif  // EDGEWISE_MICRO_KERNELS_FINISH_H_
