// What -fstack-protector-all and -finstrument-functions ask of firmware. Built without them.
#include "micro/board/board.h"

uintptr_t __stack_chk_guard = 0x5EEDC0DE;

void __stack_chk_fail(void) {
  ew_board_print("the stack was overwritten\n");
  ew_board_exit(4);
}

/// As a real tracer may, this destroys every register that a call is allowed to.
static void trace(void) {
  __asm__ volatile("mov r0, #-1\n mov r1, r0\n mov r2, r0\n mov r3, r0\n mov r12, r0" ::
                       : "r0", "r1", "r2", "r3", "r12");
}

void __cyg_profile_func_enter(void* function, void* caller) { (void)function, (void)caller, trace(); }
void __cyg_profile_func_exit(void* function, void* caller) { (void)function, (void)caller, trace(); }
