# Edgewise as a delegate of LiteRT, TensorFlow and tflite-runtime, and the tests' stand-in for a vendor's in LiteRT.
install_peers
use_release_build
cmake --build --preset release --target edgewise_test_vendor
old_runtime=$cache/tflite_runtime
need_venv "$old_runtime" <(printf '%s\n' tflite-runtime==2.14.0 'numpy<2' && grep ^pytest scripts/requirements.txt)
python=$peers/bin/python
# The test that is left out gives version 1 of its operators a field that only later versions have.
operators=(tests/peers/test_tflite_{builtins,recurrent}.py -k 'not int16_with_int32_biases')
models=(blazeface_short_fp16 mlperf_kws_int8)
models=("${models[@]/#/$shared/models/tflite/}")

start delegate-agree "$python" "$shared/tools/agree.py" --engine delegate "${models[@]/%/.tflite}"
start delegate-operators env EDGEWISE_TEST_HOST=tensorflow "$python" -m pytest --quiet "${operators[@]}"
start delegate-litert "$python" -m pytest --quiet tests/delegate
start delegate-2.14 "$old_runtime/bin/python" -m pytest --quiet tests/delegate/test_shared_models.py
finish
