"""What the quantiser does so that its results hold beyond the calibration samples."""

import edgewise
import numpy as np
import onnx
import pytest
from commands import edgewise_json
from models import onnx_model
from onnx import helper

FLOATS = {"input_type": "float32", "output_type": "float32"}


def dense_layers(*matrices):
    names = ["x", *(f"layer{i}" for i in range(len(matrices)))]
    nodes = [helper.make_node("MatMul", [names[i], f"w{i}"], [names[i + 1]]) for i in range(len(matrices))]
    weights = {f"w{i}": np.float32(matrix) for i, matrix in enumerate(matrices)}
    return onnx_model(nodes, {"x": [1, len(matrices[0])]}, {names[-1]: [1, len(matrices[-1][0])]}, weights)


def results(model, rows):
    session = edgewise.Session(model)
    return np.concatenate([session.run(row[None])[0] for row in np.float32(rows)])


def test_an_output_has_room_beyond_what_varied_samples_gave_it():
    model = dense_layers(np.ones((2, 1))).SerializeToString()
    samples = np.float32([[1, 0], [0, 1], [0.2, 0.1], [0.1, 0.4]])
    np.testing.assert_allclose(results(edgewise.quantize(model, samples, **FLOATS), [[0.7, 0.7]]), 1.4, atol=0.01)


def test_errors_are_measured_on_samples_that_were_held_back():
    model, samples = dense_layers(np.eye(4)).SerializeToString(), np.random.default_rng(0).random((32, 4), "f4")
    assert edgewise.quantize(model, samples[:15]).held_back == 0
    usual = edgewise.quantize(model, samples)
    samples[4] *= 10
    surprised = edgewise.quantize(model, samples)
    assert usual.held_back == 4
    assert usual.outputs[0].error < 0.01 and surprised.outputs[0].error > 0.5
    assert edgewise.Model(surprised).inputs[0].scales[0] == pytest.approx(samples.max() / 255)


def test_weights_are_rounded_so_that_the_errors_of_related_inputs_cancel():
    # To the nearest step, each small weight would lose 0.4 of one.
    weights = np.float32([[127]] + [[0.4]] * 63)
    random = np.random.default_rng(0)
    rows = np.float32(random.uniform(-1, 1, (300, 1)) + random.normal(0, 0.02, (300, 64)))
    model = edgewise.quantize(dense_layers(weights).SerializeToString(), rows[:200], **FLOATS)
    assert np.linalg.norm(results(model, rows[200:]) - rows[200:] @ weights) < 0.02 * np.linalg.norm(
        rows[200:] @ weights
    )


def test_max_drop_leaves_only_the_harmful_layers_in_float(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)
    turns = [np.linalg.qr(random.normal(size=(4, 4)))[0] for _ in range(3)]
    stretch = np.diag([300, 1, 1, 1])
    matrices = [turns[0], turns[1] @ stretch, np.linalg.inv(stretch), turns[2]]
    onnx.save(dense_layers(*matrices), "m.onnx")
    rows = random.uniform(-1, 1, (500, 4)).astype(np.float32)
    np.save("calibration.npy", rows[:200])
    np.savez("test.npz", x=rows[200:], y=np.linalg.multi_dot([rows[200:], *matrices]).argmax(1))
    arguments = ["quantize", "m.onnx", "--calibration", "calibration.npy", "-o", "q.tflite", "--eval", "test.npz"]

    assert edgewise_json(*arguments)["evaluation"]["quantized"] < 0.8
    result = edgewise_json(*arguments, "--max-drop", "4%")
    assert [(node["name"], node["reason"]) for node in result["float_nodes"]] == [
        (f"layer{i}", "to meet the target") for i in (1, 2)
    ]
    assert edgewise.evaluate("q.tflite", "test.npz")["models"][0]["top1"] == result["evaluation"]["quantized"] >= 0.96
    assert edgewise_json(*arguments, "--max-drop", "90%")["float_nodes"] == []
