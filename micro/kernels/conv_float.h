// Float convolutions and dense layers.
#ifndef EDGEWISE_MICRO_KERNELS_CONV_FLOAT_H_
#define EDGEWISE_MICRO_KERNELS_CONV_FLOAT_H_

#include "micro/kernels/runs.h"

#ifdef EW_HELIUM_FLOATS
EW_INLINE float ew_lane_sum(float32x4_t v) {
  return vgetq_lane_f32(v, 0) + vgetq_lane_f32(v, 1) + (vgetq_lane_f32(v, 2) + vgetq_lane_f32(v, 3));
}
#endif

EW_KERNEL void ew_quad_sums_f32(const ew_runs* runs, const ew_quad* quad, const float* input, const float* weights,
                                float* sums) {
  const int32_t step = quad->filter_step, across = quad->input_step, length = runs->length;
  float s0 = 0, s1 = 0, s2 = 0, s3 = 0;
  if (across != 0) {
    EW_FOR_EACH_RUN(runs) {
      const float *x = input + i, *w = weights + j;
      s0 += x[0] * w[0];
      s1 += x[1] * w[step];
      s2 += x[2] * w[2 * step];
      s3 += x[3] * w[3 * step];
    }
  } else {
#ifdef EW_HELIUM_FLOATS
    float32x4_t v0 = vdupq_n_f32(0), v1 = v0, v2 = v0, v3 = v0;
#endif
    EW_FOR_EACH_RUN(runs) {
      const float *x = input + i, *w0 = weights + j, *w1 = w0 + step, *w2 = w1 + step, *w3 = w2 + step;
      const float *end = x + length, *fours_end = x + (length & ~3);
      for (; x != fours_end; x += 4, w0 += 4, w1 += 4, w2 += 4, w3 += 4) {
#ifdef EW_HELIUM_FLOATS
        const float32x4_t values = vldrwq_f32(x);
        v0 = vfmaq_f32(v0, values, vldrwq_f32(w0));
        v1 = vfmaq_f32(v1, values, vldrwq_f32(w1));
        v2 = vfmaq_f32(v2, values, vldrwq_f32(w2));
        v3 = vfmaq_f32(v3, values, vldrwq_f32(w3));
#else
        s0 += x[0] * w0[0];
        s1 += x[0] * w1[0];
        s2 += x[0] * w2[0];
        s3 += x[0] * w3[0];
        s0 += x[1] * w0[1];
        s1 += x[1] * w1[1];
        s2 += x[1] * w2[1];
        s3 += x[1] * w3[1];
        s0 += x[2] * w0[2];
        s1 += x[2] * w1[2];
        s2 += x[2] * w2[2];
        s3 += x[2] * w3[2];
        s0 += x[3] * w0[3];
        s1 += x[3] * w1[3];
        s2 += x[3] * w2[3];
        s3 += x[3] * w3[3];
#endif
      }
      for (; x != end; ++x) {
        s0 += *x * *w0++;
        s1 += *x * *w1++;
        s2 += *x * *w2++;
        s3 += *x * *w3++;
      }
    }
#ifdef EW_HELIUM_FLOATS
    s0 += ew_lane_sum(v0);
    s1 += ew_lane_sum(v1);
    s2 += ew_lane_sum(v2);
    s3 += ew_lane_sum(v3);
#endif
  }
  sums[0] = s0;
  sums[1] = s1;
  sums[2] = s2;
  sums[3] = s3;
}

/// The results are clamped from `low` to `high`.
EW_KERNEL void ew_conv_f32(const ew_linear* linear, int transposed, float low, float high, const float* input,
                           float* output) {
  const ew_layer* layer = linear->layer;
  const float* bias = (const float*)linear->bias;
  for (ew_pixel pixel = {0, 0, 0}; pixel.image < layer->window.batch; ew_next_pixel(&layer->window, &pixel)) {
    const ew_runs runs = ew_runs_at(layer, &pixel, transposed);
    for (int32_t c = 0; c < layer->window.output_channels;) {
      const ew_quad quad = ew_quad_at(layer, c);
      float sums[4];
      ew_quad_sums_f32(&runs, &quad, input + runs.input + quad.input,
                       (const float*)linear->weights + runs.weight + c * layer->filter_step, sums);
      for (int32_t i = 0; i < quad.count; ++i, ++c) {
        *output++ = ew_clamp_real(bias != NULL ? sums[i] + bias[c] : sums[i], low, high);
      }
    }
  }
}

#endif  // EDGEWISE_MICRO_KERNELS_CONV_FLOAT_H_
