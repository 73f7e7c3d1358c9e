# Bundles and measurements are made from the sources in micro/, so the executable carries them.
file(GLOB_RECURSE micro_files CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}/micro/*.[ch]"
     "${PROJECT_SOURCE_DIR}/micro/*.cpp" "${PROJECT_SOURCE_DIR}/micro/*.ld" "${PROJECT_SOURCE_DIR}/micro/CMakeLists.txt")
set(micro_rows "")
foreach(name IN LISTS micro_files)
  file(READ "${PROJECT_SOURCE_DIR}/${name}" text)
  string(APPEND micro_rows "{\"${name}\", R\"embedded(${text})embedded\"sv},\n")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/${name}")
endforeach()
set(micro_table "${CMAKE_CURRENT_BINARY_DIR}/micro_sources.cpp")
file(WRITE "${micro_table}.new" "#include \"aot/sources.h\"
namespace edgewise::aot {
using namespace std::string_view_literals;
constexpr MicroSource kMicroSources[] = {
${micro_rows}};
std::span<const MicroSource> micro_sources() { return kMicroSources; }
}
")
file(COPY_FILE "${micro_table}.new" "${micro_table}" ONLY_IF_DIFFERENT)
target_sources(edgewise_tools PRIVATE "${micro_table}")

# The host runs the interpreter's own planning to learn its arena's size. As C++, so that no C compiler is needed.
file(GLOB micro_interpreter CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/micro/interpreter/*.c")
set_source_files_properties(${micro_interpreter} "${micro_table}" PROPERTIES LANGUAGE CXX SKIP_UNITY_BUILD_INCLUSION ON)
target_sources(edgewise_tools PRIVATE ${micro_interpreter})

# Only firmware uses these. They are compiled here for their warnings, and for the linter.
file(GLOB micro_tflm CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/micro/tflm/*.cpp")
add_library(edgewise_tflm_check OBJECT EXCLUDE_FROM_ALL ${micro_tflm})
target_include_directories(edgewise_tflm_check PRIVATE "${PROJECT_SOURCE_DIR}")
