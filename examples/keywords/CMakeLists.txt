cmake_minimum_required(VERSION 3.21)
project(keywords LANGUAGES C ASM)

set(root "${CMAKE_CURRENT_SOURCE_DIR}/../..")
find_program(EDGEWISE edgewise HINTS "${root}/build/release" REQUIRED)
set(FRONT_END "" CACHE FILEPATH "The model that makes features")
set(CLASSIFIER "" CACHE FILEPATH "The model that scores them")
set(SOUND "" CACHE FILEPATH "Raw 16-bit samples at 16 kHz")

foreach(name front_end classifier)
  string(TOUPPER "${name}" file)
  execute_process(COMMAND "${EDGEWISE}" compile "${${file}}" --target cortex-m7 --name ${name}
                          -o "${CMAKE_CURRENT_BINARY_DIR}/bundles" OUTPUT_QUIET COMMAND_ERROR_IS_FATAL ANY)
  include("${CMAKE_CURRENT_BINARY_DIR}/bundles/${name}_bundle.cmake")
endforeach()

add_executable(keywords main.c sound.S "${root}/micro/board/board.c")
set_source_files_properties(sound.S PROPERTIES COMPILE_DEFINITIONS "SOUND=\"${SOUND}\"" OBJECT_DEPENDS "${SOUND}")
target_include_directories(keywords PRIVATE "${root}")
target_link_libraries(keywords PRIVATE front_end_bundle classifier_bundle)
target_link_options(keywords PRIVATE -nostartfiles -Wl,--gc-sections -T "${root}/micro/board/mps.ld")

add_custom_target(run USES_TERMINAL
  COMMAND qemu-system-arm -M mps2-an500 -nic none -display none -monitor none -serial none
          -semihosting-config enable=on,target=native -kernel $<TARGET_FILE:keywords>)
