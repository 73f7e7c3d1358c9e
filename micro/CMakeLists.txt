# For a firmware project: add_subdirectory() this folder, and link edgewise_interpreter.
cmake_minimum_required(VERSION 3.13)
project(edgewise_micro LANGUAGES C)

file(GLOB sources CONFIGURE_DEPENDS interpreter/*.c)
add_library(edgewise_interpreter STATIC ${sources})
target_include_directories(edgewise_interpreter PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}/..")
target_compile_features(edgewise_interpreter PRIVATE c_std_99)
if(CMAKE_C_COMPILER_ID MATCHES "GNU|Clang")
  # With these, the linker keeps only the operators that the firmware lists.
  target_compile_options(edgewise_interpreter PRIVATE -O2 -fno-fast-math -ffunction-sections -fdata-sections)
  target_link_options(edgewise_interpreter INTERFACE -Wl,--gc-sections)
  target_link_libraries(edgewise_interpreter PUBLIC m)
endif()
