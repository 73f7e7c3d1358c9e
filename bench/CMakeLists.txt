if(CMAKE_CROSSCOMPILING)
  add_executable(one_run EXCLUDE_FROM_ALL arm/one_run.cpp)
  target_link_libraries(one_run PRIVATE edgewise)
  return()
endif()

# arm/estimate builds these itself. This tells clang-tidy how.
add_library(arm_estimate_sources OBJECT EXCLUDE_FROM_ALL arm/block_counts.cpp arm/one_run.cpp)
target_link_libraries(arm_estimate_sources PRIVATE edgewise)

find_package(benchmark REQUIRED)

add_executable(kernel_benchmarks kernels.cpp)
target_link_libraries(kernel_benchmarks PRIVATE edgewise edgewise_internal benchmark::benchmark)

set(pool_run _ZN8edgewise10ThreadPool3runElNS_11FunctionRefIFvliEEE)  # ThreadPool::run, where int64_t is long.
add_executable(task_balance EXCLUDE_FROM_ALL task_balance.cpp)
target_link_libraries(task_balance PRIVATE edgewise edgewise_internal)
target_compile_definitions(task_balance PRIVATE EDGEWISE_POOL_RUN="${pool_run}")
target_link_options(task_balance PRIVATE LINKER:--wrap=${pool_run})

# Only where CLBlast is installed (libclblast-dev).
find_library(CLBLAST_LIBRARY clblast)
if(CLBLAST_LIBRARY)
  add_executable(gpu_pointwise EXCLUDE_FROM_ALL gpu_pointwise.cpp)
  target_link_libraries(gpu_pointwise PRIVATE edgewise edgewise_internal "${CLBLAST_LIBRARY}")
endif()
