// Layer, instance, RMS and L2 normalisation of floats. It needs the C library's mathematics.
#ifndef EDGEWISE_MICRO_KERNELS_NORMALIZE_H_
#define EDGEWISE_MICRO_KERNELS_NORMALIZE_H_

#include <math.h>

#include "micro/kernels/lanes.h"

/// Without the scale and the bias.
EW_KERNEL void ew_normalize_f32(const ew_lanes* lanes, int subtracts_mean, float epsilon, const float* input,
                                float* output) {
  const int32_t step = lanes->inner;
  const float count = (float)lanes->length;
  EW_FOR_EACH_LANE(lanes) {
    // Sums are taken from the first value, so that a large mean costs no precision.
    const float origin = subtracts_mean ? input[start] : 0;
    float mean = 0, variance = 0;
    for (int32_t i = start; subtracts_mean && i != end; i += step) mean += input[i] - origin;
    mean /= count;
    for (int32_t i = start; i != end; i += step) variance += (input[i] - origin - mean) * (input[i] - origin - mean);
    const float gain = 1 / sqrtf(variance / count + epsilon);
    for (int32_t i = start; i != end; i += step) output[i] = (input[i] - origin - mean) * gain;
  }
}

/// Divides each lane by its Euclidean length, or by 1e-6 if that is less.
EW_KERNEL void ew_unit_length_f32(const ew_lanes* lanes, const float* input, float* output) {
  EW_FOR_EACH_LANE(lanes) {
    float squares = 0;
    for (int32_t i = start; i != end; i += lanes->inner) squares += input[i] * input[i];
    const float length = sqrtf(squares);
    for (int32_t i = start; i != end; i += lanes->inner) output[i] = input[i] / (length < 1e-6F ? 1e-6F : length);
  }
}

#endif  // EDGEWISE_MICRO_KERNELS_NORMALIZE_H_
