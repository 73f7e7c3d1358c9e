find_package(Threads REQUIRED)

# The engine: everything behind include/edgewise.
add_library(edgewise STATIC)
edgewise_add_folders(edgewise base graph ops formats passes backends plan runtime)
target_include_directories(edgewise PUBLIC "${PROJECT_SOURCE_DIR}/include")
target_compile_features(edgewise PUBLIC cxx_std_20)
target_compile_definitions(edgewise PRIVATE EDGEWISE_VERSION="${PROJECT_VERSION}")

# What the project's own targets link to see the engine's inner headers.
add_library(edgewise_internal INTERFACE)
target_include_directories(edgewise_internal INTERFACE "${CMAKE_CURRENT_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}")
target_include_directories(edgewise_internal SYSTEM INTERFACE "${FMT_INCLUDE_DIR}" "${FLATBUFFERS_INCLUDE_DIR}"
                           "${PROTOZERO_INCLUDE_DIR}" "${OPENCL_INCLUDE_DIR}")
target_link_libraries(edgewise_internal INTERFACE Threads::Threads ${CMAKE_DL_LIBS})
target_link_libraries(edgewise PRIVATE edgewise_internal "${MD_LIBRARY}")

# Everything in the executable but main(), so that tests can call it.
add_library(edgewise_tools STATIC)
edgewise_add_folders(edgewise_tools media measure diagnose evaluate boards export convert quantize aot compat cli)
target_link_libraries(edgewise_tools PUBLIC edgewise edgewise_internal "${MINIZIP_LIBRARY}" "${Z_LIBRARY}"
                      "${SPEEXDSP_LIBRARY}" "${UTF8PROC_LIBRARY}" "${WEBP_LIBRARY}")

# A folder that needs more than its sources compiled says so in a build.cmake.
file(GLOB_RECURSE parts CONFIGURE_DEPENDS build.cmake)
foreach(part IN LISTS parts)
  include("${part}")
endforeach()
