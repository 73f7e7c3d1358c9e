# What `cmake --install` installs.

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
install(FILES "${EDGEWISE_NOTICES}" TYPE DOC)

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
