# Finds what the build needs from the system, and names all that is missing at once.

set(missing_packages "")

# edgewise_need_header(VARIABLE HEADER DEBIAN_PACKAGE [SUBFOLDER])
macro(edgewise_need_header variable header package)
  list(APPEND EDGEWISE_PACKAGES ${package})
  find_path(${variable} ${header} PATH_SUFFIXES ${ARGN})
  if(NOT ${variable})
    list(APPEND missing_packages ${package})
  endif()
endmacro()

# edgewise_need_library(VARIABLE NAME DEBIAN_PACKAGE): static where there is a choice, so that what users get needs only
# the C and C++ libraries.
macro(edgewise_need_library variable name package)
  list(APPEND EDGEWISE_PACKAGES ${package})
  find_library(${variable} NAMES lib${name}.a ${name})
  if(NOT ${variable})
    list(APPEND missing_packages ${package})
  endif()
endmacro()

edgewise_need_header(FMT_INCLUDE_DIR fmt/format-inl.h libfmt-dev)
edgewise_need_header(FLATBUFFERS_INCLUDE_DIR flatbuffers/flexbuffers.h libflatbuffers-dev)
edgewise_need_header(PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp libprotozero-dev)
edgewise_need_header(OPENCL_INCLUDE_DIR CL/cl_icd.h opencl-c-headers)
edgewise_need_header(CLI11_INCLUDE_DIR CLI/App.hpp libcli11-dev)
edgewise_need_header(JSON_INCLUDE_DIR nlohmann/json.hpp nlohmann-json3-dev)
edgewise_need_header(STB_INCLUDE_DIR stb_image.h libstb-dev stb)

include(CheckLanguage)
check_language(CXX)
if(CMAKE_CXX_COMPILER)
  enable_language(CXX)
  if(EDGEWISE_PYTHON)
    find_package(Python 3.10 COMPONENTS Interpreter Development.Module NumPy)
  endif()
else()
  unset(CMAKE_CXX_COMPILER CACHE)  # So that the next attempt looks again.
  list(APPEND missing_packages g++)
endif()
# Only with a compiler does CMake know where its architecture's libraries are.
edgewise_need_library(MD_LIBRARY md libmd-dev)
edgewise_need_library(MINIZIP_LIBRARY minizip libminizip-dev)
edgewise_need_library(SPEEXDSP_LIBRARY speexdsp libspeexdsp-dev)
edgewise_need_library(UTF8PROC_LIBRARY utf8proc libutf8proc-dev)
edgewise_need_library(WEBP_LIBRARY webp libwebp-dev)
edgewise_need_library(Z_LIBRARY z zlib1g-dev)
if(EDGEWISE_PYTHON AND NOT Python_Development.Module_FOUND)
  list(APPEND missing_packages python3-dev)
endif()

if(missing_packages)
  list(JOIN missing_packages " " missing_packages)
  message(FATAL_ERROR "Edgewise is built with system packages that are missing here. "
                      "On Debian, Ubuntu or Raspberry Pi OS, install them with:\n"
                      "  sudo apt-get install ${missing_packages}\n")
endif()
