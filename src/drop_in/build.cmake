# Libraries with the names and the C interfaces of other runtimes, over libedgewise.so. They have a folder of their own,
# just below that library's, so that they shadow nothing.

function(edgewise_add_drop_in target file_name objects exports)
  add_library(${target} MODULE $<TARGET_OBJECTS:${objects}>)
  target_link_libraries(${target} PRIVATE edgewise_shared)
  target_link_options(${target} PRIVATE "LINKER:-soname,${file_name}" LINKER:--exclude-libs,ALL)
  edgewise_link_library(${target} "${exports}")
  set_target_properties(${target} PROPERTIES PREFIX "" OUTPUT_NAME ${file_name} SUFFIX ""
                        LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/drop_in"
                        BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "$ORIGIN;$ORIGIN/..")
  add_dependencies(edgewise_drop_in ${target})
  set_property(GLOBAL APPEND PROPERTY EDGEWISE_DROP_IN_TARGETS ${target})
endfunction()

add_custom_target(edgewise_drop_in)
if(NOT CMAKE_SYSTEM_NAME STREQUAL Linux)
  return()
endif()

foreach(runtime onnxruntime tensorflowlite_c)
  add_library(edgewise_${runtime}_objects OBJECT)
  edgewise_add_folders(edgewise_${runtime}_objects drop_in/${runtime})
  target_include_directories(edgewise_${runtime}_objects PRIVATE . "${PROJECT_SOURCE_DIR}/include")
endforeach()

# A program asks for the symbol version of the release that it was linked with. The loader is content if the library
# defines that version, and has the symbol without one.
set(versions "VERS_1.0.0 { local: _Z*; };\n")
foreach(minor RANGE 1 48)
  foreach(patch RANGE 9)
    string(APPEND versions "VERS_1.${minor}.${patch} { };\n")
  endforeach()
endforeach()
set(ort_exports "${CMAKE_CURRENT_BINARY_DIR}/onnxruntime.map")
file(CONFIGURE OUTPUT "${ort_exports}" CONTENT "${versions}")

# Programs name the library in both ways, and a wheel cannot hold a link.
edgewise_add_drop_in(edgewise_onnxruntime libonnxruntime.so edgewise_onnxruntime_objects "${ort_exports}")
edgewise_add_drop_in(edgewise_onnxruntime_1 libonnxruntime.so.1 edgewise_onnxruntime_objects "${ort_exports}")
edgewise_add_drop_in(edgewise_tensorflowlite_c libtensorflowlite_c.so edgewise_tensorflowlite_c_objects
                     src/drop_in/tensorflowlite_c/exports.map)
