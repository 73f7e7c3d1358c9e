cmake_minimum_required(VERSION 3.22)
project(edgewise VERSION 0.1.0 LANGUAGES CXX)

option(EDGEWISE_TESTS "Build the tests" OFF)
option(EDGEWISE_PYTHON "Build the Python package" OFF)
option(EDGEWISE_WERROR "Treat compiler warnings as errors" $ENV{EDGEWISE_WERROR})
set(EDGEWISE_SANITIZE "" CACHE STRING "Sanitizers to build with, as for -fsanitize")

include(cmake/compiler.cmake)

add_subdirectory(src)
if(EDGEWISE_PYTHON)
  add_subdirectory(python)
endif()
if(EDGEWISE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
