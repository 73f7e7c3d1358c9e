# The pinned source archives that stand in for packages which the system lacks. They are those of Debian 13.

option(EDGEWISE_OFFLINE "Download nothing: use the system's packages and the archives in EDGEWISE_SOURCES"
       $ENV{EDGEWISE_OFFLINE})
set(EDGEWISE_SOURCES "$ENV{EDGEWISE_SOURCES}" CACHE PATH "Where source archives are looked for, and downloads kept")
# The hashes vouch for the content, so a system without certificates will do.
set(EDGEWISE_MIRRORS "http://deb.debian.org/debian;http://archive.debian.org/debian" CACHE STRING
    "Debian mirrors to download from, in order")

# edgewise_pin(NAME POOL_PATH SHA256 LICENCE_FILE)
macro(edgewise_pin name path hash licence)
  set(pin_${name} "${path}" ${hash} ${licence})
endmacro()

edgewise_pin(cli11 c/cli11/cli11_2.4.1+ds.orig.tar.xz
             0b8fbf2398875f15f30a675c7f412123a2aaa38df2863e991de72004fd5f1292 LICENSE)
edgewise_pin(fast_float f/fast-float/fast-float_8.0.0.orig.tar.gz
             f312f2dc34c61e665f4b132c0307d6f70ad9420185fa831911bc24408acf625d LICENSE-MIT)
edgewise_pin(flatbuffers f/flatbuffers/flatbuffers_23.5.26+dfsg.orig.tar.xz
             0d309fd2c47bbbebd450e68d1419c336d53d1b8f5ce47e1f1f7f28f452fc6f3b LICENSE)
edgewise_pin(fmt f/fmtlib/fmtlib_10.1.1+ds1.orig.tar.gz
             7000f214d2628f04174822f8048c573f1608194408d7931121595a03f1c18a17 LICENSE.rst)
edgewise_pin(googletest g/googletest/googletest_1.16.0.orig.tar.gz
             2f54382b5d13d6cd0be2afc524f1e510d37f8ba78c2d439c5bea64ef37e30d01 LICENSE)
edgewise_pin(json n/nlohmann-json3/nlohmann-json3_3.11.3.orig.tar.gz
             0d8ef5af7f9794e3263480193c491549b2ba6cc74bb018906202ada498a79406 LICENSE.MIT)
edgewise_pin(md libm/libmd/libmd_1.1.0.orig.tar.xz
             1bd6aa42275313af3141c7cf2e5b964e8b1fd488025caf2f971f43b00776b332 COPYING)
edgewise_pin(opencl k/khronos-opencl-headers/khronos-opencl-headers_3.0~2024.10.24.orig.tar.gz
             159f2a550592bae49859fee83d372acd152328fdf95c0dcd8b9409f8fad5db93 LICENSE)
edgewise_pin(protozero p/protozero/protozero_1.8.1.orig.tar.gz
             6c7a896f1dc08435e8cd4f3780ff688cd0bfce6890599b755f6f3cb36398dc25 LICENSE.md)
edgewise_pin(speexdsp s/speexdsp/speexdsp_1.2.1.orig.tar.gz
             8c777343e4a6399569c72abc38a95b24db56882c83dbdb6c6424a5f4aeb54d3d COPYING)
edgewise_pin(stb libs/libstb/libstb_0.0~git20241109.5c20573+ds.orig.tar.xz
             a3a5820445a7dd063516bb542a5cd54ced8efc9c5a30bfbaae1bab6dec2c1a74 LICENSE)
edgewise_pin(utf8proc u/utf8proc/utf8proc_2.9.0.orig.tar.gz
             18c1626e9fc5a2e192311e36b3010bfc698078f692888940f1fa150547abb0c1 LICENSE.md)
edgewise_pin(webp libw/libwebp/libwebp_1.5.0.orig.tar.gz
             7d6fab70cf844bf6769077bd5d7a74893f8ffd4dfb42861745750c63c2a5c92c COPYING)
edgewise_pin(z z/zlib/zlib_1.3.dfsg+really1.3.1.orig.tar.gz
             60dd315c07f616887caa029408308a018ace66e3d142726a97db164b3b8f69fb LICENSE)
set(pin_minizip ${pin_z})

# Leaves the archive whole or absent.
function(edgewise_download path archive)
  string(RANDOM suffix)
  set(draft "${archive}.${suffix}.part")
  foreach(mirror IN LISTS EDGEWISE_MIRRORS)
    message(STATUS "Downloading ${mirror}/pool/main/${path}")
    file(DOWNLOAD "${mirror}/pool/main/${path}" "${draft}" STATUS status INACTIVITY_TIMEOUT 30)
    list(POP_FRONT status code reason)
    if(code EQUAL 0)
      file(RENAME "${draft}" "${archive}")
      return()
    endif()
    file(REMOVE "${draft}")
    message(NOTICE "Cannot download ${mirror}/pool/main/${path}: ${reason}")
  endforeach()
endfunction()

# edgewise_unpack(NAME): sets NAME_SOURCE to the unpacked folder and NAME_LICENCE to its licence, or unsets the first if
# the archive cannot be had.
function(edgewise_unpack name)
  list(POP_FRONT pin_${name} path hash licence)
  cmake_path(GET path FILENAME file)
  set(unpacked "${PROJECT_BINARY_DIR}/sources/${name}")
  set(archive "${PROJECT_BINARY_DIR}/sources/${file}")
  if(EDGEWISE_SOURCES)
    set(archive "${EDGEWISE_SOURCES}/${file}")
  endif()
  unset(${name}_SOURCE PARENT_SCOPE)

  if(NOT EXISTS "${unpacked}/${hash}")
    if(NOT EXISTS "${archive}" AND NOT EDGEWISE_OFFLINE)
      edgewise_download("${path}" "${archive}")
    endif()
    if(NOT EXISTS "${archive}")
      return()
    endif()
    file(SHA256 "${archive}" found)
    if(NOT found STREQUAL hash)
      message(FATAL_ERROR "${archive} is not the pinned archive: its SHA-256 is ${found}, not ${hash}. Delete it.")
    endif()
    file(REMOVE_RECURSE "${unpacked}" "${unpacked}.part")
    file(ARCHIVE_EXTRACT INPUT "${archive}" DESTINATION "${unpacked}.part")
    file(GLOB top "${unpacked}.part/*")
    file(RENAME "${top}" "${unpacked}")
    file(REMOVE_RECURSE "${unpacked}.part")
    file(TOUCH "${unpacked}/${hash}")
  endif()
  set(${name}_SOURCE "${unpacked}" PARENT_SCOPE)
  set(${name}_LICENCE "${unpacked}/${licence}" PARENT_SCOPE)
endfunction()
