find_package(GTest QUIET CONFIG)
if(NOT TARGET GTest::gmock)
  edgewise_unpack(googletest)
  if(NOT googletest_SOURCE)
    message(FATAL_ERROR "The tests need GoogleTest: on Debian, libgtest-dev and libgmock-dev.")
  endif()
  add_subdirectory("${googletest_SOURCE}" googletest EXCLUDE_FROM_ALL)
  foreach(target gtest gtest_main gmock)
    target_compile_options(${target} PRIVATE -w -O0)
  endforeach()
endif()
include(GoogleTest)

set(EDGEWISE_TEST_FOLDERS . CACHE STRING "The folders under tests/ to build")

# Test code spends its time in the engine; optimising it only slows the build.
add_compile_options(-O0)

add_library(edgewise_test_support STATIC)
edgewise_add_folders(edgewise_test_support support)
target_link_libraries(edgewise_test_support PUBLIC edgewise_tools GTest::gmock)

add_executable(edgewise_tests)
edgewise_add_folders(edgewise_tests ${EDGEWISE_TEST_FOLDERS})
edgewise_remove_sources(edgewise_tests "/tests/(\\./)?(support|tools|fuzz|python|clients)/")
target_link_libraries(edgewise_tests PRIVATE edgewise_test_support edgewise_c_api GTest::gtest_main)
gtest_discover_tests(edgewise_tests DISCOVERY_MODE PRE_TEST)

add_executable(edgewise_child tools/child_main.cpp)
target_link_libraries(edgewise_child PRIVATE edgewise edgewise_internal)
add_dependencies(edgewise_tests edgewise_child)

add_executable(edgewise_rigged tools/rigged_main.cpp)
target_link_libraries(edgewise_rigged PRIVATE edgewise_test_support)

edgewise_add_delegate(edgewise_test_vendor tools/vendor_delegate.cpp)

if(CMAKE_SYSTEM_NAME STREQUAL Linux)
  add_library(vndksupport MODULE tools/pixel_opencl.cpp)
  set_target_properties(vndksupport PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/android")
endif()

# Without libFuzzer it is only compiled, for the linters.
add_library(edgewise_fuzz_targets OBJECT EXCLUDE_FROM_ALL)
edgewise_add_folders(edgewise_fuzz_targets fuzz)
target_link_libraries(edgewise_fuzz_targets PUBLIC edgewise_tools)
if(EDGEWISE_SANITIZE MATCHES fuzzer)
  add_executable(edgewise_fuzz)
  target_link_libraries(edgewise_fuzz PRIVATE edgewise_fuzz_targets)
  target_link_options(edgewise_fuzz PRIVATE -fsanitize=fuzzer)
endif()

# Programs that the Python tests build as a user would. These too are compiled here only for the linters.
add_library(edgewise_user_programs OBJECT EXCLUDE_FROM_ALL)
edgewise_add_folders(edgewise_user_programs python)
target_include_directories(edgewise_user_programs PRIVATE "${PROJECT_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}/micro/tflm")

add_test(NAME Example.ReadsADigit COMMAND read_digit "${PROJECT_SOURCE_DIR}/examples/digits/digits_int8.tflite")
set_tests_properties(Example.ReadsADigit PROPERTIES PASS_REGULAR_EXPRESSION "^That is a 3\\.\n$")
