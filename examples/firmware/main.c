// Reads a digit on a Cortex-M7 in both ways: with a compiled bundle, and with the interpreter.
#include <digits.h>
#include <string.h>

#include "micro/board/board.h"
#include "micro/interpreter/interpreter.h"

// From model.S. It could as well lie in a part of the flash that is updated by itself.
extern const uint8_t model_start[], model_end[];

/// A 7, white on black.
static void draw(int8_t* pixels) {
  enum { kSide = DIGITS_INPUT0_DIM2 };
  memset(pixels, INT8_MIN, DIGITS_INPUT0_BYTES);
  for (int y = 6; y < 23; ++y) {
    const int left = y < 8 ? 7 : 19 - (y - 6) / 2, right = y < 8 ? 21 : left + 3;
    memset(pixels + y * kSide + left, INT8_MAX, (size_t)(right - left));
  }
}

static int announce(const char* way, const int8_t* scores) {
  int best = 0;
  for (int i = 1; i < DIGITS_OUTPUT0_ELEMENTS; ++i) best = scores[i] > scores[best] ? i : best;
  const char text[] = {(char)('0' + best), '\n', '\0'};
  ew_board_print(way);
  ew_board_print(text);
  return best;
}

static int read_compiled(void) {
  DIGITS_DEFINE_ARENA(arena);
  // On a real board, pass NULL for the timer to count cycles.
  if (digits_self_test(arena, ew_board_ticks, ew_board_print) != 0) return -1;
  draw(digits_input0(arena));
  digits_run(arena);
  return announce("compiled: ", digits_output0(arena));
}

static int read_interpreted(void) {
  // `edgewise inspect --target cortex-m7` lists these, and the least arena. Leave room for the next model.
  static const ew_operator* const kOperators[] = {&ew_conv_2d_int8, &ew_max_pool_2d_int8, &ew_reshape,
                                                  &ew_fully_connected_int8, &ew_softmax_int8};
  static uint64_t arena[24 * 1024 / 8];
  const ew_model model = {model_start, (size_t)(model_end - model_start), kOperators,
                          sizeof(kOperators) / sizeof(*kOperators)};
  ew_interpreter interpreter;
  ew_error error;
  if (ew_interpreter_init(&interpreter, &model, arena, sizeof(arena), &error) != EW_OK) {
    ew_board_print(error.message);
    return -1;
  }
  draw(ew_interpreter_input(&interpreter, 0).data);
  ew_interpreter_invoke(&interpreter);
  return announce("interpreted: ", ew_interpreter_output(&interpreter, 0).data);
}

int main(void) { return read_compiled() == 7 && read_interpreted() == 7 ? 0 : 1; }
