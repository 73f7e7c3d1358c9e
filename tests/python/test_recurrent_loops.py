"""Recurrent layers through `convert` and `quantize`, and from there to a microcontroller."""

from pathlib import Path

import edgewise
import numpy as np
import pytest
from commands import edgewise_json
from micro_builds import check_bundle, check_interpreter
from onnx import TensorProto, helper, numpy_helper

GATES = {"LSTM": 4, "GRU": 3, "RNN": 1}


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def recurrent_model(op, direction="forward", steps=40, takes_state=False):
    random, units, ways = np.random.default_rng(0), 24, 1 + (direction == "bidirectional")
    shapes = {
        "w": (ways, GATES[op] * units, 16),
        "r": (ways, GATES[op] * units, units),
        "b": (ways, 2 * GATES[op] * units),
    }
    weights = [
        numpy_helper.from_array(np.float32(random.uniform(-0.2, 0.2, shape)), name) for name, shape in shapes.items()
    ]
    node = helper.make_node(
        op, ["x", *shapes, *(["", "h"] * takes_state)], ["y", "last"], hidden_size=units, direction=direction
    )
    ports = {"x": [steps, 1, 16], "h": [ways, 1, units], "y": [steps, ways, 1, units], "last": [ways, 1, units]}
    x, h, y, last = (helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name, shape in ports.items())
    graph = helper.make_graph([node], "main", [x, h] if takes_state else [x], [y, last], weights)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8).SerializeToString()


@pytest.mark.parametrize(("op", "direction"), [("LSTM", "forward"), ("GRU", "bidirectional"), ("RNN", "reverse")])
def test_a_layer_stays_a_loop(op, direction):
    model = recurrent_model(op, direction)
    samples = np.float32(np.random.default_rng(1).normal(size=(21, 40, 1, 16)))
    expected = edgewise.Session(model).run(samples[-1])
    floats = bytes(edgewise.convert(model))
    integers = edgewise.quantize(model, list(samples[:-1]), input_type="float32", output_type="float32")
    assert len(edgewise.convert(recurrent_model(op, direction, steps=400))) == len(floats)
    assert len(integers) < len(floats) and not integers.float_nodes
    for content, allowed in ((floats, 1e-5), (bytes(integers), 0.04)):
        for given, wanted in zip(edgewise.Session(content).run(samples[-1]), expected, strict=True):
            assert np.linalg.norm(given - wanted) < allowed * np.linalg.norm(wanted)
        check_bundle(content)
        check_interpreter(content)


def test_state_is_carried_from_one_sample_to_the_next():
    model = recurrent_model("GRU", steps=1, takes_state=True)
    frames = np.float32(np.random.default_rng(1).normal(size=(200, 1, 1, 16)))
    session, state, peak = edgewise.Session(model), np.zeros((1, 1, 24), np.float32), 0
    for frame in frames:
        state = session.run(frame, state)[1]
        peak = max(peak, np.abs(state).max())
    Path("gru.onnx").write_bytes(model)
    np.savez("frames.npz", x=frames)
    edgewise_json("quantize", "gru.onnx", "--calibration", "frames.npz", "--carry", "last=h", "-o", "gru.tflite")
    assert Path("gru.tflite").read_bytes() == bytes(edgewise.quantize("gru.onnx", frames, carry={"last": "h"}))
    quantized = edgewise.Session("gru.tflite")
    taken, given = quantized.inputs[1], quantized.outputs[1]
    assert (taken.scales, taken.zero_points) == (given.scales, given.zero_points)
    assert 0.7 * peak < 127 * taken.scales[0] < 1.5 * peak  # A range has up to half as much again to spare.
