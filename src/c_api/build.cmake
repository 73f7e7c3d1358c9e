add_library(edgewise_c_api OBJECT)
edgewise_add_folders(edgewise_c_api c_api)
target_link_libraries(edgewise_c_api PRIVATE edgewise edgewise_internal)
target_compile_definitions(edgewise_c_api PRIVATE EDGEWISE_VERSION="${PROJECT_VERSION}" EDGEWISE_BUILDS_C_API)

if(EMSCRIPTEN)
  return()
endif()

# libedgewise.so: the C++ API and the C API, and nothing else.
add_library(edgewise_shared SHARED $<TARGET_OBJECTS:edgewise_c_api>)
add_library(edgewise::edgewise ALIAS edgewise_shared)
if(WIN32)  # Compilers there share no C++ ABI, so the DLL has only the C API.
  target_link_libraries(edgewise_shared PRIVATE edgewise)
elseif(APPLE)
  target_link_libraries(edgewise_shared PRIVATE edgewise)
  target_link_options(edgewise_shared PRIVATE "-Wl,-force_load,$<TARGET_FILE:edgewise>")
else()
  target_link_libraries(edgewise_shared PRIVATE -Wl,--whole-archive edgewise -Wl,--no-whole-archive)
endif()
target_include_directories(edgewise_shared INTERFACE "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>")
target_compile_features(edgewise_shared INTERFACE cxx_std_20)
set_target_properties(edgewise_shared PROPERTIES OUTPUT_NAME edgewise EXPORT_NAME edgewise VERSION ${PROJECT_VERSION}
                                                 SOVERSION ${PROJECT_VERSION_MAJOR})
edgewise_link_library(edgewise_shared src/c_api/exports.map)
