# Executables for boards, which scripts/build-boards makes. Debian's compiler builds them as usual, and they are then
# linked with the C++ library built in: one against an older glibc, and one that is wholly static.

foreach(part fmt_library old_glibc no_dlopen)
  add_library(edgewise_${part} OBJECT EXCLUDE_FROM_ALL portable/${part}.cpp)
endforeach()
if(NOT EDGEWISE_GLIBC_ROOT)
  return()
endif()

set(glibc "${EDGEWISE_GLIBC_ROOT}/usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}")
add_executable(edgewise_linux cli/main.cpp)
target_link_libraries(edgewise_linux PRIVATE edgewise_tools edgewise_old_glibc dl pthread)
target_link_options(edgewise_linux PRIVATE -s -static-libstdc++ -static-libgcc "--sysroot=${EDGEWISE_GLIBC_ROOT}"
                    "-B${glibc}" "-L${glibc}" "-Wl,-rpath-link,${EDGEWISE_GLIBC_ROOT}/lib/${CMAKE_LIBRARY_ARCHITECTURE}")

add_executable(edgewise_static cli/main.cpp)
target_link_libraries(edgewise_static PRIVATE edgewise_tools edgewise_no_dlopen)
target_link_options(edgewise_static PRIVATE -s -static -Wl,--wrap=dlopen,--wrap=dlerror)
