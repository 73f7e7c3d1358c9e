find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_path(STB_INCLUDE_DIR stb_image.h PATH_SUFFIXES stb REQUIRED)

edgewise_remove_sources(edgewise_tools "/cli/main\\.cpp$")
target_link_libraries(edgewise_tools PUBLIC nlohmann_json::nlohmann_json PRIVATE CLI11::CLI11)
target_include_directories(edgewise_tools SYSTEM PUBLIC "${STB_INCLUDE_DIR}")
# stb shifts and overflows signed integers, and expects them to wrap.
set_source_files_properties(media/stb.cpp PROPERTIES COMPILE_OPTIONS "-fwrapv;-fno-sanitize=shift")
# These two are mostly library templates that run once: optimising them only slows the build.
set_source_files_properties(cli/parser.cpp measure/json.cpp PROPERTIES COMPILE_OPTIONS -O0)

add_executable(edgewise_cli cli/main.cpp)
set_target_properties(edgewise_cli PROPERTIES OUTPUT_NAME edgewise)
target_link_libraries(edgewise_cli PRIVATE edgewise_tools)
install(TARGETS edgewise_cli RUNTIME DESTINATION bin)
