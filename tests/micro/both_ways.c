// Firmware for test_build_flags.py. Two bundles must pass their self-tests, and the interpreter must agree with them.
#include <integers.h>
#include <reals.h>

#include "micro/board/board.h"
#include "micro/interpreter/interpreter.h"
#include "micro/self_test.h"

static const uint8_t kIntegersFile[] __attribute__((aligned(16))) = {
#include <integers.txt>
};
static const uint8_t kRealsFile[] __attribute__((aligned(16))) = {
#include <reals.txt>
};

static uint64_t bundle_arena[1 << 14], interpreter_arena[1 << 14];

/// `offsets` has those of the bundle's inputs, and then of its outputs.
static int differences(const uint8_t* file, size_t size, void (*run)(void*), const int32_t* offsets, int tolerance) {
  static const ew_operator* const kOperators[] = {OPERATORS};
  const ew_model model = {file, size, kOperators, sizeof(kOperators) / sizeof(*kOperators)};
  ew_interpreter interpreter;
  ew_error error;
  if (ew_interpreter_init(&interpreter, &model, interpreter_arena, sizeof(interpreter_arena), &error) != EW_OK) {
    ew_board_print(error.message);
    return 1;
  }
  uint32_t seed = 7;
  int wrong = 0;
  for (int32_t i = 0; i < interpreter.input_count + interpreter.output_count; ++i) {
    const int32_t output = i - interpreter.input_count;
    if (output == 0) run(bundle_arena), ew_interpreter_invoke(&interpreter);
    const ew_tensor port =
        output < 0 ? ew_interpreter_input(&interpreter, i) : ew_interpreter_output(&interpreter, output);
    const int32_t count = (int32_t)port.bytes / (port.type == EW_FLOAT32 ? 4 : port.type == EW_INT16 ? 2 : 1);
    void* compiled = (char*)bundle_arena + offsets[i];
    if (output < 0) {
      ew_test_values(port.type, port.data, count, &seed);
      memcpy(compiled, port.data, port.bytes);
    } else {
      wrong += !ew_values_agree(port.type, port.data, compiled, count, tolerance);
    }
  }
  return wrong;
}

static int fails(int wrong, const char* what) {
  if (wrong != 0) ew_board_print(what);
  return wrong != 0;
}

int main(void) {
  static const int32_t kIntegersPorts[] = {INTEGERS_PORTS}, kRealsPorts[] = {REALS_PORTS};
  int failures = fails(integers_self_test(bundle_arena, NULL, NULL), "the integer bundle is wrong\n");
  failures += fails(differences(kIntegersFile, sizeof(kIntegersFile), integers_run, kIntegersPorts, 0),
                    "the interpreter differs on integers\n");
  failures += fails(reals_self_test(bundle_arena, NULL, NULL), "the float bundle is wrong\n");
  return failures + fails(differences(kRealsFile, sizeof(kRealsFile), reals_run, kRealsPorts, 1),
                          "the interpreter differs on floats\n");
}
