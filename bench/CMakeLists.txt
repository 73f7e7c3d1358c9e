find_package(benchmark REQUIRED)

add_executable(kernel_benchmarks kernels.cpp)
target_link_libraries(kernel_benchmarks PRIVATE edgewise edgewise_internal benchmark::benchmark)

# Only where CLBlast is installed (libclblast-dev).
find_library(CLBLAST_LIBRARY clblast)
if(CLBLAST_LIBRARY)
  add_executable(gpu_pointwise EXCLUDE_FROM_ALL gpu_pointwise.cpp)
  target_link_libraries(gpu_pointwise PRIVATE edgewise edgewise_internal "${CLBLAST_LIBRARY}")
endif()
