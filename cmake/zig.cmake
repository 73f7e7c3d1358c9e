# A toolchain file for Zig's Clang, which carries the headers and libraries of Windows and macOS. Set EDGEWISE_ZIG to the
# executable, and EDGEWISE_TRIPLE to x86_64-windows-gnu or aarch64-macos.VERSION. scripts/cross.sh is what uses it.

list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES EDGEWISE_ZIG EDGEWISE_TRIPLE)
string(REGEX MATCH "^[^-]+" CMAKE_SYSTEM_PROCESSOR "${EDGEWISE_TRIPLE}")
if(EDGEWISE_TRIPLE MATCHES windows)
  set(CMAKE_SYSTEM_NAME Windows)
  set(CMAKE_CROSSCOMPILING_EMULATOR wine)
else()
  set(CMAKE_SYSTEM_NAME Darwin)
endif()

# CMake wants each tool as one executable.
foreach(tool cc c++ ar ranlib)
  set(words ${tool})
  if(tool MATCHES "^c")
    set(words "${tool} -target ${EDGEWISE_TRIPLE} -g0 -fno-sanitize=undefined")  # Zig has both on by default.
  endif()
  file(CONFIGURE OUTPUT "${CMAKE_BINARY_DIR}/zig/${tool}" CONTENT "#!/bin/sh\nexec '${EDGEWISE_ZIG}' ${words} \"$@\"\n" @ONLY)
  file(CHMOD "${CMAKE_BINARY_DIR}/zig/${tool}" PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)
endforeach()
set(CMAKE_C_COMPILER "${CMAKE_BINARY_DIR}/zig/cc")
set(CMAKE_CXX_COMPILER "${CMAKE_BINARY_DIR}/zig/c++")
set(CMAKE_AR "${CMAKE_BINARY_DIR}/zig/ar" CACHE FILEPATH "")
set(CMAKE_RANLIB "${CMAKE_BINARY_DIR}/zig/ranlib" CACHE FILEPATH "")
set(CMAKE_INSTALL_NAME_TOOL true CACHE FILEPATH "")
# The first link builds the C++ library, which takes minutes.
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)
set(CCACHE_PROGRAM OFF CACHE FILEPATH "Zig has a cache of its own")

# Nothing of this machine's fits.
set(CMAKE_FIND_ROOT_PATH "${CMAKE_BINARY_DIR}/zig")
foreach(kind INCLUDE LIBRARY PACKAGE)
  set(CMAKE_FIND_ROOT_PATH_MODE_${kind} ONLY)
endforeach()

cmake_path(GET EDGEWISE_ZIG PARENT_PATH zig_folder)
set(EDGEWISE_RUNTIME_NOTICES "${zig_folder}/lib/libcxx/LICENSE.TXT" "${zig_folder}/LICENSE")
if(EDGEWISE_TRIPLE MATCHES windows)
  list(APPEND EDGEWISE_RUNTIME_NOTICES "${zig_folder}/lib/libc/mingw/COPYING")
endif()
