cmake_minimum_required(VERSION 3.16)
project(read_digit CXX)

if(NOT TARGET edgewise::edgewise)  # As it is after add_subdirectory(edgewise).
  find_package(edgewise REQUIRED)
endif()
add_executable(read_digit read_digit.cpp)
target_link_libraries(read_digit PRIVATE edgewise::edgewise)
