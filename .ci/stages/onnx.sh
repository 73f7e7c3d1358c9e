# Today's ONNX: its own node tests, variations on them, the known faults, and random graphs beside ONNX Runtime.
# The packages cannot share an environment with the peers' TensorFlow.
current=$cache/current
[[ -d $shared/tools ]] || die "$shared is missing"
need_venv "$current" "$shared/tools/requirements-current.txt" <(grep ^pytest scripts/requirements.txt)
use_release_build
python=$current/bin/python

# Those that are left out use operators that Edgewise lacks.
faults=()
for file in "$shared"/faults/*.onnx; do
  [[ $file == */scaler_* ]] || faults+=("$file")
done

start onnx-random "$python" "$shared/tools/random_graphs.py" --count 200
start onnx-conformance "$python" "$shared/tools/conformance.py" --at-least 0.98
start onnx-variations "$python" -m pytest --quiet tests/onnx_spec
start onnx-faults "$python" "$shared/tools/agree.py" "${faults[@]}"
start onnx-faults-gpu env EDGEWISE_BACKENDS=GpuAcc,CpuAcc "$python" "$shared/tools/agree.py" "${faults[@]}"
finish
