# Bundles and the micro interpreter on emulated Cortex-M cores: their bits, their warnings, and their figures.
need_packages gcc-arm-none-eabi libnewlib-arm-none-eabi qemu-system-arm clang
use_release_build
pytest=("$venv/bin/python" -m pytest --quiet)
start micro-flags "${pytest[@]}" tests/micro/test_build_flags.py
start micro-published "${pytest[@]}" tests/micro/test_targets.py -k 'published or onnx or picture'
start micro-kernels "${pytest[@]}" tests/micro/test_targets.py -k 'not (published or onnx or picture)'
start micro-figures python3 bench/microcontrollers.py "$shared/models/tflite" --edgewise "$EDGEWISE_EXECUTABLE"
finish
