# Sourced by the other scripts: goes to the repository's root, and installs what they need.
# shellcheck disable=SC2034  # The variables are for those scripts.

set -euo pipefail
caller_folder=$PWD
cd "$(dirname "${BASH_SOURCE[0]}")/.."
root=$PWD
cache=${XDG_CACHE_HOME:-$HOME/.cache}/edgewise

# With paths taken relative to the root, checkouts in other folders share compiled objects.
export CCACHE_BASEDIR=$root CCACHE_NOHASHDIR=1
CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}
export CMAKE_BUILD_PARALLEL_LEVEL
export PIP_DISABLE_PIP_VERSION_CHECK=1

die() {
  echo "$(basename "$0"): $*" >&2
  exit 1
}

# hold_lock FILE: waits for the lock, and holds it on descriptor 9 until the calling subshell ends.
hold_lock() {
  mkdir -p "$(dirname "$1")"
  exec 9>"$1"
  flock 9
}

# need_packages PACKAGE...: installs those of Debian's packages that are missing.
need_packages() (
  if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian, so install the equivalents of these yourself: $*" >&2
    return
  fi
  # apt-get fails beside another, so scripts that run side by side take turns.
  hold_lock "$cache/packages.lock"
  local package missing=() as_root=()
  for package; do
    dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  if ((EUID != 0)); then
    command -v sudo >/dev/null || die "as root, run: apt-get install ${missing[*]}"
    as_root=(sudo)
  fi
  echo "Installing ${missing[*]}"
  "${as_root[@]}" apt-get update -qq
  # A service that a package starts must not inherit the lock.
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}" >/dev/null 9>&-
)

# The libraries that are linked in. The rest are only headers.
library_packages=(libmd-dev libminizip-dev libspeexdsp-dev libutf8proc-dev libwebp-dev zlib1g-dev)

# need_build_tools [PACKAGE...]: what the library and the executable are built with, and any others.
need_build_tools() {
  need_packages g++ cmake ninja-build ccache libfmt-dev libflatbuffers-dev libprotozero-dev libcli11-dev \
    libfast-float-dev nlohmann-json3-dev libstb-dev opencl-c-headers libsndfile1 "${library_packages[@]}" "$@"
}

# PoCL is an OpenCL device for machines without a GPU.
need_test_tools() {
  need_build_tools libgtest-dev libgmock-dev libbenchmark-dev python3-dev python3-venv pocl-opencl-icd libclblast-dev zsh "$@"
}

# need_venv FOLDER REQUIREMENTS_FILE...: a virtual environment with those packages. It is remade when they change.
need_venv() (
  folder=$1
  shift
  wanted=$(echo "# $(python3 -VV) in $folder" && cat "$@")
  hold_lock "$folder.lock"
  [[ -x $folder/bin/python && $(cat "$folder/contents" 2>/dev/null) == "$wanted" ]] && return
  echo "Installing Python packages in $folder"
  python3 -m venv --clear "$folder"
  echo "$wanted" >"$folder/wanted"
  "$folder/bin/pip" install --quiet --requirement "$folder/wanted"
  mv "$folder/wanted" "$folder/contents"
)

# The environment that the tests and the linters run in. CI keeps it outside its fresh clone.
venv=${EDGEWISE_VENV:-$root/build/venv}

# configure_release [CMAKE_OPTION...]: sets up build/release with the tests, the benchmarks and the Python package.
configure_release() {
  need_venv "$venv" scripts/requirements.txt
  cmake --preset release --log-level=WARNING -DEDGEWISE_PYTHON=ON -DEDGEWISE_BENCHMARKS=ON \
    -DPython_EXECUTABLE="$venv/bin/python" "$@" >/dev/null
}

# configure_folder FOLDER CMAKE_OPTION...: a wheel may have been built there last, with settings of its own.
configure_folder() {
  if grep -qs ^SKBUILD "$1/CMakeCache.txt"; then rm "$1/CMakeCache.txt"; fi
  cmake -S . -B "$1" -G Ninja --log-level=WARNING --no-warn-unused-cli "${@:2}" >/dev/null
}

# build_sanitized PRESET TARGET...
build_sanitized() {
  need_test_tools clang-22 libclang-rt-22-dev llvm-22
  cmake --preset "$1" --log-level=WARNING >/dev/null
  cmake --build --preset "$1" --target "${@:2}"
}
