"""`edgewise compile`, and the interpreter, built with the host's C compiler. tests/micro runs them on Cortex-M."""

import ctypes
import json
import os
import re
import subprocess
from pathlib import Path

import edgewise
import micro_models
import numpy as np
import pytest
from micro_net import Net
from models import onnx_model
from onnx import helper, parser

ROOT = Path(__file__).parents[2]
EXECUTABLE = Path(os.getenv("EDGEWISE_EXECUTABLE", ROOT / "build/release/edgewise")).absolute()
CC = ["cc", "-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror"]
GUARD = 64


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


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


def check_against_host(file, arena, input_at, run, output_at, reset):
    """Three runs carry any state, and a fourth follows a reset. `*_at` give an offset in the arena."""
    session, random = edgewise.Session(file, backends=["CpuRef"]), np.random.default_rng(1)
    for turn in range(4):
        if turn == 3:
            reset()
            session.reset_state()
        inputs = []
        for index, port in enumerate(session.inputs):
            limits = (-1, 1) if port.dtype == np.float32 else (np.iinfo(port.dtype).min, np.iinfo(port.dtype).max + 1)
            inputs.append(random.uniform(*limits, port.shape).astype(port.dtype))
            arena[input_at(index) :][: inputs[-1].nbytes] = inputs[-1].reshape(-1).view(np.uint8)
        run()
        for index, expected in enumerate(session.run(*inputs)):
            given = arena[output_at(index) :][: expected.nbytes].view(expected.dtype).reshape(expected.shape)
            tolerance = 1e-4 if expected.dtype == np.float32 else 0
            np.testing.assert_allclose(given, expected, tolerance, tolerance, err_msg=session.outputs[index].name)
    assert (arena[-GUARD:] == 0xA5).all()


def case_name(value):
    return getattr(value, "__name__", value)


@pytest.mark.parametrize(("make", "dtype"), micro_models.COMPILED, ids=case_name)
def test_a_bundle_gives_the_hosts_answers(make, dtype):
    check_bundle(make(dtype, 0))


def test_a_loop_with_a_known_count_is_unrolled():
    model = parser.parse_model("""
        <ir_version: 8, opset_import: ["" : 17]>
        main (float[2, 3] x) => (float[2, 3] y) <int64 count = {3}, bool go = {1}> {
          y = Loop (count, go, x) <body = step (int64 i, bool more, float[2, 3] a) => (bool again, float[2, 3] b) {
            again = Identity (more)
            t = Tanh (a)
            b = Add (t, x)
          }>
        }""")
    check_bundle(model.SerializeToString())


def check_bundle(content):
    compile_model(content)
    subprocess.run([*CC, "-shared", "-fPIC", *Path("out").glob("*.c"), "-lm", "-o", "net.so"], check=True)
    bundle = ctypes.CDLL(str(Path("net.so").absolute()))
    macros = {
        name: int(value) for name, value in re.findall(r"#define NET_(\w+) (\d+)\n", Path("out/net.h").read_text())
    }
    arena = guarded(macros["ARENA_BYTES"])
    assert bundle.net_self_test(address(arena), None, None) == 0
    check_against_host(
        "net.model",
        arena,
        lambda index: macros[f"INPUT{index}_OFFSET"],
        lambda: bundle.net_run(address(arena)),
        lambda index: macros[f"OUTPUT{index}_OFFSET"],
        lambda: bundle.net_reset(address(arena)),
    )


def doubler(input_name="x", output_name="y"):
    net = Net("float32")
    net.add("MUL", [net.input(3, name=input_name), net.tensor([3], values=[2, 2, 2])], [3], name=output_name)
    return net.bytes()


def test_a_glow_application_links_two_bundles_through_cmake():
    compile_model(doubler("in/put:0", "OUTPUT0_BYTES"), "--name", "twice")
    compile_model(micro_models.residual_blocks("int8", 0), "--name", "other")
    Path("CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.13)\nproject(app C)\nadd_subdirectory(out)\nadd_executable(app main.c)\n"
        "target_link_libraries(app twice_bundle other_bundle)\n"
    )
    Path("main.c").write_text("""
        #include <stdio.h>
        #include "other.h"
        #include "twice.h"
        GLOW_MEM_ALIGN(TWICE_MEM_ALIGN) uint8_t constants[TWICE_CONSTANT_MEM_SIZE] = {
        #include "twice.weights.txt"
        };
        GLOW_MEM_ALIGN(TWICE_MEM_ALIGN) uint8_t mutables[TWICE_MUTABLE_MEM_SIZE];
        GLOW_MEM_ALIGN(TWICE_MEM_ALIGN) uint8_t activations[TWICE_ACTIVATIONS_MEM_SIZE];
        OTHER_DEFINE_ARENA(arena);
        static uint32_t timer(void) { static uint32_t now; return now += 7; }
        static void print(const char* text) { fputs(text, stdout); }
        int main(void) {
          float* x = (float*)GLOW_GET_ADDR(mutables, TWICE_in_put_0);
          x[0] = 1, x[1] = 2, x[2] = -4;
          ((float*)constants)[2] = 3;
          if (twice(constants, mutables, activations) != GLOW_SUCCESS) return 1;
          const float* y = (const float*)GLOW_GET_ADDR(mutables, TWICE_OUTPUT0_BYTES__1);
          printf("%g %g %g from %g\\n", y[0], y[1], y[2], x[2]);
          return other_self_test(arena, timer, print);
        }""")
    subprocess.run(["cmake", "-GNinja", "-Bbuild", "--log-level=ERROR"], check=True)
    subprocess.run(["cmake", "--build", "build"], check=True)
    printed = subprocess.check_output(["build/app"], text=True)
    assert printed.startswith("2 4 -12 from -4\n") and printed.endswith("other: self-test passed\n")
    assert "         7  1 Conv+Add: t" in printed
    assert Path("out/twice.weights.bin").read_bytes() == np.float32([2, 2, 2]).tobytes()


def test_the_self_test_notices_a_wrong_weight_and_names_stay_text():
    compile_model(doubler('a"\n#error */ \\', "??/\n%s \xe9"), file="7 up.tflite")
    weights = Path("out/model_7_up_weights.c")
    weights.write_text(weights.read_text().replace("2.0F", "2.01F", 1))
    Path("main.c").write_text(
        '#include "out/model_7_up.h"\nMODEL_7_UP_DEFINE_ARENA(a);\n'
        "int main(void) { return model_7_up_self_test(a, 0, 0); }\n"
    )
    subprocess.run([*CC, "main.c", *Path("out").glob("*.c"), "-lm", "-o", "app"], check=True)
    assert subprocess.run(["./app"]).returncode == 1


def test_a_chain_of_layers_works_almost_in_place():
    net = Net()
    x = net.input(1, 24, 24, 16)
    for _ in range(2):
        x = net.conv(net.conv(x, 16, depthwise=True, same=True), 16, (1, 1))
    assert json.loads(compile_model(net.bytes(), "--json"))["arena_bytes"] < 1.2 * 24 * 24 * 16


def test_a_ram_limit_names_the_need_and_the_peak():
    net = Net()
    net.tensors[net.conv(net.conv(net.input(1, 16, 16, 2), 4, same=True), 64, (1, 1))][3] = "widest"
    message = compile_model(net.bytes(), "--ram", "16K", status=1)
    assert not Path("out").exists()
    needed = int(re.search(r"needs (\d+) bytes of RAM, with the peak at layer 1, Conv 'widest'", message)[1])
    assert json.loads(compile_model(net.bytes(), "--ram", str(needed), "--json"))["arena_bytes"] == needed
    assert "1 more than" in compile_model(net.bytes(), "--ram", str(needed - 1), status=1)


def test_all_unsupported_operators_are_listed_at_once():
    net = Net("float32")
    x = net.add("CUSTOM", [net.input(4)], [4], custom="Mystery")
    for _ in range(2):
        x = net.add("CUMSUM", [x, net.integers(0)], [4])
    net.add("WHERE", [x], [2, 1], dtype="int64", name="where")
    net.add("FULLY_CONNECTED", [x, net.constant(2, 4, dtype="int8", zero_point=0), -1], [1, 2])
    message = compile_model(net.bytes(), status=1)
    for part in ("Mystery", "CUMSUM (2 nodes)", "WHERE (node 'where': the size", "FULLY_CONNECTED", "dynamic-range"):
        assert part in message
    assert not Path("out").exists()
    result = subprocess.run(
        [EXECUTABLE, "inspect", "net.model", "--target", "cortex-m4", "--json"], capture_output=True
    )
    refusal = json.loads(result.stdout)["microcontroller"]["interpreted"]["refusal"]
    assert result.returncode == 1 and all(op in refusal for op in ("Mystery", "CUMSUM", "WHERE", "FULLY_CONNECTED"))


def test_only_a_batch_is_taken_as_one() -> None:
    def relu(shape: list[int | str]) -> bytes:
        return onnx_model([helper.make_node("Relu", ["x"], ["y"])], {"x": shape}, {"y": shape}).SerializeToString()

    assert "needs a fixed shape: --shape" in compile_model(relu([1, "time"]), status=1)
    assert not Path("out").exists()
    compile_model(relu([1, "time"]), "--shape", "1,5")
    compile_model(relu(["n", 5]))


def test_usage_errors_and_a_projects_own_files():
    Path("out").mkdir()
    Path("out/CMakeLists.txt").write_text("mine")
    compile_model(doubler())
    assert Path("out/CMakeLists.txt").read_text() == "mine"
    assert "choose from cortex-m4" in command("compile", "net.model", "--target", "z80", "-o", "out", status=2)
    assert "--name" in compile_model(doubler(), "--name", "int", status=2)
    assert "--ram" in compile_model(doubler(), "--ram", "lots", status=2)
    assert "--measure" in compile_model(doubler(), "1,2,3", status=2)


@pytest.fixture(scope="module")
def interpreter(tmp_path_factory):
    library = tmp_path_factory.mktemp("interpreter") / "interpreter.so"
    sources = [*ROOT.glob("micro/interpreter/*.c"), Path(__file__).with_name("micro_interpreter.c")]
    subprocess.run([*CC, "-shared", "-fPIC", f"-I{ROOT}", *sources, "-lm", "-o", library], check=True)
    loaded = ctypes.CDLL(str(library))
    loaded.start.restype = ctypes.c_char_p
    return loaded


def needs_of(content):
    Path("net.tflite").write_bytes(content)
    needs = json.loads(command("inspect", "net.tflite", "--target", "cortex-m7", "--json"))["microcontroller"]
    return needs["interpreted"]["arena_bytes"], " ".join(["", *needs["interpreted"]["operators"], ""]).encode()


@pytest.mark.parametrize(("make", "dtype"), micro_models.INTERPRETED, ids=case_name)
def test_the_interpreter_gives_the_hosts_answers_in_the_arena_that_inspect_states(interpreter, make, dtype):
    content = make(dtype, 0)
    size, operators = needs_of(content)
    arena = guarded(size)
    message = interpreter.start(content, len(content), operators, address(arena), size - 1).decode()
    assert message == f"the arena is too small: it has {size - 1} bytes, and the model needs {size}"
    assert (arena == 0xA5).all()
    assert interpreter.start(content, len(content), operators, address(arena), size) == b""
    check_against_host(
        "net.tflite", arena, interpreter.input_at, interpreter.run, interpreter.output_at, interpreter.reset
    )


def test_the_interpreter_names_what_it_refuses_and_profiles_what_it_runs(interpreter):
    net = Net()
    net.softmax(net.dense(net.input(1, 8), 4))
    content, arena = net.bytes(), guarded(1024)
    _, operators = needs_of(content)
    assert operators == b" ew_fully_connected_int8 ew_softmax_int8 "

    def start(data, names=operators, offset=0):
        return interpreter.start(data, len(data), names, address(arena[offset:]), 1000).decode()

    assert start(content, b" ew_fully_connected_int8 ew_softmax_float32 ") == (
        "node 1 (builtin operator 25 on type 9): it is not in the list of operators"
    )
    assert start(content, offset=4) == "the arena is not aligned to 8 bytes"
    assert start(b"not a model") == "this is no .tflite file"
    assert "damaged or cut short" in start(content[:200])
    net.tensors[-1][0] = np.int32([1, 5])
    assert start(net.bytes()) == "node 1 (SOFTMAX): its tensors' shapes do not fit"
    assert start(content) == ""
    interpreter.profile.restype = ctypes.c_char_p
    assert interpreter.profile() == b"<0 FULLY_CONNECTED><1 SOFTMAX>"
