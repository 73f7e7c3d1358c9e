// The inner loops of the instruction set in use.
#ifndef EDGEWISE_MICRO_KERNELS_LOOPS_H_
#define EDGEWISE_MICRO_KERNELS_LOOPS_H_

#include "micro/kernels/linear.h"

#if defined(EW_HELIUM)
#include "micro/kernels/helium.h"
#elif defined(EW_DSP)
#include "micro/kernels/dsp.h"
#else
#include "micro/kernels/plain.h"
#endif

/// Sets `sums[row * sum_step]` to the row's bias, if there is one, plus its product with `input + offset`.
EW_INLINE void ew_row_sums(const int8_t* input, int32_t offset, const int8_t* weights, int32_t step, int32_t depth,
                           const int32_t* bias, int32_t rows, int32_t* sums, int32_t sum_step) {
  int32_t four[4];
  int32_t row = 0;
#ifdef EW_HELIUM
  if (offset == 0 && bias != NULL && sum_step == 1 && rows >= 4) {
    row = rows & ~3;
    const ew_dense_job job = {input, step, depth, bias + row};
    ew_dense_loop(&job, weights, bias, sums);
    weights += row * step;
    sums += row;
  }
#endif
  for (; row + 4 <= rows; row += 4, weights += 4 * step, sums += 4 * sum_step) {
    ew_four_rows(input, offset, weights, step, depth, four);
    sums[0] = ew_wrapping_add(four[0], bias != NULL ? bias[row] : 0);
    sums[sum_step] = ew_wrapping_add(four[1], bias != NULL ? bias[row + 1] : 0);
    sums[2 * sum_step] = ew_wrapping_add(four[2], bias != NULL ? bias[row + 2] : 0);
    sums[3 * sum_step] = ew_wrapping_add(four[3], bias != NULL ? bias[row + 3] : 0);
  }
  for (int32_t left = rows & 3; left > 0; --left, ++row, weights += step, sums += sum_step) {
    ew_four_rows(input, offset, weights, 0, depth, four);
    sums[0] = ew_wrapping_add(four[0], bias != NULL ? bias[row] : 0);
  }
}

#endif  // EDGEWISE_MICRO_KERNELS_LOOPS_H_
