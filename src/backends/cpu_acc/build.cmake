# Each file in kernels/ is compiled once per instruction set, into a namespace of that name; see simd/simd.h.

file(GLOB kernel_sources CONFIGURE_DEPENDS "${CMAKE_CURRENT_LIST_DIR}/kernels/*.cpp")
get_target_property(plain_sources edgewise SOURCES)
list(REMOVE_ITEM plain_sources ${kernel_sources})
set_target_properties(edgewise PROPERTIES SOURCES "${plain_sources}")

function(edgewise_add_instruction_set name)
  add_library(edgewise_${name} OBJECT ${kernel_sources})
  target_include_directories(edgewise_${name} PRIVATE "${PROJECT_SOURCE_DIR}/include")
  target_link_libraries(edgewise_${name} PRIVATE edgewise_internal)
  target_compile_definitions(edgewise_${name} PRIVATE EDGEWISE_ISA=${name}
                             "EDGEWISE_ISA_HEADER=\"backends/cpu_acc/simd/${name}.h\"")
  # Always optimised: only then are the standard library's inline functions inlined, rather than shared between sets.
  target_compile_options(edgewise_${name} PRIVATE -O2 -ffp-contract=fast ${ARGN})
  target_sources(edgewise PRIVATE $<TARGET_OBJECTS:edgewise_${name}>)
endfunction()

edgewise_add_instruction_set(portable)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  edgewise_add_instruction_set(avx2 -mavx2 -mfma)
endif()
