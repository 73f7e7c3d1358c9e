// The known-answer test and the timing of a bundle. A bundle's self-test fills in the tables.
#ifndef EDGEWISE_MICRO_SELF_TEST_H_
#define EDGEWISE_MICRO_SELF_TEST_H_

#include "micro/kernels/common.h"

typedef struct {
  int32_t type;
  int32_t offset, count;
  const void* expected;  ///< Of an output.
} ew_test_port;

typedef struct {
  const char* name;
  const ew_test_port* ports;  ///< The inputs, then the outputs.
  int32_t input_count, output_count;
  int32_t tolerance;  ///< Of integer outputs: 0, unless floats are computed on the way.
  const char* const* layers;
  int32_t layer_count;
  void (*reset)(void* arena);
  void (*run_layer)(void* arena, int layer);
} ew_test;

/// Fills an input from a linear congruential generator. Floats lie in (0, 1], and bools and wide integers are 0 or 1.
EW_INLINE void ew_test_values(int32_t type, void* data, int32_t count, uint32_t* seed) {
  const int32_t size = ew_size_of(type);
  for (int32_t i = 0; i < (type == EW_COMPLEX64 ? 2 * count : count); ++i) {
    const uint32_t bits = *seed = *seed * 1664525U + 1013904223U;
    if (type == EW_FLOAT32 || type == EW_COMPLEX64) {
      ((float*)data)[i] = (float)((bits >> 8) + 1) / 16777216.0F;
    } else {
      ew_store_wide(type, data, i, bits >> (size > 2 || type == EW_BOOL ? 31 : 32 - 8 * size));
    }
  }
}

/// 0 for a finite value, and a number each for NaN and the two infinities. By its bits, as a compiler may have been
/// told that those never occur.
EW_INLINE int32_t ew_special_value(const float* value) {
  const uint32_t bits = ew_load_word(value), magnitude = bits & 0x7FFFFFFF;
  return magnitude < 0x7F800000 ? 0 : magnitude > 0x7F800000 ? 1 : bits == magnitude ? 2 : 3;
}

/// Floats may differ by 1e-4: of the expected value, where that is above 1.
EW_INLINE int ew_values_agree(int32_t type, const void* given, const void* expected, int32_t count, int32_t tolerance) {
  if (type == EW_INT64 || type == EW_UINT64) return memcmp(given, expected, 8 * (size_t)count) == 0;
  if (type == EW_COMPLEX64) {
    type = EW_FLOAT32;
    count *= 2;
  }
  if (type == EW_BOOL) tolerance = 0;
  for (int32_t i = 0; i < count; ++i) {
    if (type == EW_FLOAT32) {
      const float a = ((const float*)given)[i], b = ((const float*)expected)[i];
      const float allowed = 1e-4F * (b > 1 ? b : b < -1 ? -b : 1);
      if (ew_special_value((const float*)given + i) != ew_special_value((const float*)expected + i)) return 0;
      if (ew_special_value((const float*)expected + i) == 0 && (a - b > allowed || b - a > allowed)) return 0;
    } else {
      const int64_t difference = (int64_t)ew_load(type, given, i) - ew_load(type, expected, i);
      if (difference > tolerance || difference < -tolerance) return 0;
    }
  }
  return 1;
}

/// The cycle counter of the DWT unit, which this starts. It reads 0 on cores without one, and under QEMU.
static inline uint32_t ew_cycles(void) {
#if defined(__ARM_ARCH_PROFILE) && __ARM_ARCH_PROFILE == 'M' && __ARM_ARCH_ISA_THUMB == 2
  volatile uint32_t* const dwt = (volatile uint32_t*)0xE0001000;
  *(volatile uint32_t*)0xE000EDFC |= 1U << 24;  // DEMCR.TRCENA
  if ((dwt[0] & 1) == 0) {
    dwt[0xFB0 / 4] = 0xC5ACCE55;  // The lock, on Cortex-M7.
    dwt[0] |= 1;
  }
  return dwt[1];
#else
  return 0;
#endif
}

static inline void ew_print_row(void (*print)(const char*), uint32_t number, const char* label) {
  char text[] = "            ";
  for (int32_t i = 9; i == 9 || number != 0; --i, number /= 10) text[i] = (char)('0' + number % 10);
  print(text);
  print(label);
  print("\n");
}

/// Returns how many outputs are wrong, and leaves the state reset.
static inline int ew_run_test(const ew_test* test, void* arena, uint32_t (*timer)(void), void (*print)(const char*)) {
  const ew_test_port* port = test->ports;
  uint32_t seed = 1, total = 0;
  if (print != NULL) print(timer == NULL ? "    cycles  layer\n" : "     ticks  layer\n");
  if (timer == NULL) timer = ew_cycles;
  test->reset(arena);
  for (; port != test->ports + test->input_count; ++port) {
    ew_test_values(port->type, (char*)arena + port->offset, port->count, &seed);
  }
  for (int32_t layer = 0; layer < test->layer_count; ++layer) {
    const uint32_t start = timer();
    test->run_layer(arena, (int)layer);
    const uint32_t ticks = timer() - start;
    total += ticks;
    if (print != NULL) ew_print_row(print, ticks, test->layers[layer]);
  }
  int wrong = 0;
  for (int32_t i = 0; i < test->output_count; ++i, ++port) {
    wrong += !ew_values_agree(port->type, (char*)arena + port->offset, port->expected, port->count, test->tolerance);
  }
  test->reset(arena);
  if (print != NULL) {
    ew_print_row(print, total, "in all");
    print(test->name);
    print(wrong == 0 ? ": self-test passed\n" : ": self-test FAILED\n");
  }
  return wrong;
}

#endif  // EDGEWISE_MICRO_SELF_TEST_H_
