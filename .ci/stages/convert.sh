# Written and quantised files in LiteRT, TFLite Micro and Vela, and the example from PyTorch to a Cortex-M7.
npu_tools=$cache/npu-tools
torch=$cache/torch

# conda-forge's PyTorch for CPUs is a download of 200 MB. PyPI's brings gigabytes of CUDA libraries.
install_torch() {
  local wanted=("python=$("$venv/bin/python" -c 'import sys; print(*sys.version_info[:2], sep=".")')"
    'pytorch=2.13.0=cpu_generic*' pip)
  [[ $(cat "$torch/contents" 2>/dev/null) == "${wanted[*]}" ]] && return
  command -v micromamba >/dev/null || die "micromamba is needed to install PyTorch from conda-forge"
  rm -rf "$torch"
  micromamba create --quiet --yes --no-pyc --prefix "$torch" --channel conda-forge "${wanted[@]}"
  "$torch/bin/python" -m pip install --quiet --no-compile onnxscript==0.7.2
  "$torch/bin/python" -m pip install --quiet --no-deps mlxtend==0.25.0
  echo "${wanted[*]}" >"$torch/contents"
}

run_example() {
  install_torch
  OMP_NUM_THREADS=1 "$torch/bin/python" examples/digits/pytorch_to_cortex_m7.py --executable "$EDGEWISE_EXECUTABLE"
}

run_tests() {
  need_venv "$npu_tools" <(printf '%s\n' ethos-u-vela==5.2.0 tflite-micro==0.dev20261023182759)
  PATH=$PATH:$npu_tools/bin TFLITE_MICRO_PYTHON=$npu_tools/bin/python "$peers/bin/python" -m pytest --quiet tests/convert
}

need_packages gcc-arm-none-eabi libnewlib-arm-none-eabi qemu-system-arm
install_peers
use_release_build
PYTHONPATH+=:$root/tests/peers:$shared/tools
start pytorch-example run_example
start convert-tests run_tests
start convert-corpus "$peers/bin/python" tests/convert/corpus.py "$shared/models" "$shared/cases"
start convert-random "$peers/bin/python" tests/convert/random_files.py --count 400
finish
