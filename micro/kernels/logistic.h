// Sigmoid and tanh on int16. The output may lie on the input.
#ifndef EDGEWISE_MICRO_KERNELS_LOGISTIC_H_
#define EDGEWISE_MICRO_KERNELS_LOGISTIC_H_

#include "micro/kernels/unary.h"
#include "micro/logistic_table.h"

EW_KERNEL void ew_logistic_s16(const ew_unary* unary, const ew_factor* factor, int is_tanh, const int16_t* input,
                               int16_t* output) {
  for (int32_t i = 0; i < unary->count; ++i) {
    const int32_t steps =
        ew_logistic_by_table(input[i] - unary->input.zero_point, factor->multiplier, factor->shift, is_tanh);
    output[i] = (int16_t)ew_from_steps(&unary->output, steps);
  }
}

#endif  // EDGEWISE_MICRO_KERNELS_LOGISTIC_H_
