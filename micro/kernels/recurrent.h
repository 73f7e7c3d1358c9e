// Float recurrent layers: plain, GRU and LSTM.
#ifndef EDGEWISE_MICRO_KERNELS_RECURRENT_H_
#define EDGEWISE_MICRO_KERNELS_RECURRENT_H_

#include "micro/kernels/sequence.h"

typedef struct {
  ew_sequence sequence;
  int32_t gates;  ///< 1 for a plain cell, 3 for a GRU (update, reset, candidate), 4 for an LSTM.
  int32_t reverse;
  int32_t reset_after_weights;
  float cell_clip;  ///< 0 for none.
} ew_recurrent;

typedef struct {
  /// Gates without `weights` take their share of the input as it is, which is then [..., gates * units].
  ew_gate gates[4];
  const float* candidate_bias;  ///< Of a GRU's recurrent product. May be null.
  float (*gate)(float);
  float (*candidate)(float);
  float (*state)(float);
} ew_cell;

EW_KERNEL float ew_unit_product(const void* weights, int32_t unit, const float* values, int32_t length) {
  const float* row = (const float*)weights + unit * length;
  float sum = 0;
  int32_t i = 0;
  for (; i + 4 <= length; i += 4)
    sum += values[i] * row[i] + values[i + 1] * row[i + 1] + values[i + 2] * row[i + 2] + values[i + 3] * row[i + 3];
  for (; i < length; ++i) sum += values[i] * row[i];
  return sum;
}

/// `sums` is [gates, units]: the input's share of each gate.
EW_INLINE void ew_recurrent_step(const ew_recurrent* layer, const ew_cell* cell, float* sums, float* hidden,
                                 float* memory) {
  const int32_t units = layer->sequence.units;
  for (int32_t g = 0; g < (layer->gates == 3 ? 2 : layer->gates); ++g) {
    for (int32_t u = 0; u < units; ++u) {
      const float x = sums[g * units + u] + ew_unit_product(cell->gates[g].recurrent_weights, u, hidden, units);
      sums[g * units + u] = layer->gates == 1 || g == EW_CANDIDATE ? cell->candidate(x) : cell->gate(x);
    }
  }
  if (layer->gates == 3) {
    float *reset = sums + units, *candidate = reset + units;
    for (int32_t u = 0; !layer->reset_after_weights && u < units; ++u) reset[u] *= hidden[u];
    for (int32_t u = 0; u < units; ++u) {
      float x =
          ew_unit_product(cell->gates[2].recurrent_weights, u, layer->reset_after_weights ? hidden : reset, units);
      if (cell->candidate_bias != NULL) x += cell->candidate_bias[u];
      candidate[u] = cell->candidate(candidate[u] + (layer->reset_after_weights ? reset[u] * x : x));
    }
  }
  for (int32_t u = 0; u < units; ++u) {
    const float* gate = sums + u;
    if (layer->gates == 4) {
      memory[u] = gate[EW_FORGET_GATE * units] * memory[u] + gate[0] * gate[EW_CANDIDATE * units];
      if (layer->cell_clip > 0) memory[u] = ew_clamp_real(memory[u], -layer->cell_clip, layer->cell_clip);
      hidden[u] = cell->state(memory[u]) * gate[EW_OUTPUT_GATE * units];
    } else {
      hidden[u] = layer->gates == 1 ? gate[0] : (1 - gate[0]) * gate[2 * units] + gate[0] * hidden[u];
    }
  }
}

/// Updates the hidden state, and an LSTM's memory, in place. The scratch holds gates * units floats.
EW_KERNEL void ew_recurrent_f32(const ew_recurrent* layer, const ew_cell* cell, const float* input, float* hidden,
                                float* memory, float* output, float* scratch) {
  const ew_sequence* sequence = &layer->sequence;
  const int32_t units = sequence->units;
  for (int32_t item = 0; item < sequence->batch; ++item, hidden += units) {
    for (int32_t step = 0; step < sequence->steps; ++step) {
      const int32_t row = ew_sequence_row(sequence, item, layer->reverse ? sequence->steps - 1 - step : step);
      const float* x = input + row * sequence->inputs;
      for (int32_t g = 0; g < layer->gates; ++g) {
        const ew_gate* gate = &cell->gates[g];
        for (int32_t u = 0; u < units; ++u) {
          const float sum =
              gate->weights != NULL ? ew_unit_product(gate->weights, u, x, sequence->inputs) : x[g * units + u];
          scratch[g * units + u] = gate->bias != NULL ? sum + ((const float*)gate->bias)[u] : sum;
        }
      }
      ew_recurrent_step(layer, cell, scratch, hidden, memory != NULL ? memory + item * units : NULL);
      memcpy(output + row * units, hidden, sizeof(float) * (size_t)units);
    }
  }
}

#endif  // EDGEWISE_MICRO_KERNELS_RECURRENT_H_
