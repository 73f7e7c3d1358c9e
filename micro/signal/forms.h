// The table of Signal operators.
#ifndef EDGEWISE_MICRO_SIGNAL_FORMS_H_
#define EDGEWISE_MICRO_SIGNAL_FORMS_H_

#include "micro/signal/filter_bank.h"
#include "micro/signal/frames.h"
#include "micro/signal/spectrum.h"

// clang-format off
/// X(the interpreter's operator, its first input's type, kernel, planner, header, custom code, options, inputs,
/// outputs), with a letter for each tensor's type: b for bool, s for int16, i for int32, u for uint32, U for uint64,
/// and f for float32.
#define EW_SIGNAL_FORMS(X)                                                                                            \
  X(ew_framer, EW_INT16, framer, framer, frames, "SignalFramer", "frame_size frame_step prefill", "s", "sb")          \
  X(ew_delay, EW_INT16, delay, delay, frames, "SignalDelay", "delay_length", "s", "s")                                \
  X(ew_stacker, EW_INT16, stacker, stacker, frames, "SignalStacker",                                                  \
    "num_channels stacker_left_context stacker_right_context stacker_step", "s", "sb")                                \
  X(ew_overlap_add_int16, EW_INT16, overlap_add_int16, overlap_add, frames, "SignalOverlapAdd", "frame_step", "s",    \
    "s")                                                                                                              \
  X(ew_overlap_add_float32, EW_FLOAT32, overlap_add_float32, overlap_add, frames, "SignalOverlapAdd", "frame_step",   \
    "f", "f")                                                                                                         \
  X(ew_window_op, EW_INT16, window, window, spectrum, "SignalWindow", "shift", "ss", "s")                             \
  X(ew_fft_auto_scale, EW_INT16, fft_auto_scale, fft_auto_scale, spectrum, "SignalFftAutoScale", "", "s", "si")       \
  X(ew_rfft_int16, EW_INT16, rfft_int16, rfft, spectrum, "SignalRfft", "fft_length", "s", "s")                        \
  X(ew_rfft_int32, EW_INT32, rfft_int32, rfft, spectrum, "SignalRfft", "fft_length", "i", "i")                        \
  X(ew_rfft_float32, EW_FLOAT32, rfft_float32, rfft, spectrum, "SignalRfft", "fft_length", "f", "f")                  \
  X(ew_irfft_int16, EW_INT16, irfft_int16, irfft, spectrum, "SignalIrfft", "fft_length", "s", "s")                    \
  X(ew_irfft_int32, EW_INT32, irfft_int32, irfft, spectrum, "SignalIrfft", "fft_length", "i", "i")                    \
  X(ew_irfft_float32, EW_FLOAT32, irfft_float32, irfft, spectrum, "SignalIrfft", "fft_length", "f", "f")              \
  X(ew_energy, EW_INT16, energy, energy, spectrum, "SignalEnergy", "start_index end_index", "s", "u")                 \
  X(ew_filter_bank, EW_UINT32, filter_bank, filter_bank, filter_bank, "SignalFilterBank", "num_channels", "usssss",   \
    "U")                                                                                                              \
  X(ew_filter_bank_square_root, EW_UINT64, filter_bank_square_root, filter_bank_square_root, filter_bank,             \
    "SignalFilterBankSquareRoot", "", "Ui", "u")                                                                      \
  X(ew_filter_bank_spectral_subtraction, EW_UINT32, filter_bank_spectral_subtraction,                                 \
    filter_bank_spectral_subtraction, filter_bank, "SignalFilterBankSpectralSubtraction",                             \
    "smoothing one_minus_smoothing alternate_smoothing alternate_one_minus_smoothing num_channels "                   \
    "min_signal_remaining smoothing_bits spectral_subtraction_bits clamping", "u", "uu")                              \
  X(ew_pcan, EW_UINT32, pcan, pcan, filter_bank, "SignalPCAN", "snr_shift", "uus", "u")                               \
  X(ew_filter_bank_log, EW_UINT32, filter_bank_log, filter_bank_log, filter_bank, "SignalFilterBankLog",              \
    "input_correction_bits output_scale", "u", "s")

#define EW_TYPE_OF_LETTER(letter)                                                           \
  ((letter) == 'b' ? EW_BOOL : (letter) == 's' ? EW_INT16 : (letter) == 'i' ? EW_INT32      \
   : (letter) == 'u' ? EW_UINT32 : (letter) == 'U' ? EW_UINT64 : EW_FLOAT32)
// clang-format on

typedef struct {
  ew_signal_kernel* run;
  ew_signal_planner* plan;
  const char *options, *inputs, *outputs;
} ew_signal_form;

#define EW_SIGNAL_FORM(kernel, planner, options, inputs, outputs) \
  { ew_signal_##kernel, ew_signal_##planner##_plan, options, inputs, outputs }

/// For as many tensors as the form has, none of them empty, and a signal that has its options. False if they do not
/// suit the operator.
EW_INLINE int ew_plan_signal(const ew_signal_form* form, const ew_signal_tensor* inputs,
                             const ew_signal_tensor* outputs, ew_signal* signal, ew_signal_needs* needs) {
  for (int32_t i = 0; form->inputs[i] != '\0'; ++i) {
    if (inputs[i].type != EW_TYPE_OF_LETTER(form->inputs[i])) return 0;
  }
  for (int32_t i = 0; form->outputs[i] != '\0'; ++i) {
    if (outputs[i].type != EW_TYPE_OF_LETTER(form->outputs[i])) return 0;
  }
  signal->input = inputs[0];
  signal->output = outputs[0];
  memset(needs, 0, sizeof(*needs));
  return form->plan(signal, inputs, outputs, needs) && needs->state <= 1 << 28;
}

#endif  // EDGEWISE_MICRO_SIGNAL_FORMS_H_
