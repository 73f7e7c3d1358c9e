# Bundles and the micro interpreter on emulated cores: their bits, their warnings, and their figures.
need_packages gcc-arm-none-eabi libnewlib-arm-none-eabi qemu-system-arm clang gcc-riscv64-unknown-elf \
  picolibc-riscv64-unknown-elf qemu-system-misc
use_release_build
pytest=("$venv/bin/python" -m pytest --quiet)
against_tflm() {
  need_venv "$cache/tflm" <(echo tflite-micro==0.dev20261023182759 && grep -E '^(pytest|onnx|flatbuffers)==' scripts/requirements.txt)
  "$cache/tflm/bin/python" -m pytest --quiet tests/micro/test_against_tflm.py
}
start micro-tflm against_tflm
start micro-flags "${pytest[@]}" tests/micro/test_build_flags.py
start micro-published "${pytest[@]}" tests/micro/test_targets.py -k 'published or onnx or picture'
start micro-kernels "${pytest[@]}" tests/micro/test_targets.py -k 'not (published or onnx or picture)'
start micro-figures python3 bench/microcontrollers.py "$shared/models/tflite" --edgewise "$EDGEWISE_EXECUTABLE"
finish
