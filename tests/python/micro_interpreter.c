// The interpreter of micro/, in a form that micro_builds.py can call through ctypes.
#include <stdio.h>
#include <string.h>

#include "micro/interpreter/interpreter.h"

static ew_interpreter interpreter;
static char trace[256];

/// `names` lists the operators, with a space around each. Returns the error's message.
const char* start(const void* file, int size, const char* names, void* arena, int arena_bytes) {
  static const ew_operator* operators[256];
  static ew_error error;
  ew_model model = {file, (size_t)size, operators, 0};
#define REGISTER(name) \
  if (strstr(names, " " #name " ") != NULL) operators[model.operator_count++] = &(name);
  EW_OPERATORS(REGISTER)
  ew_interpreter_init(&interpreter, &model, arena, (size_t)arena_bytes, &error);
  return error.message;
}

int input_at(int index) { return (int)((uint8_t*)ew_interpreter_input(&interpreter, index).data - interpreter.arena); }
int output_at(int index) {
  return (int)((uint8_t*)ew_interpreter_output(&interpreter, index).data - interpreter.arena);
}
int run(void) { return (int)ew_interpreter_invoke(&interpreter); }
void reset(void) { ew_interpreter_reset(&interpreter); }

static void begin(void* text, int32_t node, const char* name) {
  (void)name;
  sprintf((char*)text + strlen(text), "<%d ", (int)node);
}

static void end(void* text, int32_t node, const char* name) {
  (void)node;
  sprintf((char*)text + strlen(text), "%s>", name);
}

const char* profile(void) {
  static const ew_profiler profiler = {begin, end, trace};
  interpreter.profiler = &profiler;
  run();
  return trace;
}
