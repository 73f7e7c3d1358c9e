// TFLite's integer LSTM: int8 inputs and hidden state, int16 gates and cell.
#ifndef EDGEWISE_MICRO_KERNELS_LSTM_H_
#define EDGEWISE_MICRO_KERNELS_LSTM_H_

#include "micro/kernels/loops.h"
#include "micro/kernels/sequence.h"

typedef struct {
  ew_sequence sequence;
  int32_t input_offset, hidden_offset;
  ew_factor from_input[4], from_hidden[4];  ///< To each gate's argument in Q3.
  int32_t cell_bits;                        ///< The cell's integer bits.
  int32_t cell_min, cell_max;
  ew_factor to_hidden;
  int32_t hidden_zero_point;
} ew_lstm;

EW_INLINE int32_t ew_lstm_scratch_bytes(int32_t units) {
  return units * (int32_t)(2 * sizeof(int32_t) + 4 * sizeof(int16_t));
}

EW_KERNEL EW_FLATTEN int32_t ew_tanh_16(int32_t x, int32_t integer_bits) { return ew_tanh(x, integer_bits, 16); }
EW_KERNEL EW_FLATTEN int32_t ew_gate_logistic(int32_t x) { return ew_logistic(x, 3, 16); }

EW_KERNEL void ew_lstm_products(const int8_t* values, int32_t offset, const void* weights, int32_t depth,
                                const void* bias, int32_t units, int32_t* sums) {
  ew_row_sums(values, offset, (const int8_t*)weights, depth, depth, (const int32_t*)bias, units, sums, 1);
}

/// Updates the hidden state and the cell in place.
EW_KERNEL void ew_lstm_s8(const ew_lstm* lstm, const ew_gate* gates, const int8_t* input, int8_t* hidden, int16_t* cell,
                          int8_t* output, void* scratch) {
  const ew_sequence* sequence = &lstm->sequence;
  const int32_t units = sequence->units, depth = sequence->inputs;
  int32_t* sums = (int32_t*)scratch;
  int16_t* values = (int16_t*)(sums + 2 * units);
  for (int32_t item = 0; item < sequence->batch; ++item, hidden += units, cell += units) {
    for (int32_t step = 0; step < sequence->steps; ++step) {
      const int32_t row = ew_sequence_row(sequence, item, step);
      for (int32_t g = 0; g < 4; ++g) {
        ew_lstm_products(input + row * depth, lstm->input_offset, gates[g].weights, depth, gates[g].bias, units, sums);
        ew_lstm_products(hidden, lstm->hidden_offset, gates[g].recurrent_weights, units, NULL, units, sums + units);
        const ew_factor a = lstm->from_input[g], b = lstm->from_hidden[g];
        for (int32_t u = 0; u < units; ++u) {
          const int64_t first = ew_saturate(ew_apply(sums[u], a.multiplier, a.shift), 16);
          const int32_t x = ew_saturate(first + ew_apply(sums[units + u], b.multiplier, b.shift), 16);
          values[4 * u + g] = (int16_t)ew_saturate(g == EW_CANDIDATE ? ew_tanh_16(x, 3) : ew_gate_logistic(x), 16);
        }
      }
      for (int32_t u = 0; u < units; ++u) {
        const int16_t* gate = values + 4 * u;
        const int32_t kept = ew_rounding_shift(gate[EW_FORGET_GATE] * cell[u], 15);
        const int32_t admitted = ew_rounding_shift(gate[EW_INPUT_GATE] * gate[EW_CANDIDATE], 15 + lstm->cell_bits);
        cell[u] = (int16_t)ew_clamp(kept + admitted, lstm->cell_min, lstm->cell_max);
        const int64_t steps = ew_apply(gate[EW_OUTPUT_GATE] * ew_tanh_16(cell[u], lstm->cell_bits),
                                       lstm->to_hidden.multiplier, lstm->to_hidden.shift);
        output[row * units + u] = hidden[u] = (int8_t)ew_saturate(steps + lstm->hidden_zero_point, 8);
      }
    }
  }
}

#endif  // EDGEWISE_MICRO_KERNELS_LSTM_H_
