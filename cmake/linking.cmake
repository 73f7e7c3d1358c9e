# How the executables and libraries that users get are linked.

if(APPLE AND EDGEWISE_ZIG)
  set(CMAKE_SHARED_MODULE_CREATE_CXX_FLAGS -dynamiclib)  # Zig makes no bundles, and dlopen takes either.
endif()
if(EDGEWISE_GLIBC_ROOT)
  edgewise_add_notice("GCC's C++ library" /usr/share/doc/gcc-12-base/copyright)
endif()

# With EDGEWISE_GLIBC_ROOT, makes a target need only glibc 2.31: it links against that, with the C++ library built in.
function(edgewise_link_for_boards target)
  if(NOT EDGEWISE_GLIBC_ROOT)
    return()
  endif()
  set(glibc "${EDGEWISE_GLIBC_ROOT}/usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}")
  target_link_libraries(${target} PRIVATE edgewise_old_glibc dl pthread)
  # An exception can cross between libraries only if they share one unwinder.
  target_link_options(${target} PRIVATE $<$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>:-static-libgcc>)
  target_link_options(${target} PRIVATE -static-libstdc++ "--sysroot=${EDGEWISE_GLIBC_ROOT}" "-B${glibc}"
                      "-L${glibc}" "LINKER:-rpath-link,${EDGEWISE_GLIBC_ROOT}/lib/${CMAKE_LIBRARY_ARCHITECTURE}")
endfunction()

# Makes a library export only what a version script names, and leave no symbol for its host to supply. Windows and
# macOS have no such scripts, and export what the source marks.
function(edgewise_link_library target exports)
  cmake_path(ABSOLUTE_PATH exports BASE_DIRECTORY "${PROJECT_SOURCE_DIR}")
  if(WIN32)
    set_target_properties(${target} PROPERTIES PREFIX "")
  elseif(APPLE)
    target_link_options(${target} PRIVATE LINKER:-dead_strip)
  else()
    target_link_options(${target} PRIVATE "LINKER:--version-script=${exports}" LINKER:--gc-sections)
    if(NOT EDGEWISE_SANITIZE)
      target_link_options(${target} PRIVATE LINKER:--no-undefined)
    endif()
  endif()
  set_target_properties(${target} PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
  edgewise_link_for_boards(${target})
endfunction()
