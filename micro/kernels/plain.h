// The inner loops in plain C. Each has a twin in dsp.h and in helium.h, with the contract given here.
#ifndef EDGEWISE_MICRO_KERNELS_PLAIN_H_
#define EDGEWISE_MICRO_KERNELS_PLAIN_H_

#include "micro/kernels/linear.h"

/// Readies a tile's patches for ew_tile_sums, which is then given `patches` as this leaves them.
EW_INLINE void ew_ready_patches(const ew_layer* layer, const int8_t** patches, int32_t depth, void* scratch) {
  (void)layer, (void)patches, (void)depth, (void)scratch;
}

/// Sets the sums of all 4 pixels. May read up to 3 bytes past a filter.
EW_KERNEL void ew_tile_sums(const ew_layer* layer, const int8_t* const* patches, int32_t depth, const int8_t* weights,
                            const int32_t* bias, ew_tile* tile) {
  const int8_t *x0 = patches[0], *x1 = patches[1], *x2 = patches[2], *x3 = patches[3];
  for (int32_t c = 0; c < tile->channels; ++c, weights += layer->filter_step) {
    uint32_t start = (uint32_t)bias[c];
    for (int32_t k = 0; layer->input_offset != 0 && k < depth; ++k)
      start += (uint32_t)(weights[k] * layer->input_offset);
    uint32_t s0 = start, s1 = start, s2 = start, s3 = start;
    for (int32_t k = 0; k < depth; ++k) {
      const int32_t weight = weights[k];
      s0 += (uint32_t)(x0[k] * weight);
      s1 += (uint32_t)(x1[k] * weight);
      s2 += (uint32_t)(x2[k] * weight);
      s3 += (uint32_t)(x3[k] * weight);
    }
    int32_t* sums = tile->sums + EW_SUM(0, c);
    sums[0] = (int32_t)s0;
    sums[1] = (int32_t)s1;
    sums[2] = (int32_t)s2;
    sums[3] = (int32_t)s3;
  }
}

/// The products of `input + offset` with 4 rows of weights that lie `step` apart.
EW_KERNEL void ew_four_rows(const int8_t* input, int32_t offset, const int8_t* weights, int32_t step, int32_t depth,
                            int32_t* sums) {
  const int8_t *w1 = weights + step, *w2 = w1 + step, *w3 = w2 + step;
  uint32_t s0 = 0, s1 = 0, s2 = 0, s3 = 0;
  for (int32_t k = 0; k < depth; ++k) {
    const int32_t x = input[k] + offset;
    s0 += (uint32_t)(x * weights[k]);
    s1 += (uint32_t)(x * w1[k]);
    s2 += (uint32_t)(x * w2[k]);
    s3 += (uint32_t)(x * w3[k]);
  }
  sums[0] = (int32_t)s0;
  sums[1] = (int32_t)s1;
  sums[2] = (int32_t)s2;
  sums[3] = (int32_t)s3;
}

/// The same for int16 inputs without an offset.
EW_KERNEL void ew_four_rows_s16(const int16_t* input, const int8_t* weights, int32_t step, int32_t depth,
                                int32_t* sums) {
  const int8_t *w1 = weights + step, *w2 = w1 + step, *w3 = w2 + step;
  int32_t s0 = 0, s1 = 0, s2 = 0, s3 = 0;
  for (int32_t k = 0; k < depth; ++k) {
    s0 += input[k] * weights[k];
    s1 += input[k] * w1[k];
    s2 += input[k] * w2[k];
    s3 += input[k] * w3[k];
  }
  sums[0] = s0;
  sums[1] = s1;
  sums[2] = s2;
  sums[3] = s3;
}

/// ew_depthwise_sums takes a positive multiple of this many channels, and at least one tap.
enum { EW_DEPTHWISE_LANES = 2 };

EW_KERNEL void ew_depthwise_sums(const ew_depthwise_job* job) {
  const ew_tap* end = job->taps + job->tap_count;
  const int32_t offset = job->input_offset;
  for (int32_t c = 0; c < job->channels; c += 2) {
    const int8_t *input = job->input + c, *weights = job->weights + c;
    uint32_t s0 = (uint32_t)job->bias[c], s1 = (uint32_t)job->bias[c + 1];
    for (const ew_tap* tap = job->taps; tap != end; ++tap) {
      const int8_t *x = input + tap->input, *w = weights + tap->weight;
      s0 += (uint32_t)((x[0] + offset) * w[0]);
      s1 += (uint32_t)((x[1] + offset) * w[1]);
    }
    job->sums[EW_SUM(0, c)] = (int32_t)s0;
    job->sums[EW_SUM(0, c + 1)] = (int32_t)s1;
  }
}

#endif  // EDGEWISE_MICRO_KERNELS_PLAIN_H_
