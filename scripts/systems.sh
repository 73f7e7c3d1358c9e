# Sourced after common.sh: builds for Windows and macOS with Zig's Clang, and for WebAssembly with Emscripten.
# shellcheck disable=SC2154,SC2034  # common.sh sets the variables, and other scripts read these.

declare -A zig_triples=([windows]=x86_64-windows-gnu [macos]=aarch64-macos.14.0)
release_tools=$cache/release/bin
emscripten=$cache/cross/emscripten
export EDGEWISE_SOURCES=${EDGEWISE_SOURCES:-$cache/sources}
export WINEPREFIX=$cache/wine WINEDEBUG=-all

need_release_tools() { need_venv "$cache/release" scripts/release-requirements.txt; }

zig_path() { echo "$cache"/release/lib/python3*/site-packages/ziglang/zig; }

# need_conda FOLDER PLATFORM PACKAGE...: conda-forge's packages in that folder, unless it has them.
need_conda() {
  [[ $(cat "$1/contents" 2>/dev/null) == "${*:2}" ]] && return
  command -v micromamba >/dev/null || die "this needs micromamba, to install ${*:3} from conda-forge"
  rm -rf "$1"
  micromamba create --yes --quiet --no-pyc --prefix "$1" --platform "$2" --override-channels --channel conda-forge \
    "${@:3}" >/dev/null
  echo "${*:2}" >"$1/contents"
}

need_emscripten() {
  need_conda "$emscripten" linux-64 emscripten=4.0.9
  [[ $PATH == *"$emscripten/bin"* ]] || PATH=$PATH:$emscripten/bin
}

# system_options SYSTEM ARRAY: installs what its build needs, and fills the array with options for CMake.
system_options() {
  local -n system_array=$2
  if [[ $1 == web ]]; then
    need_emscripten
    system_array=(-DCMAKE_TOOLCHAIN_FILE="$(echo "$emscripten"/lib/emscripten-*)/cmake/Modules/Platform/Emscripten.cmake")
    system_array+=(-DCCACHE_PROGRAM=OFF)
  else
    need_release_tools
    system_array=(-DCMAKE_TOOLCHAIN_FILE="$root/cmake/zig.cmake" -DEDGEWISE_ZIG="$(zig_path)")
    system_array+=(-DEDGEWISE_TRIPLE="${zig_triples[$1]}")
  fi
}

# configure_system SYSTEM [CMAKE_OPTION...]: sets up build/SYSTEM.
configure_system() {
  local options
  system_options "$1" options
  configure_folder "build/$1" "${options[@]}" "${@:2}"
}
