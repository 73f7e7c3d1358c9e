edgewise_remove_sources(edgewise_tools "/cli/main\\.cpp$")
# stb shifts and overflows signed integers, and expects them to wrap.
set_source_files_properties(media/stb.cpp PROPERTIES COMPILE_OPTIONS "-fwrapv;-fno-sanitize=shift")
# These two are mostly library templates that run once: optimising them only slows the build.
set_source_files_properties(cli/common/parser.cpp media/json.cpp PROPERTIES COMPILE_OPTIONS -O0)

add_executable(edgewise_cli cli/main.cpp)
set_target_properties(edgewise_cli PROPERTIES OUTPUT_NAME edgewise)
target_link_libraries(edgewise_cli PRIVATE edgewise_tools)
edgewise_link_for_boards(edgewise_cli)

# Scripts that the executable carries, each as a string literal in NAME.inc.
foreach(script cli/measure/peer_runtime.py cli/completion/edgewise.bash cli/completion/_edgewise)
  file(READ ${script} text)
  cmake_path(GET script FILENAME name)
  file(CONFIGURE OUTPUT "${CMAKE_CURRENT_BINARY_DIR}/embedded/${name}.inc" CONTENT "R\"script(@text@)script\"\n" @ONLY)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${script})
endforeach()
target_include_directories(edgewise_tools SYSTEM PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/embedded")
