execute_process(COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_DIR OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

# nanobind takes the stable ABI only where it can: from Python 3.12, when a wheel is being built.
nanobind_add_module(_native STABLE_ABI NB_SUPPRESS_WARNINGS)
edgewise_add_folders(_native src)
target_link_libraries(_native PRIVATE edgewise_tools Python::NumPy)
edgewise_link_for_boards(_native)
add_dependencies(_native edgewise_delegate edgewise_drop_in)
install(TARGETS _native edgewise_delegate LIBRARY DESTINATION edgewise COMPONENT python)
if(CMAKE_SYSTEM_NAME STREQUAL Linux)
  target_link_options(_native PRIVATE LINKER:--exclude-libs,ALL)
  get_property(drop_in GLOBAL PROPERTY EDGEWISE_DROP_IN_TARGETS)
  install(TARGETS ${drop_in} LIBRARY DESTINATION edgewise/drop_in COMPONENT python)
  install(PROGRAMS $<TARGET_FILE:edgewise_shared> DESTINATION edgewise
          RENAME $<TARGET_SONAME_FILE_NAME:edgewise_shared> COMPONENT python)
endif()

file(GLOB nanobind_licence "${NB_DIR}-*.dist-info/licenses/LICENSE")
edgewise_add_notice(nanobind "${nanobind_licence}")
# Its hash table has a licence only at the top of each header.
file(STRINGS "${NB_DIR}/ext/robin_map/include/tsl/robin_map.h" lines LIMIT_COUNT 22 ENCODING UTF-8)
list(JOIN lines "\n" lines)
file(WRITE "${CMAKE_CURRENT_BINARY_DIR}/robin_map.txt" "${lines}\n")
edgewise_add_notice(robin-map "${CMAKE_CURRENT_BINARY_DIR}/robin_map.txt")

if(SKBUILD)
  install(TARGETS edgewise_cli RUNTIME DESTINATION "${SKBUILD_SCRIPTS_DIR}" COMPONENT python)
  install(FILES "${EDGEWISE_NOTICES}" DESTINATION "${SKBUILD_METADATA_DIR}/licenses" COMPONENT python)
  return()
endif()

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
set(delegate libedgewise_delegate${CMAKE_SHARED_MODULE_SUFFIX})
file(CREATE_LINK "${PROJECT_BINARY_DIR}/${delegate}" "${package}/${delegate}" SYMBOLIC)
file(CREATE_LINK "${PROJECT_BINARY_DIR}/drop_in" "${package}/drop_in" SYMBOLIC)
