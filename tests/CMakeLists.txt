find_package(GTest REQUIRED)
include(GoogleTest)

set(EDGEWISE_TEST_FOLDERS . CACHE STRING "The folders under tests/ to build")

add_executable(edgewise_tests)
edgewise_add_folders(edgewise_tests ${EDGEWISE_TEST_FOLDERS})
target_link_libraries(edgewise_tests PRIVATE edgewise_tools GTest::gmock GTest::gtest_main)
# Test code spends its time in the engine; optimising it only slows the build.
target_compile_options(edgewise_tests PRIVATE -O0)
gtest_discover_tests(edgewise_tests DISCOVERY_MODE PRE_TEST)
