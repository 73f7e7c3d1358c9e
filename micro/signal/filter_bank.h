// From the energy in each bin to features: mel channels, their roots, less noise, with gain control, as logarithms.
#ifndef EDGEWISE_MICRO_SIGNAL_FILTER_BANK_H_
#define EDGEWISE_MICRO_SIGNAL_FILTER_BANK_H_

#include <math.h>

#include "micro/signal/signal.h"

EW_SIGNAL_PLANNER(ew_signal_filter_bank) {
  const int32_t channels = signal->options[0];
  signal->table_count = ew_min(inputs[1].count, inputs[2].count);
  return channels == signal->output.count &&
         ew_min(inputs[3].count, ew_min(inputs[4].count, inputs[5].count)) > channels;
}

/// Each band of bins lies on the falling side of one channel's triangle, and on the rising side of the next's.
EW_SIGNAL_KERNEL(ew_signal_filter_bank) {
  uint64_t carried = 0;
  for (int32_t band = 0; band <= signal->output.count; ++band) {
    const int32_t bin = ((const int16_t*)operands->inputs[3])[band],
                  weight = ((const int16_t*)operands->inputs[4])[band];
    const int32_t width = ((const int16_t*)operands->inputs[5])[band];
    if ((bin | weight | width) < 0 || bin + width > signal->input.count || weight + width > signal->table_count)
      return 0;
    const int16_t* falling = (const int16_t*)operands->inputs[1] + weight;
    const int16_t* rising = (const int16_t*)operands->inputs[2] + weight;
    uint64_t sum = carried;
    carried = 0;
    for (const uint32_t *x = (const uint32_t*)operands->inputs[0] + bin, *end = x + width; x != end; ++x) {
      sum += (uint64_t)((int64_t)*falling++ * *x);
      carried += (uint64_t)((int64_t)*rising++ * *x);
    }
    if (band > 0) ((uint64_t*)operands->outputs[0])[band - 1] = sum;
  }
  return 1;
}

/// Rounded down, by Newton's method from above.
EW_INLINE uint32_t ew_floor_sqrt(uint32_t x) {
  if (x == 0) return 0;
  uint32_t root = 1U << ((33 - ew_leading_zeros(x)) >> 1);
  for (uint32_t next; (next = (root + x / root) >> 1) < root;) root = next;
  return root;
}

/// To the nearest integer that has no more than half of the 32 or 64 bits that x needs.
EW_INLINE uint32_t ew_nearest_sqrt(uint64_t x) {
  const int32_t extra = (33 - ew_leading_zeros((uint32_t)(x >> 32))) >> 1;
  const uint32_t top = ew_floor_sqrt((uint32_t)(x >> 2 * extra)), largest = extra > 0 ? UINT32_MAX : UINT16_MAX;
  uint32_t root = top << extra;
  if (extra > 0) {  // One more step gives the lower bits, or a little too much.
    const uint32_t rise = (uint32_t)((x - (uint64_t)root * root) >> (extra + 1)) / top;
    root = rise > largest - root ? largest : root + rise;
    while ((uint64_t)root * root > x) --root;
  }
  return root + (x - (uint64_t)root * root > root && root != largest);
}

EW_SIGNAL_PLANNER(ew_signal_filter_bank_square_root) {
  return signal->output.count == signal->input.count && inputs[1].count == 1;
}

/// Undoes the shift of ew_signal_fft_auto_scale.
EW_SIGNAL_KERNEL(ew_signal_filter_bank_square_root) {
  const int32_t shift = *(const int32_t*)operands->inputs[1];
  if (!ew_is_shift(shift)) return 0;
  for (int32_t i = 0; i < signal->input.count; ++i) {
    ((uint32_t*)operands->outputs[0])[i] =
        ew_nearest_sqrt((uint64_t)ew_load_wide(EW_UINT64, operands->inputs[0], i)) >> shift;
  }
  return 1;
}

/// The options of spectral subtraction. Even channels have the first pair of weights, and odd ones the second.
enum {
  EW_NOISE_WEIGHTS,
  EW_NOISE_CHANNELS = 4,
  EW_NOISE_FLOOR,
  EW_NOISE_EXTRA_BITS,
  EW_NOISE_WEIGHT_BITS,
  EW_NOISE_CLAMPS
};

EW_SIGNAL_PLANNER(ew_signal_filter_bank_spectral_subtraction) {
  const int32_t channels = signal->options[EW_NOISE_CHANNELS];
  needs->state = 4 * (int64_t)channels;
  return channels == signal->input.count && channels == signal->output.count && channels == outputs[1].count &&
         ew_is_shift(signal->options[EW_NOISE_EXTRA_BITS]) && ew_is_shift(signal->options[EW_NOISE_WEIGHT_BITS]);
}

/// The noise is a running mean of each channel, and the second output.
EW_SIGNAL_KERNEL(ew_signal_filter_bank_spectral_subtraction) {
  const uint32_t* options = (const uint32_t*)signal->options;
  const uint32_t extra = options[EW_NOISE_EXTRA_BITS], bits = options[EW_NOISE_WEIGHT_BITS];
  uint32_t* noise = (uint32_t*)operands->state;
  for (int32_t i = 0; i < signal->input.count; ++i) {
    const uint32_t x = ((const uint32_t*)operands->inputs[0])[i], fine = x << extra;
    const uint32_t* weights = options + EW_NOISE_WEIGHTS + 2 * (i & 1);
    const uint32_t mean = (uint32_t)(((uint64_t)fine * weights[0] + (uint64_t)noise[i] * weights[1]) >> bits);
    const uint32_t taken = mean < fine ? mean : fine;
    const uint32_t rest = (fine - taken) >> extra, least = (uint32_t)((uint64_t)x * options[EW_NOISE_FLOOR] >> bits);
    ((uint32_t*)operands->outputs[0])[i] = rest > least ? rest : least;
    ((uint32_t*)operands->outputs[1])[i] = noise[i] = options[EW_NOISE_CLAMPS] ? taken : mean;
  }
  return 1;
}

EW_SIGNAL_PLANNER(ew_signal_pcan) {
  signal->table_count = inputs[2].count;
  return signal->output.count == signal->input.count && inputs[1].count >= signal->input.count &&
         signal->options[0] >= 0 && signal->options[0] < 64;
}

/// Per-channel gain control. The table has the gains for noise of 0, 1 and 2, and then a parabola for each octave.
EW_SIGNAL_KERNEL(ew_signal_pcan) {
  enum { kRatioBits = 12, kOutputBits = 6 };
  for (int32_t i = 0; i < signal->input.count; ++i) {
    const uint32_t noise = ((const uint32_t*)operands->inputs[1])[i];
    const int32_t zeros = ew_leading_zeros(noise), entry = noise <= 2 ? (int32_t)noise : 4 * (32 - zeros) - 6;
    if (entry + (noise > 2 ? 2 : 0) >= signal->table_count) return 0;
    const int16_t* terms = (const int16_t*)operands->inputs[2] + entry;
    int16_t gain = terms[0];
    if (noise > 2) {
      const int32_t place = (int32_t)(noise << zeros >> 21 & 0x3FF), slope = (terms[2] * place >> 5) + terms[1] * 32;
      gain = (int16_t)(gain + ((int32_t)((uint32_t)slope * (uint32_t)place + (1U << 14)) >> 15));
    }
    const uint32_t ratio =
        (uint32_t)((uint64_t)((const uint32_t*)operands->inputs[0])[i] * (uint32_t)gain >> signal->options[0]);
    ((uint32_t*)operands->outputs[0])[i] = ratio < 2U << kRatioBits
                                               ? ratio * ratio >> (2 + 2 * kRatioBits - kOutputBits)
                                               : (ratio >> (kRatioBits - kOutputBits)) - (1U << kOutputBits);
  }
  return 1;
}

enum { EW_LOG_SEGMENTS = 128 };

/// By how much log2(1 + x) exceeds x, in Q16.
EW_KERNEL void ew_fill_log_table(EW_UNUSED const ew_signal* signal, void* table) {
  for (int32_t i = 0; i <= EW_LOG_SEGMENTS; ++i) {
    const double x = (double)i / (double)EW_LOG_SEGMENTS;
    ((uint16_t*)table)[i] = (uint16_t)(65536 * (log(1 + x) * 1.4426950408889634 - x) + 0.5);
  }
}

EW_SIGNAL_PLANNER(ew_signal_filter_bank_log) {
  needs->table = 2 * (EW_LOG_SEGMENTS + 1);
  needs->fill_table = ew_fill_log_table;
  return signal->output.count == signal->input.count && ew_is_shift(signal->options[0]);
}

EW_SIGNAL_KERNEL(ew_signal_filter_bank_log) {
  enum { kLogOfTwo = 45426, kHalf = 1 << 15 };
  for (int32_t i = 0; i < signal->input.count; ++i) {
    const uint32_t x = ((const uint32_t*)operands->inputs[0])[i] << signal->options[0];
    uint32_t result = 0;
    if (x > 1) {
      const int32_t zeros = ew_leading_zeros(x), fraction = (int32_t)(x << zeros >> 15 & 0xFFFF);
      const uint16_t* excess = (const uint16_t*)operands->table + (fraction >> 9);
      const int32_t binary =
          ((31 - zeros) << 16) + fraction + excess[0] + ((excess[1] - excess[0]) * (fraction & 511) >> 16);
      const uint32_t natural = (uint32_t)(((uint64_t)(uint32_t)binary * kLogOfTwo + kHalf) >> 16);
      result = ((uint32_t)signal->options[1] * natural + kHalf) >> 16;
    }
    ((int16_t*)operands->outputs[0])[i] = (int16_t)ew_min((int32_t)result, INT16_MAX);
  }
  return 1;
}

#endif  // EDGEWISE_MICRO_SIGNAL_FILTER_BANK_H_
