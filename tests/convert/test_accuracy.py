"""Our quantiser beside TensorFlow's, calibrated on some photographs and judged on others."""

import subprocess
import sys

import edgewise
import numpy as np
from conversion import relative_error, run_litert
from photos import PHOTOS, crops, shared

# TensorFlow's converter quantises a float file with this class. It cannot share a process with LiteRT.
BY_TENSORFLOW = """
import sys
from pathlib import Path
import numpy as np
from tensorflow.lite.python import convert
from tensorflow.lite.python.optimize import calibrator
source, samples, target = sys.argv[1:]
calibrated = calibrator.Calibrator(Path(source).read_bytes()).calibrate(lambda: ([x[None]] for x in np.load(samples)))
Path(target).write_bytes(convert.mlir_quantize(calibrated))
"""


def test_mobilenet_is_no_worse_than_by_tensorflow(tmp_path):
    source = shared("models", "tflite", "mobilenet_v1_025_224_float.tflite")
    samples, held_out = (crops(30, 224, 0, names) * 2 - 1 for names in (PHOTOS[:3], PHOTOS[3:]))
    ours, theirs = tmp_path / "ours.tflite", tmp_path / "theirs.tflite"
    edgewise.quantize(source, samples, ours, input_type="float32", output_type="float32")
    np.save(tmp_path / "samples.npy", samples)
    subprocess.run([sys.executable, "-c", BY_TENSORFLOW, source, tmp_path / "samples.npy", theirs], check=True)
    exact, *rounded = ([run_litert(path, [x[None]])[0] for x in held_out] for path in (source, ours, theirs))
    errors = [relative_error(results, exact) for results in rounded]
    print("error of the probabilities: ours {:.2%}, TensorFlow's {:.2%}".format(*errors))
    assert errors[0] <= errors[1]
