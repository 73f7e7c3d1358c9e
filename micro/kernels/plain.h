// The inner loops in plain C. Each has a twin in dsp.h and in helium.h, with the contract given here.
#ifndef EDGEWISE_MICRO_KERNELS_PLAIN_H_
#define EDGEWISE_MICRO_KERNELS_PLAIN_H_

#include "micro/kernels/linear.h"

// ew_ready_patches readies a tile's patches for ew_tile_sums, which is then given `patches` as that leaves them.
// ew_tile_sums sets the sums of all 4 pixels, and may read up to 3 bytes past a filter.
#ifdef EW_LONG_PRODUCTS
/// Two pixels share a word, the second EW_SECOND_PIXEL bits up, so that one long product serves both. The first's sum
/// stays below the second's for EW_SHARED_PRODUCTS products.
enum { EW_SECOND_PIXEL = 22, EW_SHARED_PRODUCTS = 64 };

EW_INLINE void ew_ready_patches(const ew_layer* layer, const int8_t** patches, int32_t depth, void* scratch) {
  const int8_t *x0 = patches[0], *x1 = patches[1], *x2 = patches[2], *x3 = patches[3];
  const int32_t unit = 1 << EW_SECOND_PIXEL, offsets = layer->input_offset * (unit + 1);
  for (int32_t *pairs = (int32_t*)scratch, *end = pairs + 2 * depth; pairs != end; pairs += 2) {
    const int32_t first = *x0++ + *x1++ * unit + offsets, second = *x2++ + *x3++ * unit + offsets;
    pairs[0] = first;
    pairs[1] = second;
  }
  patches[0] = (const int8_t*)scratch;
}

EW_INLINE void ew_add_shared_sums(int64_t both, int32_t* sums) {
  const int32_t first = (int32_t)((uint32_t)both << (32 - EW_SECOND_PIXEL)) >> (32 - EW_SECOND_PIXEL);
  sums[0] = ew_wrapping_add(sums[0], first);
  sums[1] = ew_wrapping_add(sums[1], (int32_t)(both >> EW_SECOND_PIXEL) - (first >> 31));
}

EW_KERNEL void ew_tile_sums(const ew_layer* layer, const int8_t* const* patches, int32_t depth, const int8_t* weights,
                            const int32_t* bias, ew_tile* tile) {
  for (int32_t c = 0; c < tile->channels; ++c, weights += layer->filter_step) {
    int32_t* sums = tile->sums + EW_SUM(0, c);
    sums[0] = sums[1] = sums[2] = sums[3] = bias[c];
    const int32_t* x = (const int32_t*)(const void*)patches[0];
    const int8_t* w = weights;
    for (int32_t left = depth; left > 0; left -= EW_SHARED_PRODUCTS) {
      const int32_t count = ew_min(left, EW_SHARED_PRODUCTS);
      int64_t front = 0, back = 0;
#define EW_PRODUCTS(k) front += (int64_t)x[2 * (k)] * w[k], back += (int64_t)x[2 * (k) + 1] * w[k]
      for (const int8_t* end = w + (count & ~7); w != end; w += 8, x += 16) {
        EW_PRODUCTS(0), EW_PRODUCTS(1), EW_PRODUCTS(2), EW_PRODUCTS(3);
        EW_PRODUCTS(4), EW_PRODUCTS(5), EW_PRODUCTS(6), EW_PRODUCTS(7);
      }
      for (const int8_t* end = w + (count & 7); w != end; ++w, x += 2) EW_PRODUCTS(0);
      ew_add_shared_sums(front, sums);
      ew_add_shared_sums(back, sums + 2);
    }
  }
}
#else
EW_INLINE void ew_ready_patches(const ew_layer* layer, const int8_t** patches, int32_t depth, void* scratch) {
  (void)layer, (void)patches, (void)depth, (void)scratch;
}

/// The bias, and what the input's offset adds to a filter's sums.
EW_INLINE uint32_t ew_first_sum(int32_t bias, int32_t offset, const int8_t* weights, int32_t depth) {
  uint32_t total = 0;
  for (int32_t k = 0; offset != 0 && k < depth; ++k) total += (uint32_t)weights[k];
  return (uint32_t)bias + total * (uint32_t)offset;
}

#ifdef EW_FEW_REGISTERS
/// Adds to two pixels' sums. The operands are given by their ends, so that one register is both index and count.
EW_KERNEL void ew_two_sums(const int8_t* x0, const int8_t* x1, const int8_t* w, int32_t k, uint32_t* sums) {
  uint32_t s0 = sums[0], s1 = sums[1];
#define EW_PRODUCTS()             \
  s0 += (uint32_t)(x0[k] * w[k]); \
  s1 += (uint32_t)(x1[k] * w[k]); \
  ++k;                            \
  EW_SETTLE(s0, s1, k, w)
  while ((k & 7) != 0) {
    EW_PRODUCTS();
  }
  while (k != 0) {
    EW_PRODUCTS();
    EW_PRODUCTS();
    EW_PRODUCTS();
    EW_PRODUCTS();
    EW_PRODUCTS();
    EW_PRODUCTS();
    EW_PRODUCTS();
    EW_PRODUCTS();
  }
  sums[0] = s0;
  sums[1] = s1;
}

EW_KERNEL void ew_tile_sums(const ew_layer* layer, const int8_t* const* patches, int32_t depth, const int8_t* weights,
                            const int32_t* bias, ew_tile* tile) {
  const int8_t *x0 = patches[0] + depth, *x1 = patches[1] + depth, *x2 = patches[2] + depth, *x3 = patches[3] + depth;
  const int32_t step = layer->filter_step, offset = layer->input_offset, pixels = tile->pixels;
  uint32_t* sums = (uint32_t*)tile->sums;
  for (const int32_t* end = bias + tile->channels; bias != end; ++bias, weights += step, sums += EW_SUM(0, 1)) {
    sums[0] = sums[1] = sums[2] = sums[3] = ew_first_sum(*bias, offset, weights, depth);
    ew_two_sums(x0, x1, weights + depth, -depth, sums);
    if (pixels > 2) ew_two_sums(x2, x3, weights + depth, -depth, sums + 2);
  }
}
#else
/// Two filters at a time. An odd last one is taken twice.
EW_KERNEL void ew_tile_sums(const ew_layer* layer, const int8_t* const* patches, int32_t depth, const int8_t* weights,
                            const int32_t* bias, ew_tile* tile) {
  for (int32_t c = 0; c < tile->channels; c += 2) {
    const int32_t d = ew_min(c + 1, tile->channels - 1);
    const int8_t *x0 = patches[0], *x1 = patches[1], *x2 = patches[2], *x3 = patches[3];
    const int8_t *v = weights + c * layer->filter_step, *w = weights + d * layer->filter_step;
    uint32_t s0 = ew_first_sum(bias[c], layer->input_offset, v, depth), s1 = s0, s2 = s0, s3 = s0;
    uint32_t t0 = ew_first_sum(bias[d], layer->input_offset, w, depth), t1 = t0, t2 = t0, t3 = t0;
#define EW_PIXEL(x, s, t, k)        \
  (s) += (uint32_t)((x)[k] * v[k]); \
  (t) += (uint32_t)((x)[k] * w[k])
#define EW_PRODUCTS(k)       \
  EW_PIXEL(x0, s0, t0, k);   \
  EW_PIXEL(x1, s1, t1, k);   \
  EW_PIXEL(x2, s2, t2, k);   \
  EW_PIXEL(x3, s3, t3, k);   \
  EW_SETTLE(s0, s1, s2, s3); \
  EW_SETTLE(t0, t1, t2, t3)
    for (const int8_t* end = v + (depth & ~3); v != end; v += 4, w += 4, x0 += 4, x1 += 4, x2 += 4, x3 += 4) {
      EW_PRODUCTS(0);
      EW_PRODUCTS(1);
      EW_PRODUCTS(2);
      EW_PRODUCTS(3);
    }
    for (int32_t k = 0; k < (depth & 3); ++k) {
      EW_PRODUCTS(k);
    }
    uint32_t *first = (uint32_t*)tile->sums + EW_SUM(0, c), *second = (uint32_t*)tile->sums + EW_SUM(0, d);
    first[0] = s0, first[1] = s1, first[2] = s2, first[3] = s3;
    second[0] = t0, second[1] = t1, second[2] = t2, second[3] = t3;
  }
}
#endif
#endif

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
