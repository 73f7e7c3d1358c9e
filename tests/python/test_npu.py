"""The Npu backend, with Edgewise's own delegate and with a stand-in for a vendor's."""

import re
import subprocess
from pathlib import Path

import edgewise as package
import micro_models
import models
import numpy as np
import pytest
from commands import DIGITS, edgewise, edgewise_json
from edgewise import Error, Session, tflite
from npu_models import COMPILED_INPUT, COMPILED_OUTPUT, VENDOR, compiled, half_supported
from test_onnx_test_runner import write_case

HALF = "ops=PAD,CONV_2D,RELU6"


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("EDGEWISE_CACHE_DIR", str(tmp_path / "cache"))


def on_npu(model, delegate=VENDOR, backends=(), **options):
    return Session(model, backends=backends, npu_delegate=delegate, npu_options=options)


def command(name, model, *options, flags=()):
    Path("model").write_bytes(model)
    return edgewise_json(name, "model", "--npu-delegate", VENDOR, *(f"--npu-option={o}" for o in options), *flags)


def placement(explained):
    return [(node["op"], node["backend"]) for node in explained["nodes"]]


def reasons(explained):
    return "\n".join(f"{refusal['op']}: {refusal['reason']}" for refusal in explained["refusals"])


def assert_as_on_the_cpu(session, model, steps=1):
    random = np.random.default_rng(0)
    inputs = [
        (random.uniform(-1, 1, i.shape) if np.dtype(i.dtype).kind == "f" else random.integers(0, 100, i.shape)).astype(
            i.dtype
        )
        for i in session.inputs
    ]
    for got, wanted in zip(session.run(*inputs), Session(model).run(*inputs), strict=True):
        assert (got.shape, got.dtype) == (wanted.shape, wanted.dtype)
        allowed = 1e-4 * np.abs(wanted).max(initial=0) if wanted.dtype.kind == "f" else steps
        np.testing.assert_allclose(got.astype("f8"), wanted, rtol=0, atol=allowed)


@pytest.mark.parametrize(
    "make", [micro_models.layers, micro_models.small_operators, micro_models.rarer_operators, micro_models.streaming]
)
def test_operators_reach_the_delegate_with_their_settings(make):
    model = make("float32", 1)
    assert_as_on_the_cpu(on_npu(model, log="log"), model)
    assert "compile" in Path("log").read_text()


def test_edgewise_hosts_its_own_delegate(monkeypatch, capfd):
    monkeypatch.setenv("EDGEWISE_BACKENDS", "Npu")
    monkeypatch.setenv("EDGEWISE_NPU_DELEGATE", package.delegate_path())
    monkeypatch.setenv("EDGEWISE_NPU_OPTIONS", "logging-severity=info")
    session = Session(DIGITS, strict=True)
    monkeypatch.undo()
    assert_as_on_the_cpu(session, DIGITS)
    assert "execution time" in capfd.readouterr().err


def test_the_delegate_sees_the_files_own_nodes_unfused():
    on_npu(half_supported(), log="log").run(np.zeros((1, 6, 6, 4), "i1"))
    lines = Path("log").read_text().splitlines()
    assert [line.split()[0] for line in lines[:6]] == ["PAD", "CONV_2D", "RELU6", "MAX_POOL_2D", "CONV_2D", "ADD"]
    assert re.fullmatch(
        r"PAD v1 activation 0 \| 0 't0' type 9 \[1, 6, 6, 4\] 144 bytes, scale 0.0\d+ zero -?\d+"
        r" \| 1 't1' type 2 \[4, 2\] 32 bytes, scale 0 zero 0 constant \| 2 't2' type 9 \[1, 8, 8, 4\] 256 bytes.*",
        lines[0],
    )
    assert [line for line in lines if line.startswith("compile")] == ["compile 6"]


@pytest.mark.parametrize("short", [0, 1])
@pytest.mark.parametrize("dtype", ["int8", "float32"])
def test_a_half_supported_tflite_model(dtype, short):
    model = half_supported(dtype)
    assert_as_on_the_cpu(on_npu(model, ops="PAD,CONV_2D,RELU6", short=short), model)


def test_explain_gives_partitions_reasons_and_the_first_run():
    explained = command("explain", half_supported(), HALF, "compile-ms=100")
    assert [part["backend"] for part in explained["partitions"]] == ["Npu", "CpuAcc", "Npu", "CpuAcc"]
    assert explained["partitions"][0]["transfer_bytes"] == 144 + 288
    assert "MAX_POOL_2D: Npu: the delegate does not claim MAX_POOL_2D version 1 on int8" in reasons(explained)
    assert explained["first_run_ms"] >= 200
    assert "compiling" in explained["advice"][0]
    assert "quantize" not in str(explained["advice"])


def test_explain_suggests_quantize_for_a_float_model():
    explained = command("explain", half_supported("float32"), "integers-only=1")
    assert {backend for _, backend in placement(explained)} == {"CpuAcc"}
    assert "edgewise quantize" in str(explained["advice"])


@pytest.mark.parametrize("dtype", ["int8", "uint8", "float32"])
def test_a_half_supported_onnx_model(dtype):
    model = micro_models.onnx_network(dtype, 0)
    explained = command("explain", model, "ops=CONV_2D,DEPTHWISE_CONV_2D,ADD", "log=log")
    assert {("Conv", "Npu"), ("MaxPool", "CpuAcc")} <= set(placement(explained))
    assert re.search(
        rf"^CONV_2D .* type {1 if dtype == 'float32' else 9} \[1, \d+, \d+, 3\]", Path("log").read_text(), re.M
    )
    x = [np.random.default_rng(0).uniform(-1, 1, i.shape).astype("f4") for i in Session(model).inputs]
    for ops in ("CONV_2D,DEPTHWISE_CONV_2D,ADD", ""):
        for got, wanted in zip(on_npu(model, ops=ops).run(*x), Session(model).run(*x), strict=True):
            np.testing.assert_allclose(got, wanted, atol=1e-5 if dtype == "float32" else 0.0101)  # Two steps.


def test_each_input_shape_is_compiled():
    session = on_npu(models.affine_tflite(), log="log")
    for rows in (3, 5, 3):
        x = np.ones((rows, 2), "f4")
        np.testing.assert_array_equal(session.run(x, np.float32([10, 20]))[0], x * [12, 23])
    assert "[5, 2] 40 bytes" in Path("log").read_text()


@pytest.mark.parametrize("stage", ["prepare", "init", "kernel"])
def test_a_failure_before_the_run_means_fallback_with_the_reason(stage):
    explained = command("explain", half_supported(), f"fail={stage}", flags=["--strict"])
    assert {backend for _, backend in placement(explained)} == {"CpuAcc"}
    assert re.search(
        rf"CONV_2D: Npu: the delegate failed .* the device said no to {stage} \(100%\)$", reasons(explained), re.M
    )
    assert_as_on_the_cpu(on_npu(half_supported(), fail=stage), half_supported(), steps=0)


def test_a_failure_in_the_run_is_an_error():
    with pytest.raises(Error, match="the delegate failed to run: the device said no to invoke"):
        on_npu(half_supported(), fail="invoke").run(np.zeros((1, 6, 6, 4), "i1"))


@pytest.mark.parametrize(
    ("library", "text"),
    [("/no/such.so", "/no/such.so"), ("libm.so.6", "not a TFLite"), (VENDOR, "no device is plugged in")],
)
def test_an_absent_npu_leaves_the_cpu(library, text):
    flags = ["--npu-delegate", library, "--npu-option", "fail=create"]
    assert re.search(f"Npu cannot run here.*{text}", edgewise("explain", DIGITS, *flags).stderr)
    assert text in edgewise_json("devices", *flags)["backends"][0]["reason"]


def test_plain_npu_looks_for_the_vendors_libraries(tmp_path):
    Path("libedgetpu.so.1").symlink_to(VENDOR)
    explained = edgewise_json("explain", DIGITS, "--backends", "npu", LD_LIBRARY_PATH=str(tmp_path))
    assert [part["backend"] for part in explained["partitions"]] == ["Npu"]


def test_a_model_compiled_for_the_npu():
    assert on_npu(compiled(), ops="NONE").run(COMPILED_INPUT)[0].tolist() == COMPILED_OUTPUT
    assert on_npu(compiled(), backends="auto").run(COMPILED_INPUT)[0].tolist() == COMPILED_OUTPUT
    assert "compiled for the NPU" in command("explain", compiled())["verdict"]
    assert "error" not in command("bench", compiled(), flags=["--check", "--runs=3"])
    with pytest.raises(Error, match="unsupported operator: test-npu"):
        Session(compiled())
    with pytest.raises(Error, match=r"test-npu.*not supported; Npu: .*the model has no offsets"):
        on_npu(compiled(with_offsets=False)).run(COMPILED_INPUT)


@pytest.mark.parametrize(
    ("flags", "partitions", "text"),
    [
        (["--max-delegated-partitions=1"], 1, "max_delegated_partitions"),
        (["--min-nodes-per-partition=2"], 1, "min_nodes_per_partition"),
        (["--exact"], 0, "exact mode"),
        (["--backends=CpuAcc,Npu"], 0, ""),
    ],
)
def test_placement_options(flags, partitions, text):
    explained = command("explain", half_supported(), HALF, flags=flags)
    assert [part["backend"] for part in explained["partitions"]].count("Npu") == partitions
    assert "CpuRef" not in dict(placement(explained)).values()
    assert text in reasons(explained)


def test_auto_leaves_an_npu_that_is_slower():
    explained = command("explain", half_supported(), HALF, "run-ms=20", flags=["--backends=auto,Npu"])
    assert {backend for _, backend in placement(explained)} == {"CpuAcc"}
    assert re.search(r"CONV_2D: Npu: its partition took .* on the CPU", reasons(explained))


@pytest.mark.parametrize("model", [half_supported(), micro_models.onnx_network("int8", 0)], ids=["tflite", "onnx"])
def test_verify_checks_nodes_and_partitions(model):
    verified = command("verify", model, HALF)
    assert verified["passed"]
    assert {"Npu", "CpuAcc"} <= {check["backend"] for check in verified["checks"]}


def test_benchmark_model_and_its_profile():
    Path("model").write_bytes(half_supported())
    flags = [f"--external_delegate_path={VENDOR}", "--external_delegate_options=ops:PAD,CONV_2D,RELU6;log:a:b"]
    quick = ["--min_secs=0", "--warmup_min_secs=0", "--num_runs=2", "--enable_op_profiling=true"]
    out = edgewise("benchmark_model", "--graph=model", *flags, *quick).stdout
    assert "EXTERNAL delegate, and the model graph will be partially executed by the delegate w/ 2 delegate" in out
    assert "PAD+CONV_2D+RELU6" in out
    assert Path("a:b").exists()


def test_onnx_test_runner():
    x = np.float32([1, -2, 100])
    write_case("case", models.one_node_onnx("Neg"), ([x], [-x]))
    out = edgewise("onnx_test_runner", "-e", "vsi_npu", "-i", "log|log", "case", EDGEWISE_NPU_DELEGATE=VENDOR).stdout
    assert "Succeeded: 1" in out
    assert "compile 1" in Path("log").read_text()


def test_the_tflite_interpreter_loads_a_delegate():
    interpreter = tflite.Interpreter(model_content=compiled(), experimental_delegates=[tflite.load_delegate(VENDOR)])
    interpreter.allocate_tensors()
    interpreter.set_tensor(0, COMPILED_INPUT)
    interpreter.invoke()
    assert interpreter.get_tensor(5).tolist() == COMPILED_OUTPUT
    with pytest.raises(ValueError, match="no device is plugged in"):
        tflite.load_delegate(VENDOR, {"fail": "create"})


def test_the_gil_is_held_where_litert_holds_it():
    on_npu(compiled(), gil=1, log="log").run(COMPILED_INPUT)
    stages = {tuple(line.split()[1:]) for line in Path("log").read_text().splitlines() if line.startswith("gil")}
    assert stages == {(stage, "1") for stage in ("create", "prepare", "init", "kernel", "destroy")} | {("invoke", "0")}


def library(name, source=""):
    """It leaves the file "loaded" behind."""
    marker = '#include <stdio.h>\n__attribute__((constructor)) void mark(void) { fclose(fopen("loaded", "w")); }\n'
    subprocess.run(["cc", "-shared", "-fPIC", "-xc", "-", "-o", name], input=marker + source, text=True, check=True)
    return Path(name).resolve()


def test_neutron_is_not_loaded_unasked(tmp_path):
    library("libneutron_delegate.so")
    edgewise("devices", LD_LIBRARY_PATH=str(tmp_path))
    assert not Path("loaded").exists()


def test_neutron_is_refused_under_any_name():
    advice = "Neutron delegate needs TFLite's own interpreter; run it in LiteRT"
    Path("link.so").symlink_to(library("libneutron_delegate.so"))
    for name in ("./libneutron_delegate.so", "./link.so"):
        with pytest.raises(Error, match=advice):
            Session(DIGITS, npu_delegate=name, strict=True)
    assert not Path("loaded").exists()
    renamed = library("renamed.so", "void _Z21NeutronDelegateCreatePK22NeutronDelegateOptions(void) {}")
    with pytest.raises(ValueError, match=advice):
        tflite.load_delegate(renamed)
    with pytest.raises(Error, match=advice):
        on_npu(compiled(), name="NeutronDelegate", log="log").run(COMPILED_INPUT)
    assert "compile" not in Path("log").read_text()
