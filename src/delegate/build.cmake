if(EMSCRIPTEN)
  return()
endif()

# libedgewise_delegate.so. All but its entry points is a library of its own, for the tests' stand-in for a vendor.
add_library(edgewise_guest STATIC)
edgewise_add_folders(edgewise_guest delegate)
edgewise_remove_sources(edgewise_guest "/delegate/plugin\\.cpp$")
target_link_libraries(edgewise_guest PUBLIC edgewise edgewise_internal)

function(edgewise_add_delegate target source)
  add_library(${target} MODULE ${source})
  target_link_libraries(${target} PRIVATE edgewise_guest)
  edgewise_link_library(${target} src/delegate/exports.map)
endfunction()

edgewise_add_delegate(edgewise_delegate delegate/plugin.cpp)
