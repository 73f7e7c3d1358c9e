# What `cmake --install` installs, and the .deb and the archive that CPack makes of it. The wheel's share is in python/.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME system)
install(TARGETS edgewise_cli edgewise_delegate LIBRARY DESTINATION "${CMAKE_INSTALL_LIBDIR}")
install(TARGETS edgewise_shared EXPORT edgewise INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
get_property(drop_in GLOBAL PROPERTY EDGEWISE_DROP_IN_TARGETS)
install(TARGETS ${drop_in} LIBRARY DESTINATION "${CMAKE_INSTALL_LIBDIR}/edgewise")
install(DIRECTORY include/edgewise TYPE INCLUDE)
install(FILES src/cli/completion/edgewise.bash DESTINATION "${CMAKE_INSTALL_DATADIR}/bash-completion/completions" RENAME edgewise)
install(FILES src/cli/completion/_edgewise DESTINATION "${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions")
install(FILES LICENSE README.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)
# The notices of the libraries that are built in.
foreach(package IN LISTS EDGEWISE_PACKAGES)
  file(REAL_PATH "/usr/share/doc/${package}/copyright" notice)
  install(FILES "${notice}" DESTINATION "${CMAKE_INSTALL_DOCDIR}/licences" RENAME ${package} OPTIONAL)
endforeach()

set(config_folder "${CMAKE_INSTALL_LIBDIR}/cmake/edgewise")
install(EXPORT edgewise NAMESPACE edgewise:: FILE edgewise-config.cmake DESTINATION "${config_folder}")
write_basic_package_version_file(edgewise-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES "${PROJECT_BINARY_DIR}/edgewise-config-version.cmake" DESTINATION "${config_folder}")

# Relative to the file itself, so that an unpacked archive works wherever it is.
file(RELATIVE_PATH headers_from_libraries "${CMAKE_INSTALL_FULL_LIBDIR}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
file(CONFIGURE OUTPUT edgewise.pc @ONLY CONTENT [[
libdir=${pcfiledir}/..
includedir=${libdir}/@headers_from_libraries@

Name: Edgewise
Description: @PROJECT_DESCRIPTION@
Version: @PROJECT_VERSION@
Cflags: -I${includedir}
Libs: -L${libdir} -ledgewise
]])
install(FILES "${PROJECT_BINARY_DIR}/edgewise.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")

string(REGEX REPLACE "^arm$" armv7 architecture "${CMAKE_SYSTEM_PROCESSOR}")
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_FILE_NAME edgewise-${PROJECT_VERSION}-linux-${architecture})
set(CPACK_PACKAGE_CONTACT "The Edgewise project")
set(CPACK_PACKAGE_DESCRIPTION "The edgewise command, its C and C++ library, and its delegate for LiteRT.")
set(CPACK_INSTALL_CMAKE_PROJECTS "${PROJECT_BINARY_DIR};${PROJECT_NAME};system;/")
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_DIRECTORY "${PROJECT_BINARY_DIR}")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS libsndfile1)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS ocl-icd-libopencl1)
include(CPack)
