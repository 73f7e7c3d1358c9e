"""No writer replaces an input, a file of another kind, or source text that it did not generate."""

import os
import shutil
import stat
import subprocess
from pathlib import Path

import edgewise as engine
import numpy as np
import onnx
import pytest
from commands import BRIEFLY, DIGITS, EXECUTABLE, edgewise
from sample_files import write_model, write_png

QUICK = "--min_secs=0 --warmup_min_secs=0 --num_runs=1"
TOOL = f"benchmark_model --graph=m.onnx {QUICK}"
COMPILE = "compile m.onnx --target generic -o out"
# Each with a name that suits what it writes.
WRITERS = {
    "convert m.onnx -o {}": "new.tflite",
    "quantize m.onnx --calibration x.npy -o {}": "new.tflite",
    "explain m.onnx --dot {}": "new.dot",
    "bench m.onnx --runs 1 --trace {}": "new.json",
    "bench m.onnx --runs 1 --html {}": "new.html",
    "compare m.onnx --runs 1 --rounds 2 --html {}": "new.html",
    TOOL + " --output_filepath={}": "new.out",
    TOOL + " --output_proto_filepath={}": "new.pb",
    TOOL + " --result_file_path={}": "new.pb",
    TOOL + " --enable_op_profiling=true --profiling_output_csv_file={}": "new.csv",
    TOOL + " --enable_op_profiling=true --op_profiling_output_mode=proto --op_profiling_output_file={}": "new.pb",
}


@pytest.fixture(autouse=True)
def in_a_users_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_model("m.onnx", "m (float[1, 4] x) => (float[1, 4] y) <float[4] w = {1, 2, 3, 4}> { y = Mul(x, w) }")
    np.save("x.npy", np.float32([[1, -1, 2, 0]]))
    shutil.copy(DIGITS, "digits.tflite")


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def expect_refusal(command, cause="will not replace it"):
    before = contents()
    result = edgewise(*command.split(), status=1)
    assert cause in result.stderr and result.stderr.removesuffix("ERROR: Benchmarking failed.\n").count("\n") == 1
    assert "count=" not in result.stdout and "latency" not in result.stdout, "the work had begun"
    assert contents() == before


@pytest.mark.parametrize("writer", WRITERS)
def test_other_kinds_are_kept(writer):
    shutil.copy("m.onnx", "other.onnx")
    write_png("photo.png", np.zeros((2, 2, 3)))
    Path("notes").write_text("mine")
    Path("package.json").write_text('{"name": "mine"}')
    Path("index.html").write_text("<!DOCTYPE html>\n<html><title>Mine</title></html>")
    Path("plan.dot").write_text("digraph model {\n  a -> b;\n}\n")
    for name in ("m.onnx", "other.onnx", "x.npy", "photo.png", "notes", "package.json", "index.html", "plan.dot"):
        expect_refusal(writer.format(name))


@pytest.mark.parametrize(("writer", "name"), WRITERS.items())
def test_its_own_kind_is_replaced_through_a_link_and_keeps_its_mode(writer, name):
    Path("links").mkdir()
    (link := Path("links", name)).symlink_to(Path("..", name))
    edgewise(*writer.format(link).split())
    Path(name).chmod(0o640)
    os.utime(name, (0, 0))
    edgewise(*writer.format(link).split())
    after = Path(name).stat()
    assert link.is_symlink() and after.st_mtime > 0 and after.st_size > 0 and stat.S_IMODE(after.st_mode) == 0o640


def test_a_hard_link_sees_the_new_content_and_an_empty_file_is_free():
    os.link("digits.tflite", "twin.tflite")
    Path("empty").touch()
    for name in ("twin.tflite", "empty"):
        edgewise("convert", "m.onnx", "-o", name)
    assert Path("digits.tflite").read_bytes() == Path("empty").read_bytes() == engine.convert("m.onnx")


@pytest.mark.parametrize("name", ["digits.tflite", "./sub/../digits.tflite", "soft", "hard", "here/digits.tflite"])
def test_an_input_of_the_same_kind_is_kept_under_any_name(name):
    Path("sub").mkdir()
    Path("soft").symlink_to("digits.tflite")
    Path("here").symlink_to(".")
    os.link("digits.tflite", "hard")
    expect_refusal(f"convert digits.tflite -o {name}", "input")
    expect_refusal(f"quantize {name} --calibration x.npy -o digits.tflite", "input")
    with pytest.raises(engine.Error, match="input"):
        engine.convert("digits.tflite", name)
    assert Path("digits.tflite").read_bytes() == DIGITS.read_bytes()


def test_python_checks_before_it_works(monkeypatch):
    model = engine.Model("digits.tflite")
    Path("sub").mkdir()
    monkeypatch.chdir("sub")
    with pytest.raises(engine.Error, match="input"):
        engine.convert(model, "../digits.tflite")
    with pytest.raises(engine.Error, match=r"it is a \.npy array, not a TFLite model"):
        engine.quantize("../m.onnx", (pytest.fail("it read the data") for _ in "x"), "../x.npy")


def test_data_that_a_command_reads_is_kept():
    shutil.copy(DIGITS.with_name("seven.png"), "seven.png")
    expect_refusal("run digits.tflite seven.png --draw seven.png", "an input")
    shutil.copy("x.npy", "y.npy")
    expect_refusal("run m.onnx y.npy --output-dir .", "the input y.npy")
    np.float32([1, 2, 3, 4]).tofile("x.bin")
    layer = "--input_layer=x --input_layer_shape=1,4 --input_layer_value_files=x:x.bin"
    expect_refusal(f"{TOOL} {layer} --output_filepath=x.bin", "an input")
    Path("data").mkdir()
    os.link("digits.tflite", "data/sample.bin")
    expect_refusal("quantize m.onnx --calibration data -o digits.tflite", "the input data/sample.bin")


def test_external_data_is_an_input():
    model = onnx.load("m.onnx")
    model.graph.initializer[0].CopyFrom(onnx.numpy_helper.from_array(np.float32([1, 2, 3, 4]), "w"))
    onnx.save(model, "m.onnx", save_as_external_data=True, location="m.weights.bin", size_threshold=0)
    expect_refusal(f"{TOOL} --output_filepath=m.weights.bin", "input")
    expect_refusal("compile m.onnx --target generic -o .", "input")


def test_a_flag_that_takes_the_first_model_for_its_value():
    shutil.copy("m.onnx", "a.onnx")
    expect_refusal("compare --html a.onnx m.onnx digits.tflite", "it is an ONNX model, not a report")


def test_two_results_cannot_share_a_file():
    expect_refusal("bench m.onnx --html both --trace ./both", "two results")
    edgewise("bench", "m.onnx", *BRIEFLY, "--html", "/dev/null", "--trace", "/dev/null")


def test_a_missing_folder_is_found_before_the_work():
    expect_refusal("quantize m.onnx --calibration x.npy -o nowhere/a.tflite", "No such file or directory")


def test_no_file_of_a_set_is_written_if_one_is_refused():
    write_model("two.onnx", "two (float[1, 4] x) => (float[1, 4] a, float[1, 4] b) { a = Neg(x) b = Abs(x) }")
    Path("b.npy").write_text("mine")
    expect_refusal("run two.onnx x.npy --output-dir .")


@pytest.mark.parametrize("name", ["m.h", "m.c", "m_weights.c", "m_bundle.cmake", "m.weights.txt", "m.weights.bin"])
def test_a_bundle_keeps_what_it_did_not_generate(name):
    Path("out").mkdir()
    mine = "// Mine.\n// Made by Edgewise once.\n"
    Path("out", name).write_text(mine)
    expect_refusal(COMPILE, f"{name}: will not replace it")
    Path("out", name).unlink()
    edgewise(*COMPILE.split())
    Path("out", name).write_text(mine)
    expect_refusal(COMPILE, f"{name}: will not replace it")


def test_a_bundle_replaces_that_of_another_model_and_of_the_first_release():
    edgewise("compile", "digits.tflite", "--target", "cortex-m7", "--name", "m", "-o", "out")
    Path("out/m.h").write_text("// Made by Edgewise 0.1.0 from m.onnx, for cortex-m4.\n")
    Path("out/m_bundle.cmake").write_text("# include() this file, and link m_bundle to your firmware. It builds\n")
    edgewise(*COMPILE.split())
    assert Path("out/m.weights.bin").read_bytes() == np.float32([1, 2, 3, 4]).tobytes()
    assert "m_run" in Path("out/m.h").read_text()


def test_streams_are_written_to_as_they_are():
    command = [EXECUTABLE, "explain", "m.onnx", "--dot"]
    assert edgewise(*command[1:], "/dev/stdout").stdout.startswith("digraph model {")
    Path("log").write_text("earlier\n")
    with open("log", "a") as log:
        subprocess.run([*command, "/dev/stdout"], stdout=log, check=True)
    assert Path("log").read_text().startswith("earlier\ndigraph model {")
    os.mkfifo("pipe")
    with subprocess.Popen([*command, "pipe"], stdout=subprocess.DEVNULL):
        assert Path("pipe").read_text().startswith("digraph model {")
