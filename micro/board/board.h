// Arm's MPS2 and MPS3 boards as QEMU emulates them: start-up, a console and a counter. Link with mps.ld.
#ifndef EDGEWISE_MICRO_BOARD_BOARD_H_
#define EDGEWISE_MICRO_BOARD_BOARD_H_

#include <stdint.h>

/// Through semihosting. QEMU writes it to its standard error.
void ew_board_print(const char* text);
/// Ends QEMU with this status, as returning from main does.
void ew_board_exit(int status);
/// Under QEMU's -icount, this counter rises by a fixed amount with each instruction.
uint32_t ew_board_ticks(void);

#endif  // EDGEWISE_MICRO_BOARD_BOARD_H_
