# What executables and libraries for boards are linked with; see cmake/linking.cmake and scripts/build-boards.
foreach(part old_glibc no_dlopen)
  add_library(edgewise_${part} OBJECT EXCLUDE_FROM_ALL link_shims/${part}.cpp)
endforeach()

if(EDGEWISE_GLIBC_ROOT)
  add_executable(edgewise_static cli/main.cpp)
  target_link_libraries(edgewise_static PRIVATE edgewise_tools edgewise_no_dlopen)
  target_link_options(edgewise_static PRIVATE -static LINKER:--wrap=dlopen,--wrap=dlerror)
endif()
