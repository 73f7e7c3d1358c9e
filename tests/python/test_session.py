"""edgewise.Session and edgewise.Model."""

import subprocess
import sys
import threading

import edgewise
import models
import numpy as np
import pytest
from edgewise import tflite
from onnx import TensorProto

X, B = np.float32([[1, 2], [3, 4]]), np.float32([10, 20])


@pytest.mark.parametrize(
    "content", [models.affine_tflite(), models.affine_onnx().SerializeToString()], ids=["tflite", "onnx"]
)
def test_both_formats_run_by_position_and_by_name(tmp_path, content):
    (tmp_path / "model").write_bytes(content)
    session = edgewise.Session(tmp_path / "model")
    assert [(i.name, i.dtype, i.shape) for i in session.inputs] == [("x", "f4", (-1, 2)), ("b", "f4", (2,))]
    assert session.run(X, B)[0].tolist() == session.run({"b": B, "x": X})[0].tolist() == [[12, 26], [16, 32]]


def test_a_model_describes_itself():
    model = edgewise.Model(bytearray(models.affine_tflite()))
    assert model.metadata == {"note": b"\xff\x00binary"}
    assert [info.name for info in model.inputs + model.outputs] == ["x", "b", "y"]
    assert [info.name for info in model.signatures["affine"].inputs] == ["values", "offset"]
    assert edgewise.Model(models.affine_onnx().SerializeToString()).inputs[0].dimension_names == ("batch", "")


def test_outputs_cut_the_graph():
    session = edgewise.Session(models.affine_tflite(), outputs="scaled")
    assert session.run(X, B)[0].tolist() == [[2, 6], [6, 12]]


def test_backends_come_from_the_argument_or_else_the_environment(monkeypatch):
    model = edgewise.Model(models.affine_tflite())
    monkeypatch.setenv("EDGEWISE_BACKENDS", "CpuRef")
    assert edgewise.Session(model).backends == ["CpuRef"]
    assert edgewise.Session(model, backends="cpuacc", strict=False).backends == ["CpuAcc", "CpuRef"]
    assert edgewise.Session(model, backends=["CpuAcc"], strict=True).backends == ["CpuAcc"]


def test_signatures_share_state():
    main = edgewise.Session(models.running_sum_tflite())
    step = main.for_signature("step")
    assert [main.run([[1]])[0].item(), step.run({"x": [[2]]})[0].item()] == [1, 3]
    step.reset_state()
    assert main.run([[5]])[0].item() == 5


def test_python_numbers_are_converted_only_without_loss():
    session = edgewise.Session(models.one_node_onnx("Identity", (), TensorProto.INT8).SerializeToString())
    assert session.run(-7)[0].item() == -7
    with pytest.raises(edgewise.Error, match="input 'x' takes int8 values, not float64"):
        session.run(1.5)
    with pytest.raises(OverflowError):
        session.run(300)


@pytest.mark.parametrize(
    ("action", "kind", "text"),
    [
        (lambda _: edgewise.Session("absent.tflite"), "file", "absent.tflite"),
        (lambda _: edgewise.Session(b""), "invalid_model", "empty"),
        (lambda s: edgewise.Session(s.model, backends="Abacus"), "invalid_argument", "no backend 'Abacus'"),
        (lambda s: edgewise.Session(s.model, signature="other"), "invalid_argument", "affine"),
        (lambda s: s.run(X.astype("f8"), B), "invalid_argument", "input 'x' takes float32 values, not float64"),
        (lambda s: s.run(X, X), "invalid_argument", r"input 'b' takes float32 \[2\], not float32 \[2, 2\]"),
        (lambda s: s.run({"x": X}), "invalid_argument", "no value was given for input 'b'"),
        (lambda s: s.run({"x": X, "bias": B}), "invalid_argument", "no input 'bias'"),
    ],
)
def test_errors_name_their_cause(action, kind, text):
    with pytest.raises(edgewise.Error, match=text) as caught:
        action(edgewise.Session(models.affine_tflite()))
    assert caught.value.kind == kind


def test_the_number_of_inputs_is_checked():
    with pytest.raises(TypeError, match=r"\['x', 'b'\]"):
        edgewise.Session(models.affine_tflite()).run(X)


def running_a_session():
    session, x = edgewise.Session(models.affine_tflite()), np.ones((10**5, 2), "f4")
    return lambda: session.run(x, B)


def invoking_an_interpreter():
    interpreter = tflite.Interpreter(model_content=models.affine_tflite())
    interpreter.resize_tensor_input(4, [10**5, 2])
    interpreter.allocate_tensors()
    return interpreter.invoke


@pytest.mark.parametrize("prepare", [running_a_session, invoking_an_interpreter])
def test_other_threads_go_on_during_a_run(prepare):
    """With Python's own thread switching put off, the second thread gets its turn only if a run gives up the GIL."""
    run, go, had_a_turn = prepare(), threading.Event(), []
    other = threading.Thread(target=lambda: had_a_turn.append(go.wait()))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        other.start()
        go.set()
        for _ in range(20000):
            if not had_a_turn:
                run()
        assert had_a_turn
    finally:
        sys.setswitchinterval(interval)
        other.join()


def test_numpy_is_the_only_package_needed():
    script = """
import sys, numpy
before = set(sys.modules)
import edgewise.ort, edgewise.tflite
print(*{name.split(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names - {"numpy"})
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["edgewise"]


@pytest.mark.parametrize("value", [300, np.int64(300), np.int64(-1)])
def test_a_list_of_integers_does_not_wrap(value):
    session = edgewise.Session(models.one_node_onnx("Identity", [1], TensorProto.UINT8).SerializeToString())
    assert session.run([np.int64(255)])[0].tolist() == [255]
    with pytest.raises(OverflowError, match="out of bounds for uint8"):
        session.run([value])
