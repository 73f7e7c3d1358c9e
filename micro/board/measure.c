// Runs a model twice, whole and then a layer at a time, and prints lines of a name and a hexadecimal value.
#include "micro/board/measure.h"

#include "micro/board/board.h"

// From mps.ld.
extern uint32_t ew_text_start[], ew_text_end[], ew_data_start[], ew_data_end[], ew_statics_end[], ew_bss_end[];

static const uint32_t kPaint = 0xA5C3E187;
static uint32_t layer_start;

/// In the order of memory, so a number is little-endian.
static void report(const char* name, const void* data, int32_t size) {
  ew_board_print(name);
  for (const uint8_t* bytes = (const uint8_t*)data; size > 0;) {
    char text[257];
    char* digit = text;
    for (; size > 0 && digit != text + sizeof(text) - 1; --size, ++bytes) {
      *digit++ = "0123456789abcdef"[*bytes >> 4];
      *digit++ = "0123456789abcdef"[*bytes & 15];
    }
    *digit = '\0';
    ew_board_print(text);
  }
  ew_board_print("\n");
}

static void report_number(const char* name, uint32_t number) { report(name, &number, sizeof(number)); }

static uint32_t bytes_between(const volatile void* start, const volatile void* end) {
  return (uint32_t)((uintptr_t)end - (uintptr_t)start);
}

void ew_layer_begins(void) { layer_start = ew_board_ticks(); }
void ew_layer_ends(void) { report_number("layer ", ew_board_ticks() - layer_start); }

/// Returns the outputs' sizes.
static const int32_t* fill_inputs(void) {
  const uint8_t* values = ew_subject_values;
  int32_t i = 0;
  for (; ew_subject_sizes[i] >= 0; ++i) {
    volatile uint8_t* input = (uint8_t*)ew_subject_input(i);
    for (int32_t j = 0; j < ew_subject_sizes[i]; ++j) input[j] = *values++;
  }
  return ew_subject_sizes + i + 1;
}

static void report_outputs(const int32_t* sizes) {
  for (int32_t i = 0; sizes[i] >= 0; ++i) report("output ", ew_subject_output(i), sizes[i]);
}

int main(void) {
  uint32_t start = ew_board_ticks();
  const uint32_t ram = ew_subject_start();
  report_number("startup ", ew_board_ticks() - start);
  report_number("ram ", ram + bytes_between(ew_data_start, ew_statics_end));
  report_number("code ", bytes_between(ew_text_start, ew_text_end) + bytes_between(ew_data_start, ew_data_end));

  const int32_t* output_sizes = fill_inputs();
  volatile uint32_t *stack, *word;
#ifdef __riscv
  __asm__ volatile("mv %0, sp" : "=r"(stack));
#else
  __asm__ volatile("mov %0, sp" : "=r"(stack));
#endif
  for (word = ew_bss_end; word != stack; ++word) *word = kPaint;
  start = ew_board_ticks();
  ew_subject_run();
  const uint32_t ticks = ew_board_ticks() - start;
  for (word = ew_bss_end; word != stack && *word == kPaint;) ++word;
  report_number("stack ", bytes_between(word, stack));
  report_number("run ", ticks);
  report_outputs(output_sizes);

  fill_inputs();
  ew_subject_run_layers();
  report_outputs(output_sizes);
  return 0;
}
