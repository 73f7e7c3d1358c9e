# Makes a target, edgewise_NAME, of each library that Edgewise is built with: the system's where it has one, and
# otherwise a pinned source. Names all that is missing at once.

include(cmake/sources.cmake)
include(cmake/c_libraries.cmake)

set(missing_packages "")
set(EDGEWISE_NOTICES "${PROJECT_BINARY_DIR}/THIRD_PARTY_NOTICES.txt")

# edgewise_add_notice(TITLE FILE): the licence of something that is built in. cmake/install.cmake gathers them.
function(edgewise_add_notice title file)
  if(EXISTS "${file}")
    file(READ "${file}" text)
    set_property(GLOBAL APPEND_STRING PROPERTY EDGEWISE_NOTICES "\n\n======== ${title} ========\n\n${text}")
  endif()
endfunction()

# edgewise_need(NAME DEBIAN_PACKAGE HEADER [LIBRARY | IN FOLDER]): IN is where the source has a header-only library.
# A system's library is static where there is a choice, so that what users get needs only the C and C++ libraries.
function(edgewise_need name package header)
  cmake_parse_arguments(PARSE_ARGV 3 given LIBRARY IN "")
  set(target edgewise_${name})
  find_path(${name}_HEADERS ${header} PATH_SUFFIXES ${name})
  if(given_LIBRARY)
    find_library(${name}_LIBRARY NAMES lib${name}.a ${name})
  endif()
  if(${name}_HEADERS AND (${name}_LIBRARY OR NOT given_LIBRARY))
    add_library(${target} INTERFACE)
    target_include_directories(${target} SYSTEM INTERFACE "${${name}_HEADERS}")
    target_link_libraries(${target} INTERFACE ${${name}_LIBRARY})
    edgewise_add_notice(${package} "/usr/share/doc/${package}/copyright")
    return()
  endif()

  edgewise_unpack(${name})
  if(NOT ${name}_SOURCE)
    set(missing_packages ${missing_packages} ${package} PARENT_SCOPE)
  elseif(given_LIBRARY)
    set(built_libraries ${built_libraries} ${name} PARENT_SCOPE)
    set(${name}_SOURCE "${${name}_SOURCE}" PARENT_SCOPE)
  else()
    add_library(${target} INTERFACE)
    target_include_directories(${target} SYSTEM INTERFACE "${${name}_SOURCE}/${given_IN}")
  endif()
  edgewise_add_notice(${name} "${${name}_LICENCE}")
endfunction()

edgewise_need(cli11 libcli11-dev CLI/App.hpp IN include)
edgewise_need(fast_float libfast-float-dev fast_float/fast_float.h IN include)
edgewise_need(flatbuffers libflatbuffers-dev flatbuffers/flexbuffers.h IN include)
edgewise_need(fmt libfmt-dev fmt/format-inl.h IN include)
edgewise_need(json nlohmann-json3-dev nlohmann/json.hpp IN include)
edgewise_need(opencl opencl-c-headers CL/cl_icd.h IN .)
edgewise_need(protozero libprotozero-dev protozero/pbf_reader.hpp IN include)
edgewise_need(stb libstb-dev stb_image.h IN .)
edgewise_need(md libmd-dev sha2.h LIBRARY)
edgewise_need(minizip libminizip-dev minizip/unzip.h LIBRARY)
edgewise_need(speexdsp libspeexdsp-dev speex/speex_resampler.h LIBRARY)
edgewise_need(utf8proc libutf8proc-dev utf8proc.h LIBRARY)
edgewise_need(webp libwebp-dev webp/decode.h LIBRARY)
edgewise_need(z zlib1g-dev zlib.h LIBRARY)

if(EDGEWISE_PYTHON)
  include(cmake/python.cmake)
  if(NOT TARGET Python::Module)
    list(APPEND missing_packages python3-dev)
  endif()
endif()

if(missing_packages)
  list(JOIN missing_packages " " missing_packages)
  message(FATAL_ERROR "Edgewise is built with packages that this system lacks, and that were not downloaded. "
                      "On Debian, Ubuntu or Raspberry Pi OS, install them with:\n"
                      "  sudo apt-get install ${missing_packages}\n"
                      "Or set EDGEWISE_SOURCES to a folder with the archives that cmake/sources.cmake lists.")
endif()

if(built_libraries)
  enable_language(C)
  set(CMAKE_C_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")
endif()
foreach(name IN LISTS built_libraries)
  cmake_language(CALL edgewise_describe_${name} edgewise_${name} "${${name}_SOURCE}")
endforeach()
