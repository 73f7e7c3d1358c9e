# Its instantiations must be seen before any use of them.
set_source_files_properties(base/fmt_library.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# The platform folder alone, for scripts/check-systems.
add_library(edgewise_platform OBJECT EXCLUDE_FROM_ALL)
get_target_property(platform_sources edgewise SOURCES)
list(FILTER platform_sources INCLUDE REGEX "/src/base/os/")
target_sources(edgewise_platform PRIVATE ${platform_sources})
target_include_directories(edgewise_platform PRIVATE "${PROJECT_SOURCE_DIR}/include")
target_link_libraries(edgewise_platform PRIVATE edgewise_internal)
set_target_properties(edgewise_platform PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
