// What TFLite Micro's Signal operators share. The host, bundles and the interpreter all plan and run them with this
// folder, so they give the same bits.
#ifndef EDGEWISE_MICRO_SIGNAL_SIGNAL_H_
#define EDGEWISE_MICRO_SIGNAL_SIGNAL_H_

#include "micro/kernels/common.h"

enum { EW_MOST_OPTIONS = 9, EW_MOST_SIGNAL_INPUTS = 6 };

typedef struct {
  int32_t type, count, length;  ///< The length is the last axis's.
} ew_signal_tensor;

typedef struct {
  ew_signal_tensor input, output;    ///< The first of each.
  int32_t table_count;               ///< The elements of the input that the kernel looks values up in.
  int32_t options[EW_MOST_OPTIONS];  ///< In the order of their names in forms.h.
} ew_signal;

typedef struct {
  const void* inputs[EW_MOST_SIGNAL_INPUTS];
  void* outputs[2];
  void* state;  ///< Starts as zeros.
  const void* table;
  void* scratch;
} ew_signal_operands;

/// False if a value that it is given is out of range. Outputs do not overlap inputs.
typedef int ew_signal_kernel(const ew_signal* signal, const ew_signal_operands* operands);

/// In bytes. The table is filled once, by `fill_table`.
typedef struct {
  int64_t state, table, scratch;
  void (*fill_table)(const ew_signal* signal, void* table);
} ew_signal_needs;

/// Checks the sizes and the options that a kernel relies on, and says what memory it needs. `signal` has its first
/// input and output, and its options.
typedef int ew_signal_planner(ew_signal* signal, const ew_signal_tensor* inputs, const ew_signal_tensor* outputs,
                              ew_signal_needs* needs);

#define EW_SIGNAL_KERNEL(name) EW_KERNEL int name(const ew_signal* signal, const ew_signal_operands* operands)
#define EW_SIGNAL_PLANNER(name)                                                          \
  EW_KERNEL int name##_plan(ew_signal* signal, EW_UNUSED const ew_signal_tensor* inputs, \
                            EW_UNUSED const ew_signal_tensor* outputs, EW_UNUSED ew_signal_needs* needs)

EW_INLINE int ew_is_shift(int32_t bits) { return bits >= 0 && bits < 32; }
EW_INLINE int32_t ew_row_count(const ew_signal_tensor* tensor) { return tensor->count / tensor->length; }

EW_INLINE int16_t ew_saturate_s16(int32_t x) {
#ifdef EW_PLAIN
  return (int16_t)(x == (int16_t)x ? x : (x >> 31) ^ INT16_MAX);
#else
  __asm__("ssat %0, #16, %0" : "+r"(x) : : "cc");
  return (int16_t)x;
#endif
}

#endif  // EDGEWISE_MICRO_SIGNAL_SIGNAL_H_
