// Damages a .tflite file in many ways, and runs whatever the interpreter accepts. Built with sanitizers.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "micro/interpreter/interpreter.h"

#define ADDRESS(name) &(name),
static const ew_operator* const kOperators[] = {EW_OPERATORS(ADDRESS)};

/// Both blocks have their exact size, so that any access beyond them is caught.
static int runs(const uint8_t* file, size_t size) {
  enum { kLargestArena = 1 << 20 };
  void* copy = memcpy(malloc(size), file, size);
  const ew_model model = {copy, size, kOperators, sizeof(kOperators) / sizeof(*kOperators)};
  ew_interpreter interpreter;
  ew_error error;
  const int accepted = ew_interpreter_init(&interpreter, &model, NULL, 0, &error) == EW_ARENA_TOO_SMALL &&
                       error.arena_bytes < kLargestArena;
  if (accepted) {
    void* arena = calloc(error.arena_bytes, 1);
    if (ew_interpreter_init(&interpreter, &model, arena, error.arena_bytes, &error) != EW_OK) abort();
    for (int32_t i = 0; i < interpreter.input_count; ++i) {
      const ew_tensor input = ew_interpreter_input(&interpreter, i);
      memset(input.data, 0x3B, input.bytes);
    }
    ew_interpreter_invoke(&interpreter);
    free(arena);
  }
  free(copy);
  return accepted;
}

/// Takes a file and a number of trials, and prints how many of them ran.
int main(int count, char** words) {
  static uint8_t file[1 << 20];
  static const uint8_t kValues[] = {0, 1, 2, 3, 7, 9, 127, 128, 255};
  FILE* stream = count == 3 ? fopen(words[1], "rb") : NULL;
  if (stream == NULL) return 2;
  const size_t size = fread(file, 1, sizeof(file), stream);
  fclose(stream);
  if (!runs(file, size)) return 1;
  int ran = 0;
  for (int trial = atoi(words[2]); trial > 0; --trial) {
    const size_t at = (size_t)rand() % size & ~(size_t)(trial % 2 * 3);
    const uint8_t kept = file[at];
    file[at] = (uint8_t)(trial % 3 == 0 ? kept + 1 : kValues[rand() % 9]);
    ran += runs(file, trial % 50 == 0 ? at + 1 : size);
    file[at] = kept;
  }
  printf("%d\n", ran);
  return 0;
}
