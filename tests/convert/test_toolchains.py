"""Whole networks, through the executable, and on into LiteRT, TFLite Micro and Vela."""

import os
import subprocess

import edgewise as engine
import numpy as np
import onnx
import pytest
import standard_models
import yolo
from conversion import edgewise, operators_of, relative_error, run_litert
from photos import crops, shared

IN_TFLITE_MICRO = """
import sys
import numpy as np
from tflite_micro.python.tflite_micro import runtime
interpreter = runtime.Interpreter.from_file(sys.argv[1], arena_size=1 << 20)
results = []
for values in np.load(sys.argv[2]):
    interpreter.set_input(values, 0)
    interpreter.invoke()
    results.append(interpreter.get_output(0))
np.save(sys.argv[2], results)
"""


def quantize(model, samples, folder, *flags):
    np.save(folder / "samples.npy", samples)
    target = folder / "int8.tflite"
    return target, edgewise("quantize", model, "--calibration", folder / "samples.npy", "-o", target, *flags)


def stored(values, port):
    return np.clip(np.rint(values / port.scales[0]) + port.zero_points[0], -128, 127).astype("i1")


def real(values, port):
    return (values.astype("f4") - port.zero_points[0]) * port.scales[0]


def is_fully_int8(report):
    ports = report["inputs"] + report["outputs"]
    return (
        all(port["type"] == "int8" for port in ports)
        and not report["float_nodes"]
        and "DEQUANTIZE" not in operators_of(report)
    )


def test_tiny_yolo_cut_before_its_post_processing(tmp_path):
    model, source = yolo.build(tiny=True), tmp_path / "yolo.onnx"
    onnx.save(model, source)
    heads = [node.input[0] for node in model.graph.node if node.op_type == "Transpose"][:2]
    images = crops(4, 416, seed=0).transpose(0, 3, 1, 2)
    target, report = quantize(source, images[:3], tmp_path, "--outputs", ",".join(heads), "--channels-last")
    assert is_fully_int8(report)
    assert "TRANSPOSE" not in operators_of(report)

    ports = engine.Model(target)
    wanted = engine.Session(source, outputs=heads).run(images[3:], np.zeros((1, 2), "f4"))
    got = run_litert(target, [stored(images[3:].transpose(0, 2, 3, 1), ports.inputs[0])])
    for values, port, exact in zip(got, ports.outputs, wanted, strict=True):
        assert relative_error(real(values, port), exact.transpose(0, 2, 3, 1)) < 0.05


def test_tiny_yolo_converts_up_to_its_suppression(tmp_path):
    source, target = yolo.build(tiny=True).SerializeToString(), tmp_path / "yolo.tflite"
    inputs = [crops(1, 96, seed=0).transpose(0, 3, 1, 2).copy(), np.array([[300, 400]], "f4")]
    with pytest.raises(engine.Error, match=r"NonMaxSuppression.*--outputs.*'boxes', 'scores'"):
        engine.convert(source, shapes={"input_1": inputs[0].shape})
    engine.convert(source, target, shapes={"input_1": inputs[0].shape}, outputs=["boxes", "scores"])
    for got, wanted in zip(run_litert(target, inputs), engine.Session(source).run(*inputs)[:2], strict=True):
        assert relative_error(got, wanted) < 1e-5


@pytest.mark.parametrize(
    ("name", "make_samples"),
    [
        ("mlperf_resnet8_float", lambda: crops(24, 32, seed=0) * 255),
        ("mlperf_vww_float", lambda: crops(24, 96, seed=0)),
        ("mlperf_anomaly_float", lambda: np.random.default_rng(0).normal(-30, 8, (24, 640)).astype("f4")),
        ("mlperf_kws_dynamic_range", lambda: np.random.default_rng(0).normal(0, 4, (24, 49, 10, 1)).astype("f4")),
    ],
)
def test_mlperf_tiny_in_tflite_micro(tmp_path, name, make_samples):
    source, samples = shared("models", "tflite", f"{name}.tflite"), make_samples()
    target, report = quantize(source, samples, tmp_path)
    assert is_fully_int8(report)
    session, floats = engine.Session(target, exact=True), engine.Session(source)
    inputs = stored(samples[:6, None], session.inputs[0])
    np.save(tmp_path / "values.npy", inputs)
    subprocess.run(
        [os.environ["TFLITE_MICRO_PYTHON"], "-c", IN_TFLITE_MICRO, target, tmp_path / "values.npy"], check=True
    )
    got = np.load(tmp_path / "values.npy")
    np.testing.assert_array_equal(got, [session.run(values)[0] for values in inputs])
    assert relative_error(real(got, session.outputs[0]), [floats.run(x[None])[0] for x in samples[:6]]) < 0.15


def test_mobilenet_v2_goes_wholly_to_the_npu(tmp_path):
    standard_models.write_onnx(standard_models.mobilenet_v2(), tmp_path / "net")
    images = crops(3, 224, seed=0).transpose(0, 3, 1, 2) * 2 - 1
    ours, _ = quantize(tmp_path / "net_f32.onnx", images, tmp_path, "--channels-last")
    theirs = tmp_path / "qdq.tflite"
    flags = ["--channels-last", "--input-type", "int8", "--output-type", "int8"]
    report = edgewise("convert", tmp_path / "net_int8.onnx", "-o", theirs, *flags)
    assert not {"TRANSPOSE", "QUANTIZE", "DEQUANTIZE"} & set(operators_of(report))
    for path, target in ((ours, "ethos-u55-128"), (theirs, "ethos-u85-256")):
        placed = edgewise("compare", path, "--target", target)
        assert (placed["cpu_operators"], placed["npu_partitions"]) == (0, 1)
        assert placed["sram_bytes"] > 0 and placed["estimated_npu_ms"] > 0


def test_vela_says_why_an_operator_stays_on_the_cpu():
    placed = edgewise(
        "compare", shared("models", "tflite", "movenet_lightning_int8.tflite"), "--target", "ethos-u55-128"
    )
    reasons = {row["op"]: row["reason"] for row in placed["operators"] if row["placement"] == "CPU"}
    assert "lacks" in reasons["GATHER_ND"] and "axis" in reasons["ARG_MAX"]
    assert "CONV_2D" not in reasons and len(placed["operators"]) == 157


def test_streaming_calibration_carries_state(tmp_path):
    source, target = shared("models", "onnx", "silero_vad.onnx"), tmp_path / "vad.tflite"
    flags = ["--input", "sr=16000", "--window", 576, "--hop", 512, "--carry", "stateN=state", "--samples", 60]
    report = edgewise("quantize", source, "--calibration", shared("inputs", "speech.wav"), "-o", target, *flags)
    model = engine.Model(target)
    assert report["samples"] == 60 and [port.name for port in model.inputs] == ["input", "state"]
    assert (model.inputs[1].scales, model.inputs[1].zero_points) == (
        model.outputs[1].scales,
        model.outputs[1].zero_points,
    )
    assert len(run_litert(target, [np.zeros(port.shape, "i1") for port in model.inputs])) == 2


def test_labels_and_normalisation_are_kept(tmp_path):
    source, target = "examples/digits/digits_int8.tflite", tmp_path / "digits.tflite"
    edgewise("convert", source, "-o", target)
    before, after = (edgewise("run", path, "examples/digits/seven.png") for path in (source, target))
    assert (before["inputs"], before["outputs"]) == (after["inputs"], after["outputs"])
