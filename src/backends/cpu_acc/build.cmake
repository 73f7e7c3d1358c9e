# Each file in kernels/ is compiled once per instruction set, into a namespace of that name; see simd/simd.h.

option(EDGEWISE_EMULATE_ISAS "Run the AVX-VNNI and AVX-512 kernels through SIMDe, to test them on any AVX2 CPU" OFF)

file(GLOB all_kernels CONFIGURE_DEPENDS "${CMAKE_CURRENT_LIST_DIR}/kernels/*.cpp")
set(gemm_kernels "${CMAKE_CURRENT_LIST_DIR}/kernels/gemm.cpp")
set(half_kernels ${gemm_kernels} "${CMAKE_CURRENT_LIST_DIR}/kernels/half_depthwise.cpp")
set(product_kernels ${gemm_kernels} "${CMAKE_CURRENT_LIST_DIR}/kernels/block_product.cpp"
                    "${CMAKE_CURRENT_LIST_DIR}/kernels/byte_depthwise.cpp" "${CMAKE_CURRENT_LIST_DIR}/kernels/depthwise_3x3.cpp")
get_target_property(plain_sources edgewise SOURCES)
list(REMOVE_ITEM plain_sources ${all_kernels})
set_target_properties(edgewise PROPERTIES SOURCES "${plain_sources}")

# edgewise_add_instruction_set(NAME SOURCES_VARIABLE [COMPILER_FLAG...])
function(edgewise_add_instruction_set name sources)
  add_library(edgewise_${name} OBJECT ${${sources}})
  target_include_directories(edgewise_${name} PRIVATE "${PROJECT_SOURCE_DIR}/include")
  target_link_libraries(edgewise_${name} PRIVATE edgewise_internal)
  target_compile_definitions(edgewise_${name} PRIVATE EDGEWISE_ISA=${name}
                             "EDGEWISE_ISA_HEADER=\"backends/cpu_acc/simd/${name}.h\"")
  # Always optimised: only then are the standard library's inline functions inlined, rather than shared between sets.
  target_compile_options(edgewise_${name} PRIVATE -O2 -ffp-contract=fast ${ARGN})
  if(EDGEWISE_SANITIZE MATCHES fuzzer)  # Coverage of unrolled loops tells a fuzzer nothing, and is slow to compile.
    target_compile_options(edgewise_${name} PRIVATE -fno-sanitize=fuzzer-no-link)
  endif()
  target_sources(edgewise PRIVATE $<TARGET_OBJECTS:edgewise_${name}>)
endfunction()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)")
  # The kernels are written in a good order. GCC's first scheduling pass gathers a tile's loads until its sums no longer
  # fit in the registers, and its expression replacement moves each load to right before its use.
  set(keep_order $<$<CXX_COMPILER_ID:GNU>:-fno-schedule-insns>)
  edgewise_add_instruction_set(neon all_kernels ${keep_order} $<$<CXX_COMPILER_ID:GNU>:-fno-tree-ter>)
  # These are not: they leave it to that pass to interleave several vectors' work.
  foreach(name IN ITEMS convert finish_sums float_elementwise quantized_elementwise)
    set_source_files_properties("${CMAKE_CURRENT_LIST_DIR}/kernels/${name}.cpp" PROPERTIES COMPILE_OPTIONS
                                "$<$<CXX_COMPILER_ID:GNU>:-fschedule-insns;-mtune=cortex-a53>")
  endforeach()
  if(APPLE)  # Every such Mac has the first two, and Zig takes -march for a processor's name.
    set(i8mm "SHELL:-Xclang -target-feature -Xclang +i8mm")
  else()
    set(fp16 -march=armv8.2-a+fp16)
    set(dot -march=armv8.2-a+dotprod)
    set(i8mm ${dot}+i8mm)
  endif()
  edgewise_add_instruction_set(neon_fp16 half_kernels ${keep_order} ${fp16})
  edgewise_add_instruction_set(neon_dot product_kernels ${keep_order} ${dot})
  edgewise_add_instruction_set(neon_i8mm product_kernels ${keep_order} ${i8mm})
  return()
endif()

edgewise_add_instruction_set(portable all_kernels)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^arm")
  # NEON flushes subnormals here, so GCC keeps floats out of it unless told this. None of its other liberties is wanted.
  set(float_vectors -funsafe-math-optimizations -fno-associative-math -fno-reciprocal-math -fsigned-zeros
                    -ftrapping-math)
  edgewise_add_instruction_set(neon all_kernels -march=armv7-a -mfpu=neon "$<$<CXX_COMPILER_ID:GNU>:${float_vectors}>")
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(avx2 -mavx2 -mfma -mf16c)
  set(avx_vnni -mavxvnni)
  set(avx512 -mavx512f -mavx512bw -mavx512dq -mavx512vl -mavx512vnni)
  if(EDGEWISE_EMULATE_ISAS)
    set(avx_vnni -DEDGEWISE_EMULATED -Wno-psabi -O1)
    set(avx512 ${avx_vnni})
    set_source_files_properties("${CMAKE_CURRENT_LIST_DIR}/kernel_table.cpp" PROPERTIES COMPILE_DEFINITIONS EDGEWISE_EMULATE_ISAS)
  endif()
  edgewise_add_instruction_set(avx2 all_kernels ${avx2})
  edgewise_add_instruction_set(avx_vnni product_kernels ${avx2} ${avx_vnni})
  # GCC 12 takes the placeholder operands of its own AVX-512 intrinsics for uninitialised variables.
  edgewise_add_instruction_set(avx512 all_kernels ${avx2} ${avx512} -Wno-uninitialized)
endif()
