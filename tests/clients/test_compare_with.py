"""`edgewise compare --with`, in an environment that has ONNX Runtime and lacks LiteRT."""

import os
import sys

import onnx
from commands import BRIEFLY, DIGITS, edgewise, edgewise_json
from models import affine_onnx, classifier_onnx

THIS_PYTHON = {"PATH": os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"]}


def test_an_installed_runtime_gets_a_row_for_each_thread_count(tmp_path):
    onnx.save(affine_onnx(), tmp_path / "m.onnx")
    flags = ["--with", "onnxruntime,litert", "--threads", "1,2", "--rounds", 2, "--html", tmp_path / "m.html", *BRIEFLY]
    rows = edgewise_json("compare", tmp_path / "m.onnx", "--shape", "x=5,2", *flags, **THIS_PYTHON)["results"]
    assert [row.get("runtime") for row in rows] == [None, None, "onnxruntime", "onnxruntime"]
    assert [row["threads"] for row in rows] == [1, 2, 1, 2]
    assert all(row["latency_ms"]["median"] > 0 and row["error"]["relative"] < 1e-6 for row in rows)
    assert "onnxruntime" in (tmp_path / "m.html").read_text()


def test_a_missing_runtime_gets_a_warning(tmp_path):
    onnx.save(classifier_onnx(), tmp_path / "m.onnx")
    result = edgewise(
        "compare", DIGITS, tmp_path / "m.onnx", "--with=litert,onnxruntime", "--rounds=2", *BRIEFLY, **THIS_PYTHON
    )
    assert "litert is not installed" in result.stderr
    assert [line.split()[1] for line in result.stdout.splitlines()[1:]] == ["CpuAcc", "CpuAcc", "onnxruntime"]
