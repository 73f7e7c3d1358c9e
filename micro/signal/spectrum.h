// From a frame of samples to the energy in each bin, and back from bins to samples.
#ifndef EDGEWISE_MICRO_SIGNAL_SPECTRUM_H_
#define EDGEWISE_MICRO_SIGNAL_SPECTRUM_H_

#include "micro/kernels/fixed_fourier.h"
#include "micro/kernels/fourier.h"
#include "micro/signal/signal.h"

EW_SIGNAL_PLANNER(ew_signal_window) {
  signal->table_count = inputs[1].count;
  return ew_is_shift(signal->options[0]) && signal->input.count % inputs[1].count == 0 &&
         signal->output.count == signal->input.count;
}

EW_SIGNAL_KERNEL(ew_signal_window) {
  const int16_t *x = (const int16_t*)operands->inputs[0], *weights = (const int16_t*)operands->inputs[1];
  const int32_t shift = signal->options[0];
  for (int16_t *y = (int16_t*)operands->outputs[0], *end = y + signal->input.count; y != end;) {
    for (const int16_t *w = weights, *last = w + signal->table_count; w != last;) {
      *y++ = ew_saturate_s16(*x++ * *w++ >> shift);
    }
  }
  return 1;
}

EW_SIGNAL_PLANNER(ew_signal_fft_auto_scale) {
  return signal->output.count == signal->input.count && outputs[1].count == 1;
}

/// Shifts the samples up as far as they go, and says by how much.
EW_SIGNAL_KERNEL(ew_signal_fft_auto_scale) {
  const int16_t *start = (const int16_t*)operands->inputs[0], *end = start + signal->input.count;
  int32_t peak = 0;
  for (const int16_t* x = start; x != end; ++x) peak |= *x < 0 ? -*x : *x;
  if (peak > INT16_MAX) {  // TFLite Micro keeps the peak in 16 bits, where the least sample makes it start afresh.
    int16_t kept = 0;
    for (const int16_t* x = start; x != end; ++x) kept = (int16_t)(*x > kept ? *x : ew_max(-*x, kept));
    peak = kept;
  }
  const int32_t shift = peak > 0 ? ew_leading_zeros((uint32_t)peak) - 17 : 0, gain = 1 << shift;
  int16_t* y = (int16_t*)operands->outputs[0];
  for (const int16_t* x = start; x != end;) *y++ = (int16_t)(*x++ * gain);
  *(int32_t*)operands->outputs[1] = shift;
  return 1;
}

EW_INLINE ew_fourier ew_real_fourier_of(const ew_signal* signal, int inverse) {
  const int32_t length = signal->options[0], bins = length / 2 + 1;
  const ew_fourier forward = {ew_row_count(&signal->input), 1, length, signal->input.length, 1, bins, 2, 0, 0};
  const ew_fourier backward = {forward.outer, 1, length, bins, 2, length, 1, 1, 1};
  return inverse ? backward : forward;
}

EW_INLINE void ew_fill_fourier_table(const ew_signal* signal, int inverse, void* table) {
  if (signal->input.type == EW_FLOAT32) {
    ew_fill_roots(signal->options[0], (float*)table);
  } else {
    ew_fill_fixed_fourier_table(signal->options[0] / 2, 8 * ew_size_of(signal->input.type), inverse, table);
  }
}
EW_KERNEL void ew_fill_rfft_table(const ew_signal* signal, void* table) { ew_fill_fourier_table(signal, 0, table); }
EW_KERNEL void ew_fill_irfft_table(const ew_signal* signal, void* table) { ew_fill_fourier_table(signal, 1, table); }

EW_INLINE int ew_plan_real_fourier(const ew_signal* signal, int inverse, ew_signal_needs* needs) {
  const int32_t length = signal->options[0], size = ew_size_of(signal->input.type);
  const int is_real = signal->input.type == EW_FLOAT32;
  if (is_real ? length < 2 || length % 2 != 0 || length > 2 * EW_MOST_PAIRS : !ew_has_fixed_fourier(length)) return 0;
  const ew_fourier fourier = ew_real_fourier_of(signal, inverse);
  needs->table = is_real ? 8 * length : ew_fixed_fourier_table_bytes(length / 2, 8 * size);
  needs->scratch = is_real ? ew_fourier_scratch_bytes(&fourier) : inverse * length * size;
  needs->fill_table = inverse ? ew_fill_irfft_table : ew_fill_rfft_table;
  return ew_row_count(&signal->input) == ew_row_count(&signal->output) &&
         (inverse ? signal->input.length == length + 2 && signal->output.length == length
                  : signal->input.length <= length && signal->output.length == length + 2);
}

EW_SIGNAL_PLANNER(ew_signal_rfft) { return ew_plan_real_fourier(signal, 0, needs); }
EW_SIGNAL_PLANNER(ew_signal_irfft) { return ew_plan_real_fourier(signal, 1, needs); }

EW_INLINE int ew_transform_rows(const ew_signal* signal, const ew_signal_operands* operands, int32_t type,
                                int inverse) {
  if (type == EW_FLOAT32) {
    const ew_fourier fourier = ew_real_fourier_of(signal, inverse);
    ew_fourier_f32(&fourier, (const float*)operands->table, (const float*)operands->inputs[0],
                   (float*)operands->outputs[0], (float*)operands->scratch);
    return 1;
  }
  const int32_t n = signal->options[0] / 2, size = ew_size_of(type);
  for (int32_t row = 0; row < ew_row_count(&signal->input); ++row) {
    const void* input = (const char*)operands->inputs[0] + row * signal->input.length * size;
    void* output = (char*)operands->outputs[0] + row * signal->output.length * size;
    if (inverse) {
      ew_fixed_inverse_fourier(n, operands->table, input, output, operands->scratch, 8 * size);
    } else {
      ew_fixed_real_fourier(n, operands->table, input, signal->input.length, output, 8 * size);
    }
  }
  return 1;
}

EW_SIGNAL_KERNEL(ew_signal_rfft_int16) { return ew_transform_rows(signal, operands, EW_INT16, 0); }
EW_SIGNAL_KERNEL(ew_signal_rfft_int32) { return ew_transform_rows(signal, operands, EW_INT32, 0); }
EW_SIGNAL_KERNEL(ew_signal_rfft_float32) { return ew_transform_rows(signal, operands, EW_FLOAT32, 0); }
EW_SIGNAL_KERNEL(ew_signal_irfft_int16) { return ew_transform_rows(signal, operands, EW_INT16, 1); }
EW_SIGNAL_KERNEL(ew_signal_irfft_int32) { return ew_transform_rows(signal, operands, EW_INT32, 1); }
EW_SIGNAL_KERNEL(ew_signal_irfft_float32) { return ew_transform_rows(signal, operands, EW_FLOAT32, 1); }

EW_SIGNAL_PLANNER(ew_signal_energy) {
  const int32_t start = signal->options[0], end = signal->options[1];
  return start >= 0 && start <= end && end <= signal->output.count && end <= signal->input.count / 2;
}

/// Bins outside the range get zeros.
EW_SIGNAL_KERNEL(ew_signal_energy) {
  const int32_t start = signal->options[0], end = signal->options[1];
  const int16_t* bin = (const int16_t*)operands->inputs[0] + 2 * start;
  uint32_t* energies = (uint32_t*)operands->outputs[0];
  memset(energies, 0, 4 * (size_t)start);
  memset(energies + end, 0, 4 * (size_t)(signal->output.count - end));
  for (uint32_t *energy = energies + start, *last = energies + end; energy != last; bin += 2) {
    *energy++ = (uint32_t)(bin[0] * bin[0]) + (uint32_t)(bin[1] * bin[1]);
  }
  return 1;
}

#endif  // EDGEWISE_MICRO_SIGNAL_SPECTRUM_H_
