# Agreement with LiteRT and ONNX Runtime. Each check keeps about one core busy, so they run side by side.
install_peers
use_release_build
python=$peers/bin/python
agree=$shared/tools/agree.py
start peer-tests "$python" -m pytest --quiet tests/peers --ignore=tests/peers/pretrained
start agree-cpuref env EDGEWISE_BACKENDS=CpuRef "$python" "$agree" "$shared/models/tflite" "$shared"/cases/*.tflite
start agree "$python" "$agree" "$shared/models" "$shared/cases"
start agree-exact "$python" "$agree" --exact "$shared/models" "$shared/cases"
finish
