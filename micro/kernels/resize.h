// Bilinear resizing of [outer, height, width, inner].
#ifndef EDGEWISE_MICRO_KERNELS_RESIZE_H_
#define EDGEWISE_MICRO_KERNELS_RESIZE_H_

#include "micro/kernels/common.h"

typedef struct {
  int32_t outer, inner;
  int32_t input_height, input_width, output_height, output_width;
  int32_t fixed_point;  ///< TFLite's recipe for int8 and int16, whose weights are multiples of 2^-10.
  ew_format input, output;
} ew_resize;

/// `sources` and `weights` have a pair for each output row, and then for each output column.
EW_KERNEL void ew_resize_linear(const ew_resize* resize, const int32_t* sources, const float* weights,
                                const void* input, void* output) {
  const int32_t height = resize->output_height, width = resize->output_width;
  for (int32_t pixel = 0, written = 0; pixel < resize->outer * height * width; ++pixel) {
    const int32_t y = 2 * (pixel / width % height), x = 2 * (height + pixel % width);
    int32_t starts[4], shares[4];
    for (int32_t i = 0; i < 4; ++i) {
      const int32_t row = pixel / width / height * resize->input_height + sources[y + i % 2];
      starts[i] = (row * resize->input_width + sources[x + i / 2]) * resize->inner;
      shares[i] = (int32_t)(weights[y + i % 2] * 1024) * (int32_t)(weights[x + i / 2] * 1024);
    }
    for (int32_t c = 0; c < resize->inner; ++c, ++written) {
      if (resize->fixed_point) {
        int64_t sum = 0;
        for (int32_t i = 0; i < 4; ++i) sum += (int64_t)ew_load(resize->input.type, input, starts[i] + c) * shares[i];
        ew_store(resize->output.type, output, written, (int32_t)((sum + (1 << 19) - (sum < 0)) >> 20));
        continue;
      }
      float sum = 0;
      for (int32_t i = 0; i < 4; ++i) {
        const float value = ew_load_real(&resize->input, input, starts[i] + c);
        sum += ew_rounded(value * weights[y + i % 2] * weights[x + i / 2]);
      }
      ew_store_real(&resize->output, output, written, sum, 1);
    }
  }
}

#endif  // EDGEWISE_MICRO_KERNELS_RESIZE_H_
