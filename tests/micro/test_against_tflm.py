"""Every operator and type that TFLite Micro registers, against its Python package.

tests/python/test_compile.py shows that bundles and the interpreter give the host's answers on the same graphs.
"""

import json
import re
import subprocess
from pathlib import Path

import edgewise as engine
import numpy as np
import pytest
from firmware import EXECUTABLE, ROOT, SHARED, edgewise, micro_net, tflm_cases
from tflite_micro.python.tflite_micro import runtime

# Where TFLite Micro's integer recipe is not LiteRT's, which Edgewise follows, results may differ by this many steps.
# Its int16 LSTM works in integers, where the host works in floats.
OTHER_RECIPES = {"MUL-int16": 1, "PRELU-int16": 1, "lstm-int8": 1, "sums-int8": 1, "RSQRT-int16": 2, "lstm-int16": 32}


def compare(content, make_inputs, steps=0):
    theirs = runtime.Interpreter.from_bytes(content, arena_size=1 << 20)
    Path("net.tflite").write_bytes(content)
    ours = engine.Session("net.tflite", backends=["CpuRef"])
    for inputs in make_inputs(ours):
        for index, values in enumerate(inputs):
            theirs.set_input(values, index)
        theirs.invoke()
        for index, given in enumerate(ours.run(*inputs)):
            tolerances = (1e-4, 1e-4) if given.dtype == np.float32 else (0, steps)
            np.testing.assert_allclose(
                1.0 * given, 1.0 * theirs.get_output(index), *tolerances, err_msg=f"output {index}"
            )


def random_inputs(session):
    random = np.random.default_rng(1)
    return [[micro_net.random_values(random, port) for port in session.inputs] for _ in range(6)]


@pytest.mark.parametrize("name", tflm_cases.CASES)
def test_the_answers_are_tflite_micros(name):
    for seed in range(3):
        compare(tflm_cases.build(name, seed).bytes(), random_inputs, OTHER_RECIPES.get(name, 0))


def test_the_cases_cover_every_registration():
    aliases = {
        "LSTM": "UNIDIRECTIONAL_SEQUENCE_LSTM",
        "NEAREST": "RESIZE_NEAREST_NEIGHBOR",
        "BILINEAR": "RESIZE_BILINEAR",
    }
    used = {aliases.get(op, op) for name in tflm_cases.CASES for op in tflm_cases.build(name).used}
    bare = {re.sub("^(Signal|TFLM_|TFLite_)|_", "", op).upper() for op in used}
    registered = re.findall(r"X\(Add\w+, (\w+)", (ROOT / "micro/tflm/registrations.h").read_text())
    assert len(registered) > 110 and [op for op in registered if op.replace("_", "") not in bare] == []


def test_the_front_end_is_exact_on_speech():
    sound = np.concatenate([np.fromfile(SHARED / f"inputs/{word}_1000ms.wav", np.int16)[22:] for word in ("yes", "no")])
    frames = [[sound[None, start : start + 480]] for start in range(0, len(sound) - 480, 320)]
    compare((SHARED / "models/tflite/tflm_audio_preprocessor_int8.tflite").read_bytes(), lambda _: frames)


def arena_sizes(content, capfd):
    Path("net.tflite").write_bytes(content)
    ours = edgewise("inspect", "net.tflite", "--target", "cortex-m7")["microcontroller"]["interpreted"]["arena_bytes"]
    runtime.Interpreter.from_bytes(content, arena_size=1 << 22).print_allocations()
    return ours, int(re.search(r"Arena allocation total (\d+) bytes", capfd.readouterr().err)[1])


@pytest.mark.parametrize("name", tflm_cases.CASES)
def test_the_interpreter_needs_no_more_memory(name, capfd):
    ours, theirs = arena_sizes(tflm_cases.build(name).bytes(), capfd)
    assert ours <= theirs


@pytest.mark.parametrize("name", [name for name in tflm_cases.CASES if name.endswith(("float32", "int8"))][::3])
def test_convert_is_silent_only_on_files_that_tflite_micro_runs(name):
    Path("source.tflite").write_bytes(tflm_cases.build(name).bytes())
    written = subprocess.run(
        [EXECUTABLE, "convert", "source.tflite", "-o", "out.tflite", "--json"], capture_output=True
    )
    if written.returncode != 0:
        assert b"cannot be written" in written.stderr
    elif not json.loads(written.stdout)["beyond_tflite_micro"]:
        compare(Path("out.tflite").read_bytes(), random_inputs, steps=1)


@pytest.mark.parametrize(("op", "dtype", "phrase"), [("GELU", "float32", "GELU"), ("EXP", "int8", "EXP on int8")])
def test_convert_names_what_tflite_micro_lacks(op, dtype, phrase):
    net = micro_net.Net(dtype)
    net.add(op, [net.input(4)], [4])
    Path("source.tflite").write_bytes(net.bytes())
    assert edgewise("convert", "source.tflite", "-o", "out.tflite")["beyond_tflite_micro"] == [phrase]
    with pytest.raises(RuntimeError):
        runtime.Interpreter.from_file("out.tflite", arena_size=1 << 16)
