// Softmax on real values. It needs the C library's mathematics.
#ifndef EDGEWISE_MICRO_KERNELS_REAL_SOFTMAX_H_
#define EDGEWISE_MICRO_KERNELS_REAL_SOFTMAX_H_

#include "micro/kernels/functions.h"
#include "micro/kernels/lanes.h"

/// `exponential` is expf or ew_exact_exp, and `logarithm` is null or logf. The output may lie on an input of its type.
EW_KERNEL void ew_softmax_real(const ew_lanes* lanes, float beta, float (*exponential)(float),
                               float (*logarithm)(float), const void* input, void* output) {
  EW_FOR_EACH_LANE(lanes) {
    float peak = ew_load_real(&lanes->input, input, start);
    for (int32_t i = start; i != end; i += lanes->inner) {
      const float value = ew_load_real(&lanes->input, input, i);
      if (beta < 0 ? value < peak : value > peak) peak = value;
    }
    const int keeps_powers = logarithm == NULL && lanes->output.type == EW_FLOAT32;
    double sum = 0;
    for (int32_t i = start; i != end; i += lanes->inner) {
      const float power = exponential((ew_load_real(&lanes->input, input, i) - peak) * beta);
      if (keeps_powers) ((float*)output)[i] = power;
      sum += (double)power;
    }
    const float total = logarithm != NULL ? logarithm((float)sum) : (float)sum;
    for (int32_t i = start; keeps_powers && i != end; i += lanes->inner) ((float*)output)[i] /= total;
    for (int32_t i = start; !keeps_powers && i != end; i += lanes->inner) {
      const float value = (ew_load_real(&lanes->input, input, i) - peak) * beta;
      ew_store_real(&lanes->output, output, i, logarithm != NULL ? value - total : ew_divide(exponential(value), total),
                    1);
    }
  }
}

#endif  // EDGEWISE_MICRO_KERNELS_REAL_SOFTMAX_H_
