"""bench, compare, verify, explain and devices. Nothing here depends on how fast the machine is."""

import hashlib
import html.parser
import json
import os
import pty
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest
from commands import BRIEFLY, DIGITS, EXECUTABLE, edgewise, edgewise_json, with_accelerator

MARKUP = '<img src=x onerror="alert(1)">&amp;\\'
ROUNDS = [*BRIEFLY, "--rounds", "2"]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("EDGEWISE_CACHE_DIR", str(tmp_path / "cache"))


@pytest.fixture
def chain():
    model = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["" : 17]>
        chain (float[1, 8] x) => (float[1, 8] y) <float[8] w = {1, 2, 3, 4, 5, 6, 7, 8}> {
            a = Tanh(x) b = Exp(a) c = Mul(b, w) d = Exp(c) y = Softmax(d)
        }""")
    for node, name in zip(model.graph.node, ["first", "second", MARKUP, "fourth", "last"], strict=True):
        node.name = name
    onnx.save(model, "chain.onnx")
    return "chain.onnx"


def test_results_say_what_was_measured_and_where():
    core = max(os.sched_getaffinity(0))
    result = edgewise_json("bench", DIGITS, *BRIEFLY, "--cpus", core, "--check", "--exact")
    assert result["format_version"] == 1
    assert result["model_sha256"] == hashlib.sha256(DIGITS.read_bytes()).hexdigest()
    assert result["machine"]["architecture"] == os.uname().machine
    assert result["cpus"] == str(core)
    assert result["error"] == {"relative": 0, "steps": 0}
    assert min(result["latency_ms"]["median"], result["init_ms"], result["peak_memory_bytes"]) > 0
    assert "core 1000 is not one" in edgewise("bench", DIGITS, "--cpus", "1000", status=1).stderr
    edgewise("bench", DIGITS, "--cpus", "3-1", status=2)


def test_a_trace_nests_steps_in_runs(chain):
    edgewise("bench", chain, *BRIEFLY, "--trace", "t.json", "--backends", "Test", **with_accelerator(lacks=["Exp"]))
    events = json.loads(Path("t.json").read_text())["traceEvents"]
    runs = [event for event in events if event["name"] == "run"]
    steps = [event for event in events if "kernel" in event["args"]]
    assert {"load", "prepare", "first run", "Transfer", "Exp"} <= {event["name"] for event in events}
    assert [MARKUP] in [step["args"]["nodes"] for step in steps]
    assert all(any(run["ts"] <= step["ts"] + step["dur"] <= run["ts"] + run["dur"] for run in runs) for step in steps)


def test_compare_measures_every_combination(chain):
    flags = ["--backends", "cpuacc", "--backends", "CpuRef", "--threads", "1,2"]
    rows = edgewise_json("compare", DIGITS, chain, *flags, *ROUNDS)["results"]
    assert [(Path(row["model"]).suffix, row["backends"][0], row["threads"]) for row in rows] == [
        (suffix, backend, threads)
        for suffix in (".tflite", ".onnx")
        for backend in ("CpuAcc", "CpuRef")
        for threads in (1, 2)
    ]
    for row in rows:
        assert row["latency_ms"]["low"] <= row["latency_ms"]["median"] <= row["latency_ms"]["high"]
        assert row["runs"] == 6
        assert row["coverage"][0]["backend"] == row["backends"][0]
    assert rows[-1]["error"]["relative"] == 0
    assert "5/5 CpuAcc" in edgewise("compare", chain, *ROUNDS).stdout


def test_a_bad_model_fails_only_its_own_row(chain):
    result = edgewise("compare", "missing.tflite", chain, *ROUNDS, "--json", status=1)
    failed, measured = json.loads(result.stdout)["results"]
    assert "cannot open" in failed["failure"]
    assert measured["runs"] == 6
    edgewise("compare", chain, "--backends", "Nonsense", status=1)


@pytest.mark.parametrize(("command", "encoding"), [("compare", "utf-8"), ("bench", "utf-8-sig")])
def test_the_baseline_gate(chain, command, encoding):
    rigged = with_accelerator(seconds={"Tanh": 0.02})
    flags = [chain, "--backends", "Test", *BRIEFLY]
    document = edgewise_json(command, *flags, *(["--rounds", "2"] if command == "compare" else []), **rigged)
    gate = ["compare", *flags, "--baseline", "old.json", "--fail-slower", "5%"]
    for old_ms, status in ((1e6, 0), (1e-3, 1)):
        document.get("results", [document])[0]["latency_ms"]["median"] = old_ms
        Path("old.json").write_text(json.dumps(document), encoding)
        assert ("slower than in old.json" in edgewise(*gate, status=status, **rigged).stderr) == bool(status)
    assert "none of these" in edgewise(*gate, "--threads", "2", "--rounds", "2", status=1, **rigged).stderr


@pytest.mark.parametrize(
    ("content", "cause"), [("<html>", "not JSON"), ("{}", "no result"), ('{"format_version": 99}', "version 99")]
)
def test_a_bad_baseline_is_named(chain, content, cause):
    Path("old.json").write_text(content)
    assert cause in edgewise("compare", chain, "--baseline", "old.json", status=1).stderr


def test_progress_shows_only_on_a_terminal(chain):
    assert "[0/2]" not in edgewise("compare", chain, *ROUNDS).stderr
    ours, theirs = pty.openpty()
    subprocess.run([EXECUTABLE, "compare", chain, *ROUNDS], stderr=theirs, stdout=subprocess.DEVNULL, check=True)
    assert b"[0/2] chain.onnx" in os.read(ours, 4096)


@pytest.mark.parametrize("command", [["bench", *BRIEFLY], ["compare", "--threads", "1,2", *ROUNDS]])
def test_names_stay_text_in_a_page(chain, command):
    edgewise(*command, Path(chain).rename("<b>.onnx"), "--html", "page.html")
    tags, texts = set(), []
    parser = html.parser.HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.add(tag)
    parser.handle_data = texts.append
    parser.feed(Path("page.html").read_text())
    assert {"svg", "table"} <= tags
    assert not tags & {"img", "script", "link"}
    assert any(MARKUP in text for text in texts)
    assert any("<b>.onnx" in text for text in texts)


def test_verify_finds_a_planted_fault(chain):
    assert edgewise_json("verify", chain, "--backends", "Test", **with_accelerator())["passed"]
    faulty = with_accelerator(faulty="Mul", lacks=["Tanh"])
    result = edgewise_json("verify", chain, "--backends", "Test,CpuAcc", "--output-dir", "out", status=1, **faulty)
    assert result["first_divergence"]["nodes"] == [MARKUP]
    assert sum(check["diverged"] for check in result["checks"]) == 1, "the error does not spread to later nodes"
    x, w, expected, actual = (np.load(f"out/{name}.npy") for name in ("input_0", "input_1", "expected", "actual"))
    np.testing.assert_array_equal(x * w, expected)
    np.testing.assert_allclose((actual - expected).ravel(), [10] + [0] * 7, atol=1e-5)
    assert "First divergence" in edgewise("verify", chain, "--backends", "Test", status=1, **faulty).stdout


def test_verify_does_not_pass_a_backend_that_is_absent(chain):
    result = edgewise("verify", chain, "--backends", "GpuAcc", status=1, EDGEWISE_OPENCL_LIBRARY="/no/such.so")
    assert "GpuAcc cannot run here, so it cannot be checked" in result.stderr


def test_verify_checks_fused_steps_too():
    result = edgewise_json("verify", DIGITS, "--exact")
    assert result["passed"]
    assert {check["allowed"] for check in result["checks"]} == {0}


def test_explain_gives_partitions_and_reasons(chain):
    rigged = with_accelerator(lacks=["Exp"], transfer_seconds=0.002)
    result = edgewise_json("explain", chain, "--backends", "Test,CpuAcc", "--dot", "plan.dot", **rigged)
    assert [partition["backend"] for partition in result["partitions"]] == ["Test", "CpuAcc"] * 2 + ["Test"]
    assert result["partitions"][0]["transfer_bytes"] == 64
    assert result["partitions"][0]["transfer_ms"] >= 4
    refused = {"name": "second", "op": "Exp", "backend": "CpuAcc", "refusals": ["Test: it has no Exp"], "partition": 1}
    assert result["nodes"][1] == refused
    assert r"onerror=\"alert(1)\">&amp;amp;\\" in Path("plan.dot").read_text()
    text = edgewise("explain", chain, "--backends", "Test,CpuAcc", **rigged).stdout
    assert "2 x Exp: Test: it has no Exp" in text
    assert "slower than the CPU alone" in text
    strict = edgewise("explain", chain, "--backends", "Test", "--strict", status=1, **rigged).stderr
    assert "'second'" in strict
    assert "'fourth'" in strict


def test_devices_lists_every_backend():
    backends = {backend["name"]: backend for backend in edgewise_json("devices")["backends"]}
    assert "kernels" in backends["CpuAcc"]["devices"][0]
    assert backends["CpuRef"]["available"]


@pytest.fixture
def adb(tmp_path):
    """Stands in for adb, with the habits of its older versions: one stream, CRLF, and no exit status."""
    script = tmp_path / "bin/adb"
    script.parent.mkdir()
    script.write_text("""#!/bin/sh
        [ "$2" = lost ] && { echo "adb: device 'lost' not found" >&2; exit 1; }
        case $3 in
          push) echo "$4" >>"$HOME/pushed"; cp "$4" "$5" ;;
          shell) cd / && echo Welcome && sh -c "$4" 2>&1 | sed 's/$/\r/' ;;
        esac""")
    script.chmod(0o755)
    # Otherwise the board would get whatever scripts/build-boards last left in build/.
    return {"PATH": f"{script.parent}:{os.environ['PATH']}", "EDGEWISE_EXECUTABLES": "nowhere"}


def test_a_board_gets_each_file_once(adb):
    model = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["" : 17]> sum (float[2] x) => (float[2] y) { y = Add(x, w) }""")
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.float32([1, 2]), "w"))
    name = "it's $(touch made) é.onnx"
    onnx.save(model, name, save_as_external_data=True, location="weights", size_threshold=0)
    np.save("x.npy", np.float32([3, 4]))
    for _ in range(2):
        result = edgewise_json(
            "bench", name, "x.npy", *BRIEFLY, "--on", "adb:one", "--exact", "--trace", "t.json", **adb
        )
    assert (result["board"], result["model"], result["runs"], result["exact"]) == ("adb:one", name, 3, True)
    pushed = sorted(Path(line).name for line in Path("pushed").read_text().splitlines())
    assert pushed == ["edgewise", name, "weights", "x.npy"]
    assert json.loads(Path("t.json").read_text())["traceEvents"]


def test_a_lost_board_fails_its_own_row(adb):
    for command in (["bench", *BRIEFLY], ["compare", *ROUNDS]):
        result = edgewise(
            *command, DIGITS, "--on", "adb:lost", "--on", "adb:one", "--json", "--html", "p", status=1, **adb
        )
        lost, found = json.loads(result.stdout)["results"]
        assert "device 'lost' not found" in lost["failure"]
        assert found["latency_ms"]["median"] > 0
    edgewise("bench", DIGITS, "--on", "ssh:-oProxyCommand=x", status=2)


def test_a_missing_executable_says_how_to_get_it(adb, tmp_path):
    (tmp_path / "bin/uname").write_text(f"#!/bin/sh\necho {'x86_64' if os.uname().machine == 'aarch64' else 'aarch64'}")
    (tmp_path / "bin/uname").chmod(0o755)
    result = edgewise("bench", DIGITS, "--on", "adb:one", status=1, **adb)
    assert "scripts/build-boards static-" in result.stderr
