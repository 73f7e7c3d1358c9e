// Operators that hold samples back from one run to the next. An output that is not yet valid is zeros.
#ifndef EDGEWISE_MICRO_SIGNAL_FRAMES_H_
#define EDGEWISE_MICRO_SIGNAL_FRAMES_H_

#include "micro/signal/signal.h"

/// Adds samples to a queue of `held`. Once it has `size`, gives those, and drops `step`. Returns how many it then
/// holds, and clears `valid` if it gave none.
EW_KERNEL int32_t ew_pass_frame(int16_t* queue, int32_t held, const int16_t* samples, int32_t count, int16_t* frame,
                                int32_t size, int32_t step, uint8_t* valid) {
  memcpy(queue + held, samples, 2 * (size_t)count);
  held += count;
  if (held < size) {
    memset(frame, 0, 2 * (size_t)size);
    *valid = 0;
    return held;
  }
  memcpy(frame, queue, 2 * (size_t)size);
  memmove(queue, queue + step, 2 * (size_t)(held - step));
  return held - step;
}

EW_SIGNAL_PLANNER(ew_signal_framer) {
  const int64_t size = signal->options[0], step = signal->options[1];
  if (step <= 0 || size < step || signal->input.length % step != 0) return 0;
  needs->state = 4 + 2 * (size + step) * ew_row_count(&signal->input);
  return signal->output.count == signal->input.count / step * size && outputs[1].count == 1;
}

/// The state starts with how many more samples each queue holds than it did at first.
EW_SIGNAL_KERNEL(ew_signal_framer) {
  const int32_t size = signal->options[0], step = signal->options[1], prefill = signal->options[2] ? size - step : 0;
  int32_t* gained = (int32_t*)operands->state;
  int16_t *queue = (int16_t*)(gained + 1), *frame = (int16_t*)operands->outputs[0];
  const int16_t* samples = (const int16_t*)operands->inputs[0];
  uint8_t* valid = (uint8_t*)operands->outputs[1];
  int32_t held = 0;
  *valid = 1;
  for (int32_t row = ew_row_count(&signal->input); row > 0; --row, queue += size + step) {
    held = prefill + *gained;
    for (int32_t left = signal->input.length; left > 0; left -= step, samples += step, frame += size) {
      held = ew_pass_frame(queue, held, samples, step, frame, size, step, valid);
    }
  }
  *gained = held - prefill;
  return 1;
}

EW_SIGNAL_PLANNER(ew_signal_delay) {
  needs->state = 2 * ((int64_t)signal->options[0] + signal->input.length) * ew_row_count(&signal->input);
  return signal->options[0] >= 0 && signal->output.count == signal->input.count;
}

EW_SIGNAL_KERNEL(ew_signal_delay) {
  const int32_t delay = signal->options[0], length = signal->input.length;
  uint8_t valid;
  for (int32_t row = 0; row < ew_row_count(&signal->input); ++row) {
    ew_pass_frame((int16_t*)operands->state + row * (delay + length), delay,
                  (const int16_t*)operands->inputs[0] + row * length, length,
                  (int16_t*)operands->outputs[0] + row * length, length, length, &valid);
  }
  return 1;
}

EW_SIGNAL_PLANNER(ew_signal_stacker) {
  const int64_t channels = signal->options[0], left = signal->options[1], right = signal->options[2];
  const int64_t step = signal->options[3];
  needs->state = 8 + 2 * (int64_t)signal->output.count;
  return channels == signal->input.count && left >= 0 && right >= 0 && step > 0 && step <= left + right + 1 &&
         signal->output.count == channels * (left + right + 1) && outputs[1].count == 1;
}

/// The first frame stands in for those before it. The state starts with whether it has come, and the queue's length.
EW_SIGNAL_KERNEL(ew_signal_stacker) {
  const int32_t channels = signal->input.count;
  int32_t* state = (int32_t*)operands->state;
  int16_t* queue = (int16_t*)(state + 2);
  for (int32_t i = 0; !state[0] && i < signal->options[1]; ++i, state[1] += channels) {
    memcpy(queue + state[1], operands->inputs[0], 2 * (size_t)channels);
  }
  state[0] = *(uint8_t*)operands->outputs[1] = 1;
  state[1] =
      ew_pass_frame(queue, state[1], (const int16_t*)operands->inputs[0], channels, (int16_t*)operands->outputs[0],
                    signal->output.count, channels * signal->options[3], (uint8_t*)operands->outputs[1]);
  return 1;
}

EW_SIGNAL_PLANNER(ew_signal_overlap_add) {
  const int32_t size = signal->input.length, step = signal->options[0];
  needs->state = (int64_t)ew_row_count(&signal->output) * size * ew_size_of(signal->input.type);
  return step > 0 && step <= size && signal->output.length % step == 0 &&
         signal->output.count == ew_row_count(&signal->input) * step;
}

EW_INLINE int ew_overlap_add(const ew_signal* signal, const ew_signal_operands* operands, int32_t type) {
  const int32_t size = signal->input.length, step = signal->options[0], frames = signal->output.length / step;
  const int32_t bytes = ew_size_of(type);
  for (int32_t frame = 0; frame < ew_row_count(&signal->input); ++frame) {
    void* sums = (char*)operands->state + frame / frames * size * bytes;
    for (int32_t i = 0, at = frame * size; i < size; ++i, ++at) {
      if (type == EW_FLOAT32) {
        ((float*)sums)[i] += ((const float*)operands->inputs[0])[at];
      } else {
        ((int16_t*)sums)[i] = ew_saturate_s16(((int16_t*)sums)[i] + ((const int16_t*)operands->inputs[0])[at]);
      }
    }
    const size_t given = (size_t)step * (size_t)bytes, kept = (size_t)(size - step) * (size_t)bytes;
    memcpy((char*)operands->outputs[0] + frame * given, sums, given);
    memmove(sums, (char*)sums + given, kept);
    memset((char*)sums + kept, 0, given);
  }
  return 1;
}

EW_SIGNAL_KERNEL(ew_signal_overlap_add_int16) { return ew_overlap_add(signal, operands, EW_INT16); }
EW_SIGNAL_KERNEL(ew_signal_overlap_add_float32) { return ew_overlap_add(signal, operands, EW_FLOAT32); }

#endif  // EDGEWISE_MICRO_SIGNAL_FRAMES_H_
