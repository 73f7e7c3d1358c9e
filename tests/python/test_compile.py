"""`edgewise compile`, with bundles built by the host's C compiler. tests/micro runs them on Cortex-M."""

import json
import re
import subprocess
from pathlib import Path

import edgewise
import micro_models
import numpy as np
import pytest
import tflm_cases
from commands import EXECUTABLE
from micro_builds import CC, address, build_bundle, case_name, check_bundle, command, compile_model
from micro_net import Net, byte
from models import onnx_model
from onnx import helper, parser
from sample_files import write_wav


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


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


@pytest.mark.parametrize("dtype", tflm_cases.DTYPES)
def test_every_operator_of_tflite_micro(dtype):
    check_bundle(tflm_cases.every_operator(dtype, 0))


def test_the_operators_of_streaming_speech_enhancement():
    model = parser.parse_model("""
        <ir_version: 8, opset_import: ["" : 17]>
        main (float[1, 2, 4, 5] x, float[2, 3, 3, 2] w, float[4, 6] cache, float[1, 6] row, float[1, 96, 1] sound)
            => (float[1, 3, 11, 12] y, float[4, 6] updated, float[1, 5, 21, 2] bins)
            <int64[1, 1] place = {2}, int64 step = {14}, int64 length = {40}> {
          y = ConvTranspose <strides = [2, 2], dilations = [2, 3]> (x, w)
          updated = ScatterND (cache, place, row)
          bins = STFT (sound, step, "", length)
        }""")
    check_bundle(model.SerializeToString())


def test_an_index_out_of_range_stops_the_run():
    net = Net("float32")
    picked = net.add("GATHER", [net.constant(4, 2), net.input(1, dtype="int32")], [1, 2], {0: 0})
    net.add("TANH", [picked], [1, 2])
    bundle, macros, arena = build_bundle(net.bytes())
    for index, layer in ((4, 0), (3, -1), (-1, 0)):
        arena[macros["INPUT0_OFFSET"] :][:4].view(np.int32)[0] = index
        bundle.net_run(address(arena))
        assert bundle.net_failed_layer(address(arena)) == layer


@pytest.mark.parametrize(("dtype", "seed"), [*(("int8", seed) for seed in range(6)), ("uint8", 0), ("float32", 0)])
def test_layers_that_run_by_rows_give_the_same_answers(dtype, seed):
    content = micro_models.wide_layers(dtype, seed)
    whole = json.loads(compile_model(content, "--json"))["arena_bytes"]
    least = check_bundle(content, "--ram", "least")["ARENA_BYTES"]
    assert least < 0.7 * whole
    between = (least + whole) // 2
    assert least <= check_bundle(content, "--ram", str(between))["ARENA_BYTES"] <= between


@pytest.mark.parametrize(("dtype", "zero_point"), [("int8", -7), ("uint8", 121)])
def test_an_input_type_drops_the_quantising_of_floats(dtype, zero_point):
    net = Net()
    pixels = net.add(
        "TRANSPOSE", [net.input(1, 3, 8, 8, dtype="float32"), net.integers([0, 2, 3, 1])], [1, 8, 8, 3], dtype="float32"
    )
    net.conv(net.add("QUANTIZE", [pixels], [1, 8, 8, 3], scale=0.5, zero_point=-7), 2)
    bundle, macros, arena = build_bundle(net.bytes(), "--input-type", dtype)
    assert (macros["INPUT0_BYTES"], macros["INPUT0_ZERO_POINT"]) == (192, zero_point) and macros[
        "ARENA_BYTES"
    ] < 4 * 192
    assert bundle.net_self_test(address(arena), None, None) == 0
    steps = np.random.default_rng(0).integers(-120, 120, (1, 3, 8, 8))
    arena[macros["INPUT0_OFFSET"] :][:192] = (steps + zero_point).astype(np.uint8).reshape(-1)
    bundle.net_run(address(arena))
    (expected,) = edgewise.Session("net.model", backends=["CpuRef"]).run(np.float32(steps / 2))
    assert arena[macros["OUTPUT0_OFFSET"] :][: expected.size].tobytes() == expected.tobytes()
    assert "does not start by quantising it" in compile_model(doubler(), "--input-type", dtype, status=1)


def test_a_front_end_feeds_the_model_a_frame_at_a_time():
    front_end = Net("int16")
    frame = front_end.add("CAST", [front_end.input(1, 6, plain=True)], [1, 6], dtype="float32")
    front_end.add(
        "SUM",
        [
            front_end.add("RESHAPE", [frame, front_end.integers([2, 3])], [2, 3], dtype="float32"),
            front_end.integers([1]),
        ],
        [2],
        {0: byte(0)},
        dtype="float32",
    )
    Path("front.tflite").write_bytes(front_end.bytes())
    net = Net("float32")
    net.add("NEG", [net.input(1, 10)], [1, 10], name="y")
    flags = ["--front-end", "front.tflite", "--frame-step", "4"]
    bundle, macros, arena = build_bundle(net.bytes(), *flags)
    samples = np.int16(np.arange(22) ** 2)
    expected = [-samples[start : start + 3].sum() for frame in range(5) for start in (4 * frame, 4 * frame + 3)]
    arena[macros["INPUT0_OFFSET"] :][:44] = samples.view(np.uint8)
    bundle.net_run(address(arena))
    assert arena[macros["OUTPUT0_OFFSET"] :][:40].view(np.float32).tolist() == expected
    write_wav("sound.wav", samples / 32768)
    command("run", "net.model", "sound.wav", *flags, "--output-dir", "results")
    assert np.load("results/y.npy").tolist() == [expected]
    net = Net("float32")
    net.add("NEG", [net.input(1, 9)], [1, 9])
    assert "takes 9 values, but the front end gives 2" in compile_model(net.bytes(), *flags, status=1)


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
    net.conv(net.conv(net.input(1, 16, 16, 2), 4, same=True), 64, (1, 1))
    message = compile_model(net.bytes(), "--ram", "16K", status=1)
    assert not Path("out").exists()
    needed = int(re.search(r"needs (\d+) bytes of RAM at the least, with the peak at layer \d, Conv", message)[1])
    assert json.loads(compile_model(net.bytes(), "--ram", str(needed), "--json"))["arena_bytes"] == needed
    assert "1 more than" in compile_model(net.bytes(), "--ram", str(needed - 1), status=1)


def test_all_unsupported_operators_are_listed_at_once():
    net = Net("float32")
    x = net.add("CUSTOM", [net.input(4)], [4], custom="Mystery")
    for _ in range(2):
        x = net.add("CUSTOM", [x], [4], custom="Enigma")
    net.add("WHERE", [x], [2, 1], dtype="int64", name="where")
    net.add("FULLY_CONNECTED", [x, net.constant(2, 4, dtype="int8", zero_point=0), -1], [1, 2])
    message = compile_model(net.bytes(), status=1)
    for part in ("Mystery", "Enigma (2 nodes", "WHERE (node 'where': the size", "FULLY_CONNECTED", "dynamic-range"):
        assert part in message
    assert not Path("out").exists()
    result = subprocess.run(
        [EXECUTABLE, "inspect", "net.model", "--target", "cortex-m4", "--json"], capture_output=True
    )
    refusal = json.loads(result.stdout)["microcontroller"]["interpreted"]["refusal"]
    assert result.returncode == 1 and all(op in refusal for op in ("Mystery", "Enigma", "WHERE", "FULLY_CONNECTED"))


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
    assert "choose from cortex-m0plus" in command("compile", "net.model", "--target", "z80", "-o", "out", status=2)
    assert "--name" in compile_model(doubler(), "--name", "int", status=2)
    assert "--ram" in compile_model(doubler(), "--ram", "lots", status=2)
    assert "--measure" in compile_model(doubler(), "1,2,3", status=2)
