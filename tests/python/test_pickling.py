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


@pytest.mark.parametrize("kind", [ort.InferenceSession, edgewise.Session])
def test_a_pickle_holds_external_data(tmp_path, kind):
    onnx.save(models.affine_onnx(), tmp_path / "model.onnx", save_as_external_data=True, size_threshold=0)
    session = kind(tmp_path / "model.onnx")
    for path in tmp_path.iterdir():
        path.unlink()
    copy = pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(session))))
    feed = {"x": X, "b": B}
    assert (copy.run(feed) if kind is edgewise.Session else copy.run(None, feed))[0].tolist() == [[12, 26]]


def test_a_pickle_that_holds_a_path_opens(tmp_path):
    """Release 0.1.0 stored models with external data in this way."""
    onnx.save(models.affine_onnx(), tmp_path / "model.onnx", save_as_external_data=True, size_threshold=0)
    model = pickle.loads(f"cedgewise\nModel\n(V{tmp_path / 'model.onnx'}\ntR.".encode())
    assert edgewise.Session(model).run(X, B)[0].tolist() == [[12, 26]]


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_another_process_runs_a_session(method):
    session = edgewise.Session(models.affine_tflite(), threads=2)
    session.run(X, B)
    with multiprocessing.get_context(method).Pool(1) as pool:
        assert pool.apply(operator.methodcaller("run", X, B), [session])[0].tolist() == [[12, 26]]
