#!/usr/bin/env python3
"""Compares Edgewise's quantiser with TensorFlow's and ONNX Runtime's, on photographs that none of them has seen.

    bench/quantizers.py MODEL --calibration FOLDER --judge FOLDER --normalize signed|imagenet|unit|caffe

Needs tensorflow, onnxruntime and pillow, and for a .tflite model tf2onnx. All three have their default settings, with
weights per channel. An error is that of the first output over all the photographs, as `quantize` reports it.
"""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import edgewise
import numpy as np
from PIL import Image, ImageOps

SCALINGS = {
    "signed": ([127.5] * 3, [127.5] * 3),
    "unit": ([0] * 3, [255] * 3),
    "imagenet": ([123.675, 116.28, 103.53], [58.395, 57.12, 57.375]),
    "caffe": ([103.939, 116.779, 123.68], [1] * 3),
}
# TensorFlow's converter quantises a float file with this class.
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


def photographs(folder: Path, shape: tuple[int, ...], scaling: str) -> Any:
    channels_first = shape[1] == 3
    height, width = shape[2:] if channels_first else shape[1:3]
    pictures = [ImageOps.fit(Image.open(path).convert("RGB"), (width, height)) for path in sorted(folder.iterdir())]
    pixels = np.array(pictures)[..., :: -1 if scaling == "caffe" else 1]
    values = (pixels - np.array(SCALINGS[scaling][0])) / SCALINGS[scaling][1]
    return np.ascontiguousarray(values.transpose(0, 3, 1, 2) if channels_first else values, np.float32)


def runner_of(model: bytes | Path) -> Callable[[Any], Any]:
    """In exact mode, integer layers give the bits of their format's reference kernels."""
    session = edgewise.Session(model, exact=True, threads=0)
    return lambda picture: session.run(picture[None].astype(session.inputs[0].dtype))[0]


def by_edgewise(model: Path, samples: Any, scratch: Path) -> bytes:
    return edgewise.quantize(model, samples, input_type="float32", output_type="float32")


def by_tensorflow(model: Path, samples: Any, scratch: Path) -> bytes:
    source, arrays, target = scratch / "float.tflite", scratch / "samples.npy", scratch / "int8.tflite"
    source.write_bytes(model.read_bytes() if model.suffix == ".tflite" else edgewise.convert(model))
    np.save(arrays, samples)
    subprocess.run([sys.executable, "-c", BY_TENSORFLOW, source, arrays, target], check=True, capture_output=True)
    return target.read_bytes()


def by_onnx_runtime(model: Path, samples: Any, scratch: Path) -> bytes:
    from onnxruntime.quantization import quantize_static

    if model.suffix == ".tflite":
        converter = [sys.executable, "-m", "tf2onnx.convert", "--opset", "17", "--tflite", str(model)]
        model = scratch / "float.onnx"
        subprocess.run([*converter, "--output", str(model)], check=True, capture_output=True)
    name = edgewise.Model(model).inputs[0].name
    feeds = iter({name: sample[None]} for sample in samples)
    reader = argparse.Namespace(get_next=lambda: next(feeds, None))
    quantize_static(model, scratch / "int8.onnx", reader, per_channel=True)
    return (scratch / "int8.onnx").read_bytes()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", type=Path)
    parser.add_argument("--calibration", type=Path, required=True)
    parser.add_argument("--judge", type=Path, required=True)
    parser.add_argument("--normalize", choices=SCALINGS, required=True)
    arguments = parser.parse_args()
    shape = edgewise.Model(arguments.model).inputs[0].shape or ()
    samples, unseen = (
        photographs(path, shape, arguments.normalize) for path in (arguments.calibration, arguments.judge)
    )
    exact = np.array(list(map(runner_of(arguments.model), unseen)), np.float64).reshape(len(unseen), -1)
    for name, quantize in {
        "Edgewise": by_edgewise,
        "TensorFlow": by_tensorflow,
        "ONNX Runtime": by_onnx_runtime,
    }.items():
        with tempfile.TemporaryDirectory() as scratch:
            run = runner_of(quantize(arguments.model, samples, Path(scratch)))
        rounded = np.array(list(map(run, unseen))).reshape(exact.shape)
        error = np.linalg.norm(rounded - exact) / np.linalg.norm(exact)
        print(
            f"{name:13} error {error:6.2%}, top-1 agreement {np.mean(rounded.argmax(1) == exact.argmax(1)):.1%}",
            flush=True,
        )


if __name__ == "__main__":
    main()
