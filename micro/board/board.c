#include "micro/board/board.h"

// From mps.ld.
extern uint32_t ew_data_image[], ew_data_start[], ew_data_end[], ew_bss_end[], ew_stack_top[];
extern volatile uint32_t ew_counter;

int main(void);
void ew_board_reset(void);

#ifdef __riscv
/// The host knows the call by the instructions on each side of it, which must share its page.
static void semihost(uint32_t operation, const void* argument) {
  register uint32_t a0 __asm__("a0") = operation;
  register const void* a1 __asm__("a1") = argument;
  __asm__ volatile(".balign 16\n .option push\n .option norvc\n slli x0, x0, 31\n ebreak\n srai x0, x0, 7\n .option pop"
                   : "+r"(a0)
                   : "r"(a1)
                   : "memory");
}
#else
static void semihost(uint32_t operation, const void* argument) {
  register uint32_t r0 __asm__("r0") = operation;
  register const void* r1 __asm__("r1") = argument;
  __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
}
#endif

void ew_board_print(const char* text) { semihost(0x04, text); }

void ew_board_exit(int status) {
  const uint32_t application_exit[2] = {0x20026, (uint32_t)status};
  for (;;) semihost(0x20, application_exit);
}

uint32_t ew_board_ticks(void) { return ew_counter; }

__attribute__((used, aligned(4))) static void fault(void) {
  ew_board_print("the processor faulted\n");
  ew_board_exit(3);
}

void ew_board_reset(void) {
#if defined(__ARM_FP) || defined(__ARM_FEATURE_MVE)
  *(volatile uint32_t*)0xE000ED88 |= 0xFU << 20;  // CPACR: the FPU and Helium.
  __asm__ volatile("dsb\n isb" ::: "memory");
#endif
#ifdef __ARM_ARCH_6M__
  *(volatile uint32_t*)0xE000ED14 |= 1U << 3;  // CCR: unaligned accesses fault on the emulated M3, as on an M0+.
#endif
  const uint32_t* image = ew_data_image;
  for (volatile uint32_t* word = ew_data_start; word != ew_bss_end; ++word) *word = word < ew_data_end ? *image++ : 0;
  ew_board_exit(main());
}

#ifdef __riscv
// The core starts at the first address. The C library keeps errno after `tp`, for which the stack makes room.
__asm__(
    ".pushsection .vectors, \"ax\"\n"
    "la sp, ew_stack_top - 64\n mv tp, sp\n la t0, fault\n"
    ".insn i 0x73, 1, x0, t0, 0x305\n"  // csrw mtvec, t0
    "j ew_board_reset\n .popsection");
#else
/// Faults that are not enabled become hard faults, so the table can end there.
static const struct {
  const void* stack;
  void (*handlers[3])(void);
} kVectors __attribute__((section(".vectors"), used)) = {ew_stack_top, {ew_board_reset, fault, fault}};
#endif
