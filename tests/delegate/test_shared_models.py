"""Published models through the delegate. These also run in tflite-runtime 2.14, with NumPy 1."""

import os
import re
from pathlib import Path

import edgewise
import edgewise.tflite
import pytest
from hosts import assert_close, litert, random_inputs, run

MODELS = Path(os.environ["EDGEWISE_SHARED"], "models/tflite")
WHOLLY_CLAIMED = [
    "blazeface_short_fp16",
    "kws_ds_cnn_int16x8",
    "mlperf_kws_dynamic_range",
    "mlperf_resnet8_float",
    "mobilenet_v2_100_224_int8",
    "ssd_mobilenet_v1_coco_uint8",
    "tflm_mnist_lstm_float",
]
PARTLY_CLAIMED = ["dtln_stage1_while", "movenet_lightning_int8"]


@pytest.mark.parametrize("name", WHOLLY_CLAIMED + PARTLY_CLAIMED)
def test_the_results_are_those_of_edgewise_alone(name, capfd, monkeypatch):
    monkeypatch.setenv("EDGEWISE_EXACT", "1")
    path = str(MODELS / f"{name}.tflite")
    delegate = litert.load_delegate(edgewise.delegate_path(), {"logging-severity": "info"})
    hosted = litert.Interpreter(path, experimental_delegates=[delegate], num_threads=2)
    alone = edgewise.tflite.Interpreter(path)
    for seed in range(2):
        inputs = random_inputs(alone, seed)
        assert_close(run(hosted, inputs), run(alone, inputs))
    claimed, nodes = map(int, re.search(r"claiming (\d+) of (\d+)", capfd.readouterr().err).groups())
    assert claimed >= nodes - (2 if name in PARTLY_CLAIMED else 0)
