# libedgewise_delegate.so. All but its entry points is a library of its own, for the tests' stand-in for a vendor.
add_library(edgewise_guest STATIC)
edgewise_add_folders(edgewise_guest delegate)
edgewise_remove_sources(edgewise_guest "/delegate/plugin\\.cpp$")
target_link_libraries(edgewise_guest PUBLIC edgewise edgewise_internal)

# Makes a library that exports only a delegate's two entry points, and leaves no symbol for its host to supply.
function(edgewise_add_delegate target source)
  add_library(${target} MODULE ${source})
  target_link_libraries(${target} PRIVATE edgewise_guest)
  target_link_options(${target} PRIVATE "LINKER:--version-script=${PROJECT_SOURCE_DIR}/src/delegate/exports.map")
  if(NOT EDGEWISE_SANITIZE)
    target_link_options(${target} PRIVATE LINKER:--no-undefined)
  endif()
  set_target_properties(${target} PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
endfunction()

edgewise_add_delegate(edgewise_delegate delegate/plugin.cpp)
install(TARGETS edgewise_delegate LIBRARY DESTINATION lib)
