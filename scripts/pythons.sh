# Sourced after cross.sh and systems.sh: the Pythons that wheels are built for and tried on. A target is x86_64,
# aarch64, armv7 or windows.
# shellcheck disable=SC2154,SC2034  # The other scripts set the variables, and read these.

# The wheel for a version from 3.12 serves that and later ones. Only Debian has Pythons for armv7: 3.11 and 3.13.
declare -A wheel_pythons=([x86_64]='3.10 3.11 3.12' [aarch64]='3.10 3.11 3.12' [armv7]='3.11 3.13' [windows]='3.12')
declare -A newest_pythons=([x86_64]=3.15 [aarch64]=3.14 [armv7]=3.13 [windows]=3.12)
declare -A wheel_platforms=([x86_64]=manylinux_2_31_x86_64 [aarch64]=manylinux_2_31_aarch64
  [armv7]=manylinux_2_31_armv7l [windows]=win_amd64)
declare -A conda_platforms=([x86_64]=linux-64 [aarch64]=linux-aarch64 [windows]=win-64)

has_stable_abi() { ((${1#3.} >= 12)); }

# wheel_tag TARGET VERSION
wheel_tag() {
  local python=cp${2/./}-cp${2/./}
  has_stable_abi "$2" && python=cp312-abi3
  echo "$python-${wheel_platforms[$1]}"
}

# python_root TARGET VERSION: prints the prefix of that Python, which has its headers and NumPy.
python_root() {
  local folder=$cache/cross/python$2-$1
  if [[ $1 == armv7 ]]; then
    python_from_debian "$folder" "$2" >&2
    echo "$folder/usr"
    return
  fi
  need_conda "$folder" "${conda_platforms[$1]}" "python=$2" >&2
  local site=$folder/lib/python$2/site-packages platforms=(--platform=manylinux_2_{17,27,28}_"$1")
  [[ $1 != windows ]] || site=$folder/Lib/site-packages platforms=(--platform=win_amd64)
  [[ -d $site/numpy ]] || "$release_tools/pip" install --quiet --no-compile --target "$site" --only-binary :all: \
    --python-version "$2" "${platforms[@]}" 'numpy>=2' >&2
  echo "$folder"
}

# python_from_debian FOLDER VERSION
python_from_debian() {
  local suite=(bookworm armv7 libssl3)
  [[ $2 == 3.11 ]] || suite=(trixie armv7 libssl3t64 libzstd1 python3-numpy-dev)
  unpack_packages "$1" "${suite[@]}" "python$2-minimal" "libpython$2-"{minimal,stdlib,dev} python3-numpy libc6 \
    libstdc++6 libgcc-s1 zlib1g libexpat1 libffi8 libbz2-1.0 liblzma5 libblas3 liblapack3 libgfortran5
  [[ -e $1/lib ]] || ln -s usr/lib "$1/lib"
  cp "$1"/usr/include/{arm-linux-gnueabihf/,}"python$2"/pyconfig.h
  cp -d "$1"/usr/lib/arm-linux-gnueabihf/{blas,lapack}/* "$1"/usr/lib/arm-linux-gnueabihf/
}

# python_options TARGET VERSION ARRAY: adds the options with which CMake builds the extension for it.
python_options() {
  local -n python_array=$3
  local prefix headers numpy
  prefix=$(python_root "$1" "$2")
  headers=$prefix/include/python$2
  if [[ $1 == windows ]]; then
    headers=$prefix/include
    python_array+=(-DEDGEWISE_PYTHON_LIBRARY="$prefix/libs/python3.lib")
  fi
  # Debian 12's NumPy is older than version 2, whose headers suit both.
  [[ $1 != armv7 ]] || prefix=$(python_root armv7 3.13)
  numpy=$(find "$prefix" -type f -path '*/numpy/arrayobject.h' -print -quit)
  python_array+=(-DEDGEWISE_PYTHON_HEADERS="$headers;${numpy%/numpy/*}" -DEDGEWISE_PYTHON_VERSION="$2")
  python_array+=(-DEDGEWISE_PYTHON_SOABI="cpython-${2/./}-${triples[$1]:-w64-windows}")
}
