cmake_minimum_required(VERSION 3.16)
project(read_digit C)

find_package(edgewise REQUIRED)
add_executable(read_digit read_digit.c)
target_link_libraries(read_digit PRIVATE edgewise::edgewise)
