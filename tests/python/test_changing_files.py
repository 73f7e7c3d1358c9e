"""Nothing that is done to a model's files after it has loaded reaches it."""

import pickle
import resource
import subprocess
import sys
from pathlib import Path

import edgewise
import models
import numpy as np
import onnx
import pytest
from edgewise import ort, tflite
from models import ADD, Graph, Operator, Tensor
from onnx import helper

FULLY_CONNECTED = 9
FORMS = ["tflite", "onnx", "external"]


def save(folder, form, width, value):
    """y = x @ weights + addend, which are `value` throughout. The weights get packed, and the addend does not."""
    weights, addend = np.full((width, width), value, "f4"), np.full(width, value, "f4")
    if form == "tflite":
        rows = {"shape": [1, width], "signature": [-1, width]}
        constants = [Tensor("weights", [width, width], values=weights.tolist()), Tensor("a", [width], values=[*addend])]
        tensors = [Tensor("x", **rows), *constants, Tensor("product", **rows), Tensor("y", **rows)]
        operators = [Operator(FULLY_CONNECTED, [0, 1, -1], [3]), Operator(ADD, [3, 2], [4])]
        (folder / "model").write_bytes(models.tflite_model(Graph(tensors, operators, [0], [4])))
    else:
        nodes = [helper.make_node("MatMul", ["x", "weights"], ["p"]), helper.make_node("Add", ["p", "a"], ["y"])]
        model = models.onnx_model(nodes, {"x": ["n", width]}, {"y": ["n", width]}, {"weights": weights, "a": addend})
        onnx.save(model, folder / "model", save_as_external_data=form == "external", location="data", size_threshold=0)
    return folder / "model"


def spoil(folder, how, form, width):
    (other := folder / "other").mkdir()
    save(other, form, width, 7)
    for path in other.iterdir():
        (folder / path.name).write_bytes(path.read_bytes() if how == "copy" else b"")


@pytest.mark.parametrize("how", ["copy", "truncate"])
@pytest.mark.parametrize("width", [8, 512], ids=["small", "large"])
@pytest.mark.parametrize("form", FORMS)
def test_sessions_old_and_new_keep_their_answers(tmp_path, form, width, how):
    def check(session, batch):
        assert (session.run(np.ones((batch, width), "f4"))[0] == 2 * width + 2).all()

    model = edgewise.Model(save(tmp_path, form, width, 2))
    used, unused = edgewise.Session(model), edgewise.Session(model)
    check(used, 1)
    spoil(tmp_path, how, form, width)
    for session in (used, unused, edgewise.Session(model, backends="CpuRef"), pickle.loads(pickle.dumps(used))):
        check(session, 1)
        check(session, 9)


@pytest.mark.parametrize("how", ["copy", "truncate"])
@pytest.mark.parametrize("form", FORMS)
def test_the_stand_ins_keep_their_answers(tmp_path, form, how):
    path, x = save(tmp_path, form, 512, 2), np.ones((1, 512), "f4")
    loaded = tflite.Interpreter(path) if form == "tflite" else ort.InferenceSession(path)
    spoil(tmp_path, how, form, 512)
    if form == "tflite":
        loaded.allocate_tensors()
        loaded.set_tensor(0, x)
        loaded.invoke()
        assert (loaded.get_tensor(4) == 1026).all() and (loaded.get_tensor(1) == 2).all()
    else:
        assert (loaded.run(None, {"x": x})[0] == 1026).all()


def test_it_holds_where_no_file_may_be_written(tmp_path):
    script = """
import edgewise, numpy, os, signal, sys
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
session = edgewise.Session(sys.argv[1])
os.truncate(sys.argv[1], 0)
assert (session.run(numpy.ones((1, 512), "f4"))[0] == 1026).all()
"""
    command = [sys.executable, "-B", "-c", script, save(tmp_path, "onnx", 512, 2)]
    subprocess.run(command, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0)), check=True)


def test_weights_are_held_once_and_leave_no_file(tmp_path, monkeypatch):
    if subprocess.getoutput(f"stat -f -c %T '{tmp_path}'") == "tmpfs":
        pytest.skip("there may be no disk")
    script = """
import edgewise, numpy, re, sys
resident = lambda: int(re.search(r"VmRSS:\\s+(\\d+)", open("/proc/self/status").read())[1]) << 10
before = resident()
session = edgewise.Session(sys.argv[1])
session.run(numpy.ones((1, 4096), "f4"))
print(resident() - before)
"""
    path = save(tmp_path, "onnx", 4096, 2)
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    assert int(subprocess.check_output([sys.executable, "-c", script, path])) < 1.5 * path.stat().st_size
    model = edgewise.Model(path)
    assert f"{tmp_path}/#" in Path("/proc/self/maps").read_text() and list(tmp_path.iterdir()) == [path]
    del model
    assert f"{tmp_path}/#" not in Path("/proc/self/maps").read_text()
