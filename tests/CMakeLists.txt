find_package(GTest REQUIRED)
include(GoogleTest)

add_executable(edgewise_tests)
edgewise_add_folders(edgewise_tests .)
target_link_libraries(edgewise_tests PRIVATE edgewise edgewise_internal GTest::gmock GTest::gtest_main)
if(TARGET edgewise_tools)
  target_link_libraries(edgewise_tests PRIVATE edgewise_tools)
endif()
# Test code spends its time in the engine; optimising it only slows the build.
target_compile_options(edgewise_tests PRIVATE -O0)
gtest_discover_tests(edgewise_tests DISCOVERY_MODE PRE_TEST)
