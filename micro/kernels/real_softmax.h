// Softmax on real values. It needs the C library's mathematics.
#ifndef EDGEWISE_MICRO_KERNELS_REAL_SOFTMAX_H_
#define EDGEWISE_MICRO_KERNELS_REAL_SOFTMAX_H_

#include <math.h>

#include "micro/kernels/lanes.h"

/// For quantised results, whose last bit could depend on how well the C library's expf rounds.
EW_KERNEL float ew_exact_exp(float x) { return (float)exp((double)x); }

/// `exponential` is expf or ew_exact_exp, and `logarithm` is null or logf. The output may lie on an input of its type.
EW_KERNEL void ew_softmax_real(const ew_lanes* lanes, float beta, float (*exponential)(float),
                               float (*logarithm)(float), const void* input, void* output) {
  EW_FOR_EACH_LANE(lanes) {
    float peak = ew_load_real(&lanes->input, input, start);
    for (int32_t i = start; i != end; i += lanes->inner) {
      const float value = ew_load_real(&lanes->input, input, i);
      if (beta < 0 ? value < peak : value > peak) peak = value;
    }
    double sum = 0;
    for (int32_t i = start; i != end; i += lanes->inner) {
      sum += (double)exponential((ew_load_real(&lanes->input, input, i) - peak) * beta);
    }
    const float total = logarithm != NULL ? logarithm((float)sum) : (float)sum;
    for (int32_t i = start; i != end; i += lanes->inner) {
      const float value = (ew_load_real(&lanes->input, input, i) - peak) * beta;
      ew_store_real(&lanes->output, output, i, logarithm != NULL ? value - total : ew_divide(exponential(value), total),
                    1);
    }
  }
}

#endif  // EDGEWISE_MICRO_KERNELS_REAL_SOFTMAX_H_
