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
target_link_libraries(edgewise_internal INTERFACE edgewise_flatbuffers edgewise_fmt edgewise_md edgewise_opencl
                      edgewise_protozero Threads::Threads ${CMAKE_DL_LIBS})
target_link_libraries(edgewise PRIVATE edgewise_internal edgewise_fast_float)

# These folders are a fifth of the library, and run once for each node of a model. They are optimised for size.
set(cold_folders formats/onnx/lower formats/tflite/write backends/npu)
add_library(edgewise_cold OBJECT)
edgewise_add_folders(edgewise_cold ${cold_folders})
target_include_directories(edgewise_cold PRIVATE "${PROJECT_SOURCE_DIR}/include")
target_link_libraries(edgewise_cold PRIVATE edgewise_internal)
target_compile_options(edgewise_cold PRIVATE $<$<CONFIG:Release>:-Os>)
list(JOIN cold_folders "|" cold_folders)
edgewise_remove_sources(edgewise "/src/(${cold_folders})/")
target_sources(edgewise PRIVATE $<TARGET_OBJECTS:edgewise_cold>)

# Everything in the executable but main(), so that tests can call it.
add_library(edgewise_tools STATIC)
edgewise_add_folders(edgewise_tools media measure diagnose evaluate boards export convert quantize aot compat cli)
target_link_libraries(edgewise_tools PUBLIC edgewise edgewise_internal edgewise_cli11 edgewise_json edgewise_minizip
                      edgewise_speexdsp edgewise_stb edgewise_utf8proc edgewise_webp edgewise_z)

# A folder that needs more than its sources compiled says so in a build.cmake.
file(GLOB_RECURSE parts CONFIGURE_DEPENDS build.cmake)
foreach(part IN LISTS parts)
  include("${part}")
endforeach()
