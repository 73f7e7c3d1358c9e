"""The stand-in for a vendor's delegate does in LiteRT what it does in Edgewise, and is shown the same there."""

import json
import sys
from pathlib import Path

import edgewise
import edgewise.tflite
import numpy as np
import pytest
from commands import edgewise as command
from hosts import assert_close, litert, random_inputs, run
from npu_models import COMPILED_INPUT, COMPILED_OUTPUT, VENDOR, compiled
from test_shared_models import MODELS

sys.path.append(str(Path(__file__).parents[1] / "peers"))
import yolo


def test_a_compiled_model_runs_in_litert():
    interpreter = litert.Interpreter(model_content=compiled(), experimental_delegates=[litert.load_delegate(VENDOR)])
    assert run(interpreter, [COMPILED_INPUT])[0].tolist() == COMPILED_OUTPUT


@pytest.mark.parametrize("name", ["mlperf_kws_int8", "mlperf_resnet8_float", "mobilenet_v2_100_224_uint8"])
def test_both_hosts_show_the_same_graph_and_give_the_same_results(name, tmp_path):
    results, logs = [], []
    for host in (litert, edgewise.tflite):
        log = tmp_path / host.__name__
        delegate = host.load_delegate(VENDOR, {"ops": "CONV_2D,DEPTHWISE_CONV_2D,RESHAPE", "log": log})
        interpreter = host.Interpreter(str(MODELS / f"{name}.tflite"), experimental_delegates=[delegate])
        results.append(run(interpreter, random_inputs(interpreter)))
        logs.append(log.read_text().splitlines())
    graph = logs[0][: next(i for i, line in enumerate(logs[0]) if line.startswith("preview")) + 1]
    assert logs[1][: len(graph)] == graph
    assert_close(*results, steps=2)


def test_tiny_yolov3_puts_its_convolutions_on_the_npu(tmp_path):
    model = tmp_path / "yolo.onnx"
    model.write_bytes(yolo.build(True).SerializeToString())
    flags = ["--npu-delegate", VENDOR, "--shape", "input_1=1,3,96,96", "--json"]
    nodes = json.loads(command("explain", model, *flags).stdout)["nodes"]
    assert [node["backend"] for node in nodes if node["op"] == "Conv"] == ["Npu"] * 13
    feed = {"input_1": np.random.default_rng(0).random((1, 3, 96, 96), "f4"), "image_shape": np.float32([[480, 640]])}
    assert_close(edgewise.Session(model, npu_delegate=VENDOR).run(feed)[:2], edgewise.Session(model).run(feed)[:2])
