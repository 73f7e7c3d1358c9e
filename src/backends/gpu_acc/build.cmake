# Only OpenCL's headers are needed: its library is opened at run time.
find_path(OPENCL_INCLUDE_DIR CL/cl_icd.h REQUIRED)
target_include_directories(edgewise_internal SYSTEM INTERFACE "${OPENCL_INCLUDE_DIR}")
target_link_libraries(edgewise PRIVATE ${CMAKE_DL_LIBS})
