"""Sending models and sessions to other processes."""

import multiprocessing
import operator
import pickle

import edgewise
import models
import numpy as np
import onnx
import pytest
from edgewise import ort

X, B = np.float32([[1, 2]]), np.float32([10, 20])


def test_a_pickle_holds_the_model_and_the_options(tmp_path):
    (tmp_path / "model").write_bytes(models.affine_tflite())
    stored = pickle.dumps(edgewise.Session(tmp_path / "model", backends="CpuRef", outputs="scaled"))
    (tmp_path / "model").unlink()
    copy = pickle.loads(stored)
    assert copy.backends == ["CpuRef"] and copy.run(X, B)[0].tolist() == [[2, 6]]


def test_a_copy_keeps_its_signature_and_starts_with_fresh_state():
    session = edgewise.Session(models.running_sum_tflite()).for_signature("step")
    session.run([[5]])
    copy = pickle.loads(pickle.dumps(session))
    assert copy.outputs[0].name == "sum" and copy.run([[1]])[0].item() == 1


def test_a_model_with_external_data_travels_as_its_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    onnx.save(models.affine_onnx(), "model.onnx", save_as_external_data=True, size_threshold=0)
    session = ort.InferenceSession("model.onnx")
    monkeypatch.chdir("/")
    assert pickle.loads(pickle.dumps(session)).run(["y"], {"x": X, "b": B})[0].tolist() == [[12, 26]]


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_another_process_runs_a_session(method):
    session = edgewise.Session(models.affine_tflite(), threads=2)
    session.run(X, B)
    with multiprocessing.get_context(method).Pool(1) as pool:
        assert pool.apply(operator.methodcaller("run", X, B), [session])[0].tolist() == [[12, 26]]
