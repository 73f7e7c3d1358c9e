"""Building bundles and the interpreter with the host's C compiler, and checking them against CpuRef."""

import ctypes
import functools
import json
import re
import subprocess
import tempfile
from pathlib import Path

import edgewise
import numpy as np
from commands import EXECUTABLE
from micro_net import random_values

ROOT = Path(__file__).parents[2]
CC = ["cc", "-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror"]
GUARD = 64


def command(*words, status=0):
    result = subprocess.run([EXECUTABLE, *words], capture_output=True, text=True)
    assert result.returncode == status, result.stderr
    return result.stdout if status == 0 else result.stderr


def compile_model(content, *flags, file="net.model", status=0):
    Path(file).write_bytes(content)
    return command("compile", file, "--target", "generic", "-o", "out", *flags, status=status)


def guarded(size):
    """Memory that starts as junk, with more after it."""
    return np.full(size + GUARD, 0xA5, np.uint8)


def address(array):
    return ctypes.c_void_p(array.ctypes.data)


def case_name(value):
    return getattr(value, "__name__", value)


def check_against_host(file, arena, input_at, run, output_at, reset):
    """Three runs carry any state, and a fourth follows a reset. `*_at` give an offset in the arena."""
    session, random = edgewise.Session(file, backends=["CpuRef"]), np.random.default_rng(1)
    for turn in range(4):
        if turn == 3:
            reset()
            session.reset_state()
        inputs = [random_values(random, port) for port in session.inputs]
        for index, values in enumerate(inputs):
            arena[input_at(index) :][: values.nbytes] = values.reshape(-1).view(np.uint8)
        run()
        for index, expected in enumerate(session.run(*inputs)):
            given = arena[output_at(index) :][: expected.nbytes].view(expected.dtype).reshape(expected.shape)
            tolerance = 1e-4 if expected.dtype == np.float32 else 0
            np.testing.assert_allclose(
                1.0 * given, 1.0 * expected, tolerance, tolerance, err_msg=session.outputs[index].name
            )
    assert (arena[-GUARD:] == 0xA5).all()


def load_library(*arguments):
    """Under a new name each time, as a process loads a path only once."""
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([*CC, "-shared", "-fPIC", *arguments, "-lm", "-o", f"{folder}/net.so"], check=True)
        return ctypes.CDLL(f"{folder}/net.so")


def build_bundle(content, *flags):
    """Returns the library, its header's macros without their prefix, and an arena."""
    compile_model(content, *flags)
    header = Path("out/net.h").read_text()
    macros = {name: int(value) for name, value in re.findall(r"#define NET_(\w+) \(?(-?\d+)\)?\n", header)}
    return load_library(*Path("out").glob("*.c")), macros, guarded(macros["ARENA_BYTES"])


def check_bundle(content, *flags):
    """Returns the macros."""
    bundle, macros, arena = build_bundle(content, *flags)
    assert bundle.net_self_test(address(arena), None, None) == 0
    check_against_host(
        "net.model",
        arena,
        lambda index: macros[f"INPUT{index}_OFFSET"],
        lambda: bundle.net_run(address(arena)),
        lambda index: macros[f"OUTPUT{index}_OFFSET"],
        lambda: bundle.net_reset(address(arena)),
    )
    assert bundle.net_failed_layer(address(arena)) == -1
    return macros


@functools.cache
def built_interpreter():
    sources = [*ROOT.glob("micro/interpreter/*.c"), Path(__file__).with_name("micro_interpreter.c")]
    library = load_library(f"-I{ROOT}", *sources)
    library.start.restype = ctypes.c_char_p
    return library


def needs_of(content):
    Path("net.tflite").write_bytes(content)
    needs = json.loads(command("inspect", "net.tflite", "--target", "cortex-m7", "--json"))["microcontroller"]
    return needs["interpreted"]["arena_bytes"], " ".join(["", *needs["interpreted"]["operators"], ""]).encode()


def check_interpreter(content):
    """In the arena that `inspect` states, whose size it returns."""
    interpreter = built_interpreter()
    size, operators = needs_of(content)
    arena = guarded(size)
    assert interpreter.start(content, len(content), operators, address(arena), size) == b""
    check_against_host(
        "net.tflite", arena, interpreter.input_at, interpreter.run, interpreter.output_at, interpreter.reset
    )
    return size
