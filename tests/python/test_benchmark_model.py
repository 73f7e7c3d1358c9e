"""`edgewise benchmark_model`, read with patterns like those in the scripts that read the original."""

import os
import re
import subprocess
from pathlib import Path

import models
import numpy as np
import onnx
import pytest
from commands import DIGITS, EXECUTABLE, edgewise
from google.protobuf import empty_pb2, unknown_fields

QUICK = ["--min_secs=0", "--warmup_min_secs=0", "--num_runs=5"]
REAL = r"[\d.e+]+"
TIMINGS = re.compile(
    rf"^INFO: Inference timings in us: Init: (\d+), First inference: (\d+), "
    rf"Warmup \(avg\): ({REAL}), Inference \(avg\): ({REAL})$",
    re.MULTILINE,
)
STATS = re.compile(
    rf"INFO: count=(\d+) first=\d+ curr=\d+ min=\d+ max=\d+ avg=({REAL}) std=\d+ p5=\d+ median=\d+ p95=\d+\n"
)


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*flags, graph=DIGITS, **options):
    return edgewise("benchmark_model", f"--graph={graph}", *flags, *QUICK, **options)


@pytest.fixture
def add():
    text = '<ir_version: 8, opset_import: ["" : 17]> add (float[N] a, float[N] b) => (float[N] y) { y = Add(a, b) }'
    onnx.save(onnx.parser.parse_model(text), "add.onnx")
    return "add.onnx"


def fields(data):
    return {
        field.field_number: field.data for field in unknown_fields.UnknownFieldSet(empty_pb2.Empty.FromString(data))
    }


def test_the_lines_that_scripts_match():
    Path("benchmark_model").symlink_to(EXECUTABLE)
    flags = [f"--graph={DIGITS}", *QUICK, "--num_threads=2", "--report_peak_memory_footprint=true"]
    out = edgewise(*flags, executable="./benchmark_model").stdout
    assert out.startswith("INFO: STARTING!\nINFO: Log parameter values verbosely: [0]\n")
    assert re.search(r"Graph: \[(.*)\]", out)[1] == str(DIGITS)
    assert "INFO: Num threads: [2]\n" in out
    assert re.search(rf"INFO: Initialized session in {REAL}ms\.\n", out)
    assert re.search(rf"Memory footprint delta from the start of the tool \(MB\): init={REAL} overall={REAL}\n", out)
    assert float(re.search(rf"Overall peak memory footprint \(MB\) via periodic monitoring: ({REAL})", out)[1]) > 1
    assert STATS.findall(out)[-1] == ("5", TIMINGS.search(out)[4])


def test_an_old_command_line(add):
    old = ["--input_layer=Placeholder,b", "--input_layer_shape=7:7", "--num_threads=4", "--warmup_runs=1"]
    out = run(*old, "--run_delay=0.001", "--use_nnapi=false", "--output_filepath=y.bin", graph=add).stdout
    assert "WARN: Tensor # 0 is named a but flags call it Placeholder\n" in out
    assert np.fromfile("y.bin", "f4").size == 7


def test_ranges_and_value_files(add):
    np.float32([100, 200]).tofile("a:1.bin")
    inputs = ["--input_layer=a,b", "--input_layer_shape=2:2", "--input_layer_value_range=a,0,1:b,5,6"]
    run(
        *inputs,
        "--input_layer_value_files=a:a::1.bin",
        "--output_filepath=y.bin",
        "--output_proto_filepath=y.pb",
        graph=add,
    )
    np.testing.assert_allclose(np.fromfile("y.bin", "f4"), [105.5, 205.5], atol=0.5)
    assert fields(fields(fields(Path("y.pb").read_bytes())[1])[1])[1] == b"y"


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--use_gpu=True"], "ERROR: Failed to parse flag 'use_gpu' against argv '--use_gpu=True'"),
        (["--input_layer=a"], "--input_layer_shape has 0"),
        (["--input_layer=a", "--input_layer_shape=1"], "the model has 2 input(s)"),
        (["--input_layer=a,b", "--input_layer_shape=1,1:1"], "has 1 dimensions"),
        (["--input_layer=a,b", "--input_layer_shape=-1:1"], "every size"),
        (["--input_layer=a,b", "--input_layer_shape=1:1", "--input_layer_value_files=a:add.onnx"], "which takes 4"),
        (["--input_layer_value_range=a,1,2"], "not in --input_layer"),
        (["--require_full_delegation=true"], "ERROR: Disallowed CPU fallback detected."),
        (["--op_profiling_output_mode=xml"], "stdout, csv or proto"),
    ],
)
def test_refusals(add, flags, cause):
    err = run(*flags, graph=add, status=1).stderr
    assert cause in err
    assert err.endswith("ERROR: Benchmarking failed.\n")


def test_layers_in_another_order_go_to_the_inputs_that_they_name():
    text = '<ir_version: 8, opset_import: ["" : 17]> sub (float[N] a, float[N] b) => (float[N] y) { y = Sub(a, b) }'
    onnx.save(onnx.parser.parse_model(text), "sub.onnx")
    np.float32([5]).tofile("a.bin")
    np.float32([2]).tofile("b.bin")
    layers = ["--input_layer=b,a", "--input_layer_shape=1:1", "--input_layer_value_files=a:a.bin,b:b.bin"]
    run(*layers, "--output_filepath=y.bin", graph="sub.onnx")
    assert np.fromfile("y.bin", "f4") == [3]


def test_parsing_follows_the_original():
    out = run("--num_runs=7x", "--use_gpu", "--what=1").stdout
    assert STATS.findall(out)[-1][0] == "7"
    assert "WARN: Unconsumed cmdline flags: --use_gpu --what=1 --num_runs=5\n" in out
    assert "WARN: --use_gpu was ignored" in out
    assert "\t--num_runs=50\tint32\toptional\t" in edgewise("benchmark_model", "--help", status=1).stderr


def test_absent_hardware_says_what_ran():
    out = run("--use_nnapi=true", "--use_gpu=true", "--use_xnnpack=1", EDGEWISE_OPENCL_LIBRARY="/no/such.so").stdout
    for name in ("NNAPI", "GPU"):
        assert re.search(rf"WARN: The {name} delegate is not available: .* CpuAcc runs instead", out)
    assert "Explicitly applied XNNPACK delegate, and the model graph will be completely executed" in out


def test_run_control():
    assert "INFO: count=0\n" in run("--dry_run=true").stdout
    assert int(STATS.findall(run("--num_runs=1000000000", "--max_secs=0.05").stdout)[-1][0]) < 1e9
    assert run("--min_secs=0.1", "--num_runs=1", "--run_frequency=10").stdout.count("INFO: count=1 curr=") == 2


def test_signatures():
    Path("two.tflite").write_bytes(models.two_signatures_tflite())
    names = re.findall(r"-> Signature Key: (.*)", run("--list_signatures=true", graph="two.tflite", status=1).stdout)
    assert len(names) == 2
    assert names[1] in run(graph="two.tflite", status=1).stderr
    assert TIMINGS.search(run(f"--signature_to_run_for={names[1]}", graph="two.tflite").stdout)


def test_profile_tables():
    out = run("--enable_op_profiling=true").stdout.split("INFO: Operator-wise Profiling Info for Regular")[1]
    _, order, top, summary = re.split(r"={30} (?:Run Order|Top by Computation Time|Summary by node type) ={30}\n", out)
    row = r"\t *(\S+)\t *[\d.]+\t *[\d.]+\t *([\d.]+)%\t *([\d.]+)%\t *[\d.]+\t *1\t\[.*\]:\d+\n"
    rows = re.findall(row, order)
    assert len(rows) == int(re.search(r"Number of nodes executed: (\d+)", top)[1])
    assert rows[0][0] == "CONV_2D"
    assert rows[-1][2] == "100.000"
    assert re.findall(row, top)[0][1] == max((r[1] for r in rows), key=float)
    assert re.search(r"\t *CONV_2D\t *\d+\t *[\d.]+\t *[\d.]+%\t *[\d.]+%\t *[\d.]+\t *\d+\n", summary)
    assert re.search(r"Timings \(microseconds\): count=5 .*\nMemory \(bytes\): count=0\n\d+ nodes observed", summary)


def test_names_stay_in_their_csv_cell():
    model = models.one_node_onnx("Neg")
    model.graph.node[0].output[0] = model.graph.output[0].name = 'a,=1+1,"\n=2'
    onnx.save(model, "m.onnx")
    run("--enable_op_profiling=true", "--profiling_output_csv_file=p.csv", graph="m.onnx")
    lines = Path("p.csv").read_text().splitlines()
    assert "node type, first, avg_ms, %, cdf%, mem KB, times called, name" in lines
    assert [len(line.split(",")) for line in lines if line.startswith("Neg, ")] == [8, 8, 7]


def test_protobuf_results():
    profile = ["--enable_op_profiling=true", "--op_profiling_output_mode=proto", "--op_profiling_output_file=p.pb"]
    run("--benchmark_name=digits", "--result_file_path=r.pb", *profile)
    result = fields(Path("r.pb").read_bytes())
    assert result[1] == b"digits"
    assert list(fields(result[2])) == list(range(1, 11))
    assert fields(result[4])[2] == 5
    last_op = fields(fields(fields(fields(Path("p.pb").read_bytes())[3])[1])[3])
    assert last_op[1] == b"SOFTMAX"


def test_it_honours_taskset():
    core = str(max(os.sched_getaffinity(0)))
    flags = [f"--graph={DIGITS}", "--num_threads=2", "--warmup_min_secs=0", "--min_secs=100"]
    with subprocess.Popen(
        ["taskset", "-c", core, EXECUTABLE, "benchmark_model", *flags], stdout=subprocess.PIPE
    ) as tool:
        next(line for line in tool.stdout if b"count=" in line)
        allowed = [os.sched_getaffinity(int(task)) for task in os.listdir(f"/proc/{tool.pid}/task")]
        tool.kill()
    assert all(cores == {int(core)} for cores in allowed)
