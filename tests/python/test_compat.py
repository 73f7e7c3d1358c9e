"""Programs that import the other runtimes by their own names, and what those programs expect of them."""

import pickle
import subprocess
import sys

import numpy as np
import onnx
import pytest
from commands import DIGITS
from edgewise import ort
from models import affine_onnx, onnx_model
from numpy.testing import assert_array_equal
from onnx import TensorProto, helper

ROWS, OFFSET = np.float32([[1, 2]]), np.float32([10, 20])


def python(*arguments, status=0):
    result = subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True, timeout=120)
    assert result.returncode == status, result.stderr
    return result


def test_the_names_mean_edgewise_with_their_submodules_and_versions(tmp_path):
    (tmp_path / "helper.py").write_text("")
    (tmp_path / "app.py").write_text("""
import importlib.metadata, subprocess, sys
import helper, onnxruntime, tflite_runtime.interpreter, edgewise.tflite
from ai_edge_litert.interpreter import InterpreterWithCustomOps
from onnxruntime.capi import _pybind_state
from onnxruntime.capi.onnxruntime_pybind11_state import NoSuchFile
try:
    onnxruntime.InferenceSession("absent.onnx", providers=_pybind_state.get_available_providers())
except NoSuchFile:
    is_recent = onnxruntime.__version__ == importlib.metadata.version("onnxruntime") > "1.20"
    print(__name__, sys.argv[1:], is_recent, flush=True)
assert issubclass(InterpreterWithCustomOps, tflite_runtime.interpreter.Interpreter)
subprocess.run([sys.executable, "-c", "import onnxruntime; print(onnxruntime.InferenceSession.__module__)"])
sys.exit(5)
""")
    result = python("-m", "edgewise.compat", tmp_path / "app.py", "--report", "a b", status=5)
    assert result.stdout == "__main__ ['--report', 'a b'] True\nedgewise.ort\n"


def test_nothing_is_replaced_unless_asked(tmp_path):
    (tmp_path / "onnxruntime.py").write_text("")
    start = f"import sys; sys.path.insert(0, {str(tmp_path)!r}); from edgewise import compat\n"
    assert (
        python("-c", start + "compat.enable(); import onnxruntime; print(onnxruntime.get_device())").stdout == "CPU\n"
    )
    late = python("-c", start + "import onnxruntime; print(onnxruntime.__file__); compat.enable()", status=1)
    assert str(tmp_path) in late.stdout and "imported already" in late.stderr


def test_the_report_counts_runs_in_every_process(tmp_path):
    onnx.save(affine_onnx(), tmp_path / "affine.onnx")
    program = f"""
import os, onnxruntime, tflite_runtime.interpreter as tflite
session = onnxruntime.InferenceSession({str(tmp_path / "affine.onnx")!r})
unused = tflite.Interpreter({str(DIGITS)!r})
run = lambda: session.run(None, {{"x": [[1, 2]], "b": [0, 0]}})
run()
if os.fork() == 0:
    run(), run(), os._exit(0)
os.wait()
"""
    lines = python("-m", "edgewise.compat", "--report", "-c", program).stderr.splitlines()[-2:]
    assert [(line.split()[0], line.split()[-1]) for line in lines] == [
        ("3", str(tmp_path / "affine.onnx")),
        ("0", str(DIGITS)),
    ]


def test_binding_raw_addresses():
    session, result = ort.InferenceSession(affine_onnx().SerializeToString()), np.zeros((1, 2), np.float32)
    binding = session.io_binding()
    binding.bind_input("x", "cpu", 0, np.float32, ROWS.shape, ROWS.ctypes.data)
    binding.bind_input("b", "cpu", 0, TensorProto.FLOAT, OFFSET.shape, OFFSET.ctypes.data)
    binding.bind_output("y", "cpu", 0, np.float32, result.shape, result.ctypes.data)
    session.run_with_iobinding(binding)
    assert_array_equal(result, [[12, 26]])


def test_an_initialiser_that_is_also_an_input_can_be_fed():
    model = affine_onnx()
    model.graph.input.append(helper.make_tensor_value_info("gain", TensorProto.FLOAT, [2]))
    session, feed = ort.InferenceSession(model.SerializeToString()), {"x": ROWS, "b": OFFSET}
    assert [arg.name for arg in session.get_overridable_initializers()] == ["gain"]
    for extra, expected in [({"gain": OFFSET}, [[20, 60]]), ({}, [[12, 26]]), ({"gain": -OFFSET}, [[0, -20]])]:
        assert_array_equal(session.run(["y"], feed | extra)[0], expected)


def test_add_initializer_replaces_weights_and_survives_a_pickle():
    options, content = ort.SessionOptions(), affine_onnx().SerializeToString()
    options.add_initializer("gain", ort.OrtValue.ortvalue_from_numpy(OFFSET))
    session = pickle.loads(pickle.dumps(ort.InferenceSession(content, options)))
    assert_array_equal(session.run(["scaled"], {"x": ROWS, "b": OFFSET})[0], [[10, 40]])
    options.add_initializer("gain", ort.OrtValue.ortvalue_from_numpy(ROWS))
    with pytest.raises(ort.capi.onnxruntime_pybind11_state.InvalidArgument, match=r"'gain'.*cannot replace"):
        ort.InferenceSession(content, options)


def test_open_output_shapes_are_inferred():
    nodes = [
        helper.make_node("Transpose", ["x"], ["turned"]),
        helper.make_node("Concat", ["x", "x"], ["doubled"], axis=0),
        helper.make_node("Slice", ["x", "start", "end"], ["capped"]),
    ]
    outputs = dict.fromkeys(["turned", "doubled", "capped"])
    model = onnx_model(nodes, {"x": ["rows", 3]}, outputs, {"start": np.int64([0]), "end": np.int64([10])})
    shapes = [arg.shape for arg in ort.InferenceSession(model.SerializeToString()).get_outputs()]
    assert shapes == [[3, "rows"], [None, 3], [None, 3]]


def test_set_seed_makes_random_operators_repeat(tmp_path):
    onnx.save(onnx_model([helper.make_node("RandomNormal", [], ["y"], shape=[4])], {}, {"y": [4]}), tmp_path / "m.onnx")
    program = f"""
from edgewise import ort
for seed in (1, 1, 2):
    ort.set_seed(seed)
    print(ort.InferenceSession({str(tmp_path / "m.onnx")!r}).run(None, {{}})[0])
"""
    first, again, other = python("-c", program).stdout.splitlines()
    assert first == again != other


def test_a_scalar_input_takes_one_value_of_any_rank():
    model = onnx_model([helper.make_node("Neg", ["x"], ["y"])], {"x": []}, {"y": []})
    assert_array_equal(ort.InferenceSession(model.SerializeToString()).run(None, {"x": np.float32([2])})[0], [-2])
