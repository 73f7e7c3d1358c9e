// The Fourier transform of floats, of any length. Its time grows with the length times the sum of its prime factors.
#ifndef EDGEWISE_MICRO_KERNELS_FOURIER_H_
#define EDGEWISE_MICRO_KERNELS_FOURIER_H_

#include <math.h>

#include "micro/kernels/common.h"

/// From [outer, input_length, inner, input_parts] to [outer, output_length, inner, output_parts], where the parts are 1
/// for real numbers and 2 for complex ones.
typedef struct {
  int32_t outer, inner, length;
  int32_t input_length, input_parts;
  int32_t output_length, output_parts;  ///< The first bins.
  int32_t inverse;                      ///< Also divides by the length.
  int32_t mirrors;                      ///< A short input is half a real signal's spectrum. Otherwise zeros follow it.
} ew_fourier;

/// The table has a complex root of unity for each position.
EW_INLINE void ew_fill_roots(int32_t length, float* roots) {
  for (int32_t i = 0; i < length; ++i) {
    const double angle = -2 * 3.14159265358979323846 * i / length;
    roots[2 * i] = (float)cos(angle);
    roots[2 * i + 1] = (float)sin(angle);
  }
}

/// Real samples are then taken in pairs, which halves the work.
EW_INLINE int ew_pairs_samples(const ew_fourier* fourier) {
  return fourier->input_parts == 1 && fourier->length % 2 == 0;
}

EW_INLINE int32_t ew_fourier_scratch_bytes(const ew_fourier* fourier) {
  return (ew_pairs_samples(fourier) ? 8 : 16) * fourier->length;
}

/// Stockham's stages, between two arrays of n complex numbers. Returns the one with the result. The table is for
/// `n * spread` positions.
EW_KERNEL float* ew_fourier_stages(int32_t n, const float* roots, int32_t spread, float* x, float* y) {
  for (int32_t done = 1, radix = 2; done < n; done *= radix) {
    while (n / done % radix != 0) ++radix;
    const int32_t groups = n / done / radix, part = 2 * groups * done, step = 2 * groups * spread;
    for (int32_t j = 0; radix == 2 && j < done; ++j) {
      const float c = roots[j * step], s = roots[j * step + 1];
      float* to = y + 2 * j;
      for (const float *a = x + 2 * j, *end = a + part; a != end; a += 2 * done, to += 4 * done) {
        const float re = a[part] * c - a[part + 1] * s, im = a[part] * s + a[part + 1] * c, a_re = a[0], a_im = a[1];
        to[0] = a_re + re, to[1] = a_im + im;
        to[2 * done] = a_re - re, to[2 * done + 1] = a_im - im;
      }
    }
    for (int32_t i = 0; radix != 2 && i < n; ++i) {
      const int32_t bin = i % (done * radix);
      const float* a = x + 2 * (i / (done * radix) * done + bin % done);
      float re = 0, im = 0;
      for (int32_t q = 0, at = 0; q < radix; ++q, a += part, at = (at + bin * step) % (2 * n * spread)) {
        re += a[0] * roots[at] - a[1] * roots[at + 1];
        im += a[0] * roots[at + 1] + a[1] * roots[at];
      }
      y[2 * i] = re, y[2 * i + 1] = im;
    }
    float* const written = y;
    y = x;
    x = written;
  }
  return x;
}

/// The inverse is the conjugate of the transform of the conjugate.
EW_KERNEL void ew_fourier_f32(const ew_fourier* fourier, const float* roots, const float* input, float* output,
                              float* scratch) {
  const int32_t length = fourier->length, inner = fourier->inner, pairs = ew_pairs_samples(fourier);
  const int32_t n = length >> pairs, from_step = inner * fourier->input_parts, to_step = inner * fourier->output_parts;
  const float sign = fourier->inverse ? -1.0F : 1.0F, gain = fourier->inverse ? 1 / (float)length : 1;
  for (int32_t lane = 0; lane < fourier->outer * inner; ++lane) {
    const float* from = input + lane / inner * fourier->input_length * from_step + lane % inner * fourier->input_parts;
    float* to = output + lane / inner * fourier->output_length * to_step + lane % inner * fourier->output_parts;
    for (int32_t i = 0; i < length; ++i) {
      const int32_t source = i >= fourier->input_length && fourier->mirrors ? length - i : i;
      const int given = source < fourier->input_length;
      scratch[pairs ? i : 2 * i] = given ? from[source * from_step] : 0;
      if (pairs) continue;
      const float im = given && fourier->input_parts == 2 ? from[source * from_step + 1] * sign : 0;
      scratch[2 * i + 1] = source == i ? im : -im;
    }
    const float* z = ew_fourier_stages(n, roots, 1 + pairs, scratch, scratch + 2 * n);
    for (int32_t k = 0; k < fourier->output_length; ++k, to += to_step) {
      const float *a = z + 2 * (k % n), *b = z + 2 * ((length - k) % n), c = roots[2 * k], s = roots[2 * k + 1];
      const float odd_re = a[1] + b[1], odd_im = b[0] - a[0];
      to[0] = gain * (pairs ? 0.5F * (a[0] + b[0] + odd_re * c - odd_im * s) : a[0]);
      if (fourier->output_parts == 2)
        to[1] = gain * sign * (pairs ? 0.5F * (a[1] - b[1] + odd_re * s + odd_im * c) : a[1]);
    }
  }
}

#endif  // EDGEWISE_MICRO_KERNELS_FOURIER_H_
