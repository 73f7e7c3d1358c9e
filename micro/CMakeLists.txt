# For a firmware project: add_subdirectory() this folder, and link edgewise_interpreter or, for an application
# that was written for TFLite Micro, edgewise_tflm.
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

get_property(languages GLOBAL PROPERTY ENABLED_LANGUAGES)
if(CXX IN_LIST languages)
  file(GLOB sources CONFIGURE_DEPENDS tflm/*.cpp)
  add_library(edgewise_tflm STATIC ${sources})
  target_include_directories(edgewise_tflm PUBLIC tflm)
  target_link_libraries(edgewise_tflm PUBLIC edgewise_interpreter)
  target_compile_options(edgewise_tflm PRIVATE -ffunction-sections -fdata-sections)
endif()
