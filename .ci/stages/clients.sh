# Other people's programs on Edgewise, the libraries that stand in for other runtimes, and classical models.
clients=$cache/clients
need_venv "$clients" tests/clients/requirements.txt <(grep ^pytest scripts/requirements.txt)
onnxruntime=$cache/onnxruntime-1.24.2
if [[ ! -f $onnxruntime/lib/libonnxruntime.so ]]; then
  command -v micromamba >/dev/null || die "micromamba is needed to install ONNX Runtime's headers from conda-forge"
  rm -rf "$onnxruntime"
  micromamba create --quiet --yes --prefix "$onnxruntime" --channel conda-forge 'onnxruntime-cpp=1.24.2=*cpu'
fi
need_packages clang-tidy-22
use_release_build
start clients-tests env ONNXRUNTIME_PREFIX="$onnxruntime" "$clients/bin/python" -m pytest --quiet tests/clients
start clients-tidy clang-tidy-22 --quiet --experimental-custom-checks tests/clients/onnxruntime_program.cpp -- -std=c++20 \
  -isystem "$onnxruntime/include/onnxruntime/core/session"
finish
