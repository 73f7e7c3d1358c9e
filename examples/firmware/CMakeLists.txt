cmake_minimum_required(VERSION 3.21)
project(firmware LANGUAGES C ASM)

set(root "${CMAKE_CURRENT_SOURCE_DIR}/../..")
set(model "${root}/examples/digits/digits_int8.tflite")
find_program(EDGEWISE edgewise HINTS "${root}/build/release" REQUIRED)

# The bundle is written again whenever the model changes.
execute_process(COMMAND "${EDGEWISE}" compile "${model}" --target cortex-m7 --name digits --ram 16K
                        -o "${CMAKE_CURRENT_BINARY_DIR}/bundle" OUTPUT_QUIET COMMAND_ERROR_IS_FATAL ANY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${model}")
include("${CMAKE_CURRENT_BINARY_DIR}/bundle/digits_bundle.cmake")
target_compile_definitions(digits_bundle PUBLIC DIGITS_CODE_SECTION=".itcm" DIGITS_ARENA_SECTION=".dtcm")

add_subdirectory("${root}/micro" micro)

add_executable(firmware main.c model.S "${root}/micro/board/board.c")
set_source_files_properties(model.S PROPERTIES COMPILE_DEFINITIONS "MODEL=\"${model}\"" OBJECT_DEPENDS "${model}")
target_link_libraries(firmware PRIVATE digits_bundle edgewise_interpreter)
target_link_options(firmware PRIVATE -nostartfiles -Wl,--gc-sections -T "${root}/micro/board/mps.ld")

add_custom_target(run USES_TERMINAL
  COMMAND qemu-system-arm -M mps2-an500 -nic none -display none -monitor none -serial none
          -semihosting-config enable=on,target=native -icount shift=7 -kernel $<TARGET_FILE:firmware>)
