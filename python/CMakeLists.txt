execute_process(COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_DIR OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(_native NB_SUPPRESS_WARNINGS)
edgewise_add_folders(_native src)
target_link_libraries(_native PRIVATE edgewise_tools Python::NumPy)
target_link_options(_native PRIVATE LINKER:--exclude-libs,ALL)
edgewise_link_for_boards(_native)
add_dependencies(_native edgewise_delegate edgewise_drop_in)
install(TARGETS _native edgewise_delegate LIBRARY DESTINATION edgewise COMPONENT python)
get_property(drop_in GLOBAL PROPERTY EDGEWISE_DROP_IN_TARGETS)
install(TARGETS ${drop_in} LIBRARY DESTINATION edgewise/drop_in COMPONENT python)
install(PROGRAMS $<TARGET_FILE:edgewise_shared> DESTINATION edgewise RENAME $<TARGET_SONAME_FILE_NAME:edgewise_shared>
        COMPONENT python)

# The build folder gets a package too, for PYTHONPATH: the extension, beside links to the Python sources and the
# libraries.
set(package "${CMAKE_CURRENT_BINARY_DIR}/edgewise")
set_target_properties(_native PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${package}")
file(MAKE_DIRECTORY "${package}")
file(GLOB entries CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}/edgewise" edgewise/*)
list(REMOVE_ITEM entries __pycache__)
foreach(entry IN LISTS entries)
  file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}/edgewise/${entry}" "${package}/${entry}" SYMBOLIC)
endforeach()
file(CREATE_LINK "${PROJECT_BINARY_DIR}/libedgewise_delegate.so" "${package}/libedgewise_delegate.so" SYMBOLIC)
file(CREATE_LINK "${PROJECT_BINARY_DIR}/drop_in" "${package}/drop_in" SYMBOLIC)

if(SKBUILD)
  install(TARGETS edgewise_cli RUNTIME DESTINATION "${SKBUILD_SCRIPTS_DIR}" COMPONENT python)
endif()
