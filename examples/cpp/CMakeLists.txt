add_executable(read_digit read_digit.cpp)
target_link_libraries(read_digit PRIVATE edgewise::edgewise)

add_test(NAME Example.ReadsADigit COMMAND read_digit "${CMAKE_CURRENT_SOURCE_DIR}/../digits/digits_int8.tflite")
set_tests_properties(Example.ReadsADigit PROPERTIES PASS_REGULAR_EXPRESSION "^That is a 3\\.\n$")
