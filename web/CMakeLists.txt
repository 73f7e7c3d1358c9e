# edgewise.js: the command and the C API in WebAssembly, behind interface.js. And index.html, which holds that too.

file(STRINGS "${PROJECT_SOURCE_DIR}/include/edgewise/c_api.h" exports REGEX "^EDGEWISE_C_API")
list(TRANSFORM exports REPLACE ".* (edgewise_[a-z_]+)\\(.*" "_\\1")
list(FILTER exports INCLUDE REGEX "^_edgewise_")
list(JOIN exports "," exports)

add_executable(edgewise_web "${PROJECT_SOURCE_DIR}/src/cli/main.cpp")
target_link_libraries(edgewise_web PRIVATE edgewise_tools edgewise_c_api)
set_target_properties(edgewise_web PROPERTIES OUTPUT_NAME edgewise RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}"
                      LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/interface.js")
# Above -O1 the link also runs Binaryen, of which conda-forge has too old a version. The compiler has optimised already.
target_link_options(edgewise_web PRIVATE -O1 -Wl,--strip-all -Wno-version-check
                    -sMODULARIZE -sEXPORT_NAME=loadEdgewise -sSINGLE_FILE -sINVOKE_RUN=0
                    -sALLOW_MEMORY_GROWTH -sMAXIMUM_MEMORY=4GB -sSTACK_SIZE=8MB -sFORCE_FILESYSTEM
                    "-sEXPORTED_FUNCTIONS=_main,_malloc,_free,${exports}"
                    -sEXPORTED_RUNTIME_METHODS=stringToNewUTF8,UTF8ToString
                    "--pre-js=${CMAKE_CURRENT_SOURCE_DIR}/interface.js")

add_custom_command(OUTPUT index.html DEPENDS edgewise_web page.html page.js inline_scripts.cmake
                   COMMAND "${CMAKE_COMMAND}" "-DENGINE=$<TARGET_FILE:edgewise_web>" -P
                           "${CMAKE_CURRENT_SOURCE_DIR}/inline_scripts.cmake")
add_custom_target(edgewise_page ALL DEPENDS index.html)
install(FILES $<TARGET_FILE:edgewise_web> "${CMAKE_CURRENT_BINARY_DIR}/index.html" DESTINATION . COMPONENT web)
install(FILES "${PROJECT_SOURCE_DIR}/LICENSE" "${EDGEWISE_NOTICES}" DESTINATION . COMPONENT web)

# What the compiler builds in.
edgewise_add_notice(Emscripten "${EMSCRIPTEN_ROOT_PATH}/LICENSE")
edgewise_add_notice(musl "${EMSCRIPTEN_ROOT_PATH}/system/lib/libc/musl/COPYRIGHT")
