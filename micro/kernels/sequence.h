// What recurrent layers share.
#ifndef EDGEWISE_MICRO_KERNELS_SEQUENCE_H_
#define EDGEWISE_MICRO_KERNELS_SEQUENCE_H_

#include "micro/kernels/common.h"

typedef struct {
  int32_t steps, batch;
  int32_t batch_major;  ///< Inputs and outputs are [batch, steps, ...], not [steps, batch, ...].
  int32_t inputs, units;
} ew_sequence;

/// One gate's weights [units, inputs] and [units, units], and its bias, which may be null.
typedef struct {
  const void* weights;
  const void* recurrent_weights;
  const void* bias;
} ew_gate;

/// The order of an LSTM's gates.
enum { EW_INPUT_GATE, EW_FORGET_GATE, EW_CANDIDATE, EW_OUTPUT_GATE };

EW_INLINE int32_t ew_sequence_row(const ew_sequence* sequence, int32_t item, int32_t step) {
  return sequence->batch_major ? item * sequence->steps + step : step * sequence->batch + item;
}

#endif  // EDGEWISE_MICRO_KERNELS_SEQUENCE_H_
