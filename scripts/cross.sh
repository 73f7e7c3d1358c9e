# Sourced after common.sh: builds for boards with Debian 12's compilers.
# shellcheck disable=SC2154  # common.sh sets the variables.

declare -A triples=([x86_64]=x86_64-linux-gnu [aarch64]=aarch64-linux-gnu [armv7]=arm-linux-gnueabihf)
declare -A debian_architectures=([x86_64]=amd64 [aarch64]=arm64 [armv7]=armhf)

debian_mirror() {
  apt-get indextargets --no-release-info --format '$(REPO_URI)' | grep -m1 '/debian/$' ||
    die "found no Debian mirror among this system's sources"
}

# unpack_packages FOLDER SUITE ARCHITECTURE PACKAGE...: from this system's Debian mirror, unless FOLDER has them.
unpack_packages() {
  local folder=$1 suite=$2 architecture=${debian_architectures[$3]} mirror package link
  [[ $(cat "$folder/contents" 2>/dev/null) == "${*:2}" ]] && return
  local work=$folder.part
  rm -rf "$work"
  mkdir -p "$work"/{lists/partial,cache/archives/partial}
  mirror=$(debian_mirror)
  echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main" >"$work/sources.list"
  # With lists of its own, apt fetches another architecture's packages without changing this system.
  local apt=(apt-get -qq -o "Dir::State::Lists=$work/lists" -o "Dir::Cache=$work/cache" -o APT::Sandbox::User=root
    -o "Dir::Etc::SourceList=$work/sources.list" -o Dir::Etc::SourceParts=- -o Dir::State::Status=/dev/null
    -o "APT::Architecture=$architecture" -o "APT::Architectures=$architecture" -o Acquire::Languages=none)
  "${apt[@]}" update
  (cd "$work" && "${apt[@]}" download "${@:4}")
  for package in "$work"/*.deb; do dpkg -x "$package" "$work/root"; done
  # Absolute links would lead to this system's own libraries.
  while read -r link; do ln -sfr "$work/root$(readlink "$link")" "$link"; done < <(find "$work/root" -lname '/*')
  echo "${*:2}" >"$work/root/contents"
  rm -rf "$folder"
  mv "$work/root" "$folder"
  rm -rf "$work"
}

# Debian 11 has glibc 2.31.
glibc_root() { echo "$cache/cross/glibc-$1"; }

# board_options ARCHITECTURE ARRAY: installs what its build needs, and fills the array with options for CMake.
board_options() {
  [[ -v triples[$1] ]] || die "there is no architecture '$1'; choose from ${!triples[*]}"
  local -n array=$2
  array=(-DEDGEWISE_GLIBC_ROOT="$(glibc_root "$1")")
  unpack_packages "$(glibc_root "$1")" bullseye "$1" libc6 libc6-dev
  [[ $1 == "$(uname -m)" ]] && return
  need_packages "g++-${triples[$1]//_/-}"
  unpack_packages "$cache/cross/libraries-$1" bookworm "$1" "${library_packages[@]}"
  array+=(-DCMAKE_LIBRARY_PATH="$cache/cross/libraries-$1/usr/lib/${triples[$1]}")
  array+=(-DCMAKE_TOOLCHAIN_FILE="$root/cmake/debian_cross.cmake" -DEDGEWISE_TRIPLE="${triples[$1]}")
}

# configure_board ARCHITECTURE [CMAKE_OPTION...]: sets up build/ARCHITECTURE.
configure_board() {
  local options
  board_options "$1" options
  configure_folder "build/$1" "${options[@]}" "${@:2}"
}

# Prints a root folder that holds Python 3.11 for AArch64.
python_for_aarch64() {
  unpack_packages "$cache/cross/python-aarch64" bookworm aarch64 python3.11-minimal libpython3.11-{minimal,stdlib} libc6 \
    libstdc++6 libgcc-s1 zlib1g libexpat1 libffi8 libssl3 libbz2-1.0 liblzma5 >&2
  echo "$cache/cross/python-aarch64"
}

# pip_install_for_aarch64 FOLDER REQUIREMENT...
pip_install_for_aarch64() {
  "$venv/bin/pip" install --quiet --no-compile --target "$1" --only-binary :all: --python-version 3.11 \
    --platform=manylinux_2_{17,27,28,31}_aarch64 "${@:2}"
}
