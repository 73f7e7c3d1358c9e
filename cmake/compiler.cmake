# Language level, warnings and code generation for every target.

if(NOT CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang" OR MSVC OR (WIN32 AND CMAKE_CXX_COMPILER_ID STREQUAL GNU))
  # The kernels use GCC's vector extensions, and GCC misaligns the stack for AVX on Windows.
  message(FATAL_ERROR "Edgewise is built with GCC or Clang, and on Windows with the clang++ of llvm-mingw or MSYS2. "
                      "Set CC and CXX to those, and CMAKE_GENERATOR to Ninja.")
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
# -O3 gains nothing here: the kernels that matter are vectorised and unrolled in the source.
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")

find_program(CCACHE_PROGRAM ccache)
if(CCACHE_PROGRAM AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER "${CCACHE_PROGRAM}")
endif()

# Operators are built with designated initialisers that leave most attributes at their defaults.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)
# Reference kernels must round the same way on every CPU, so the compiler may not fuse multiplies into adds.
add_compile_options(-ffp-contract=off)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # GCC 12 reports these falsely inside libstdc++'s string, vector and optional.
  add_compile_options(-Wno-restrict -Wno-maybe-uninitialized -Wno-stringop-overflow -Wno-stringop-overread
                      -Wno-array-bounds)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  # It reports that libstdc++ 12's own stable_sort calls a deprecated function.
  add_compile_options(-Wno-deprecated-declarations)
endif()
if(EMSCRIPTEN)
  add_compile_options(-msimd128 -fwasm-exceptions)
  add_link_options(-fwasm-exceptions)
elseif(WIN32)
  add_compile_definitions(NOMINMAX WIN32_LEAN_AND_MEAN)
  # Users get no DLL but ours, and a stack of Linux's size.
  add_link_options(-static "$<$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>:LINKER:--stack,8388608>")
endif()
if(EDGEWISE_WERROR)
  add_compile_options(-Werror)
endif()
if(EDGEWISE_SANITIZE)
  add_compile_options(-g1 -fsanitize=${EDGEWISE_SANITIZE} -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS
                      -DEDGEWISE_SANITIZED)
  add_link_options(-fsanitize=${EDGEWISE_SANITIZE})
endif()

# A folder that is named after a system is built only for that one. WebAssembly has the start of POSIX.
if(EMSCRIPTEN)
  set(other_systems "linux/|macos/|windows/|posix/(mapping|process|shared_library|subprocess)")
elseif(WIN32)
  set(other_systems "linux/|macos/|posix/|wasm/")
elseif(APPLE)
  set(other_systems "linux/|wasm/|windows/")
else()
  set(other_systems "macos/|wasm/|windows/")
endif()

# Adds every .cpp file under the given folders to a target.
function(edgewise_add_folders target)
  list(TRANSFORM ARGN APPEND "/*.cpp" OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}" ${patterns})
  list(FILTER sources EXCLUDE REGEX "/(${other_systems})")
  list(TRANSFORM sources PREPEND "${PROJECT_SOURCE_DIR}/")
  target_sources(${target} PRIVATE ${sources})
  # Headers and templates are most of a file's cost, so a folder's files are compiled a few at a time. Their private
  # names must then differ. EDGEWISE_UNITY=OFF compiles each alone.
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP UNITY_BUILD ${EDGEWISE_UNITY})
  foreach(source IN LISTS sources)
    file(RELATIVE_PATH path "${PROJECT_SOURCE_DIR}" "${source}")
    cmake_path(GET path PARENT_PATH folder)
    string(MAKE_C_IDENTIFIER "${folder}" name)
    list(LENGTH files_in_${name} earlier)
    list(APPEND files_in_${name} "${source}")
    math(EXPR batch "${earlier} / 10")
    set_source_files_properties("${source}" PROPERTIES UNITY_GROUP ${name}_${batch})
  endforeach()
endfunction()

function(edgewise_remove_sources target pattern)
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources EXCLUDE REGEX "${pattern}")
  set_target_properties(${target} PROPERTIES SOURCES "${sources}")
endfunction()
