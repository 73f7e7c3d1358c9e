#include "micro/board/board.h"

// From mps.ld.
extern uint32_t ew_data_image[], ew_data_start[], ew_data_end[], ew_bss_end[], ew_stack_top[];
extern volatile uint32_t ew_counter;

int main(void);
void ew_board_reset(void);

static void semihost(uint32_t operation, const void* argument) {
  register uint32_t r0 __asm__("r0") = operation;
  register const void* r1 __asm__("r1") = argument;
  __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
}

void ew_board_print(const char* text) { semihost(0x04, text); }

void ew_board_exit(int status) {
  const uint32_t application_exit[2] = {0x20026, (uint32_t)status};
  for (;;) semihost(0x20, application_exit);
}

uint32_t ew_board_ticks(void) { return ew_counter; }

static void fault(void) {
  ew_board_print("the processor faulted\n");
  ew_board_exit(3);
}

void ew_board_reset(void) {
#if defined(__ARM_FP) || defined(__ARM_FEATURE_MVE)
  *(volatile uint32_t*)0xE000ED88 |= 0xFU << 20;  // CPACR: the FPU and Helium.
  __asm__ volatile("dsb\n isb" ::: "memory");
#endif
  const uint32_t* image = ew_data_image;
  for (volatile uint32_t* word = ew_data_start; word != ew_bss_end; ++word) *word = word < ew_data_end ? *image++ : 0;
  ew_board_exit(main());
}

/// Faults that are not enabled become hard faults, so the table can end there.
static const struct {
  const void* stack;
  void (*handlers[3])(void);
} kVectors __attribute__((section(".vectors"), used)) = {ew_stack_top, {ew_board_reset, fault, fault}};
