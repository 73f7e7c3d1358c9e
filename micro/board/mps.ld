/* For the boards of board.h. These symbols place it, with -Wl,--defsym, and are those of mps2-an500 unless given. */
ew_code_origin = DEFINED(ew_code_origin) ? ew_code_origin : 0;
ew_weights_origin = DEFINED(ew_weights_origin) ? ew_weights_origin : 0x60000000;
ew_ram_origin = DEFINED(ew_ram_origin) ? ew_ram_origin : 0x20000000;
ew_counter = DEFINED(ew_counter) ? ew_counter : 0x40028018;

ENTRY(ew_board_reset)

/* Objects named harness_* are kept apart, so that a measurement can leave them out. */
SECTIONS {
  .harness ew_code_origin : {
    KEEP(*(.vectors))
    *harness_*(.text .text.* .rodata .rodata.* .srodata*)
    . = ALIGN(4);
  }
  .text : {
    ew_text_start = .;
    *(.text .text.* .rodata .rodata.* .srodata* .itcm .itcm.*)
    . = ALIGN(4);
    ew_text_end = .;
  }
  .ARM.exidx : { *(.ARM.exidx*) }
  ew_data_image = ALIGN(4);
  ASSERT(ew_data_image - ew_code_origin < 500K, "the code does not fit the emulated board")

  .weights ew_weights_origin : {
    *(.weights .weights.*)
    *(.test_inputs)
  }
  ASSERT(SIZEOF(.weights) <= 16M, "the weights do not fit the 16 MiB of the emulated board")

  .data ew_ram_origin : AT(ew_data_image) {
    ew_data_start = .;
    *(.data .data.* .sdata*)
    . = ALIGN(4);
    ew_data_end = .;
  }
  .bss ew_data_end (NOLOAD) : {
    *(EXCLUDE_FILE(*harness_*) .bss EXCLUDE_FILE(*harness_*) .bss.* COMMON)
    . = ALIGN(4);
    ew_statics_end = .;
    *(.bss .bss.* .sbss* .dtcm .dtcm.*)
    . = ALIGN(8);
    ew_bss_end = .;
  }
  ew_stack_top = ALIGN(ew_bss_end, 16) + 32K;
  ASSERT(ew_stack_top - ew_ram_origin <= 4M, "the arena does not fit the 4 MiB of the emulated board")
}
