"""Checks that another system's executable does what this machine's does, in a folder with accents in its name.

    same_results.py OURS THEIRS [MODEL INPUT]...

Each command is one word for the shell. Each model must be quantised throughout. The current folder holds the digits
example.
"""

import json
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
from float_model import save_float_model

FOLDER = Path("données 模型")


def results_of(command, name, arguments, feed=None):
    """What it prints and writes, working in a folder of its own."""
    place = Path(name)
    shutil.rmtree(place, ignore_errors=True)
    shutil.copytree(FOLDER, place / FOLDER)
    done = subprocess.run([*shlex.split(command), *map(str, arguments)], cwd=place, capture_output=True, input=feed)
    files = {path.relative_to(place): path.read_bytes() for path in place.rglob("*") if path.is_file()}
    return done.returncode, done.stdout, done.stderr, files


def expect_same(*arguments, status=0, feed=None):
    ours, theirs = (results_of(sys.argv[i], name, arguments, feed) for i, name in ((1, "ours"), (2, "theirs")))
    assert ours[0] == status, ours[:3]
    assert ours[:3] == theirs[:3], (ours[:3], theirs[:3])
    different = [str(path) for path in ours[3] | theirs[3] if ours[3].get(path) != theirs[3].get(path)]
    assert not different, (arguments, different)
    print("The same:", *arguments)


def expect_same_measurement(*arguments):
    ours, theirs = (json.loads(results_of(command, "timed", [*arguments, "--json"])[1]) for command in sys.argv[1:3])
    for mine, other in zip(ours.get("results", [ours]), theirs.get("results", [theirs]), strict=True):
        for key in ("model", "model_sha256", "inputs", "multiply_adds", "arena_bytes", "coverage", "threads"):
            assert mine[key] == other[key], (key, mine[key], other[key])
        assert other["latency_ms"]["min"] > 0 and other["peak_memory_bytes"] > 0
    print("The same, but for the times:", *arguments)


FOLDER.mkdir()
digits, seven = (shutil.copy(name, FOLDER / f"é {name}") for name in ("digits_int8.tflite", "seven.png"))
floats = save_float_model(FOLDER / "réseau.onnx")
pairs = [(digits, seven)]
for model, picture in zip(sys.argv[3::2], sys.argv[4::2], strict=True):
    pairs.append((shutil.copy(model, FOLDER), shutil.copy(picture, FOLDER)))
np.savez(FOLDER / "samples.npz", np.random.default_rng(1).random((40, 1, 28, 28), np.float32))

for model, picture in pairs:
    expect_same("run", model, picture, "--exact", "--threads=2", "--output-dir", FOLDER / "résultats")
    expect_same("compile", model, "--target=cortex-m7", "--name=net", "-o", FOLDER / "micrologiciel")
expect_same("run", digits, "-", "--exact", "--frames=28x28", feed=bytes([10, 13, 26, 255]) * 28 * 21 * 2)
expect_same("run", FOLDER / "où.tflite", status=1)
expect_same("quantize", floats, "--calibration", FOLDER / "samples.npz", "-o", FOLDER / "entière.tflite")
expect_same("convert", floats, "-o", FOLDER / "flottant.tflite")
expect_same_measurement("bench", digits, seven, "--exact", "--runs=20", "--check")
expect_same_measurement("compare", digits, "--threads=1,2", "--runs=20")
