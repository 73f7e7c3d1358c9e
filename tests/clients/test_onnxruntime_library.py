"""libonnxruntime.so, against the real headers and the real library in ONNXRUNTIME_PREFIX."""

import ctypes
import os
import re
import subprocess
from pathlib import Path

import onnx
import pytest
from edgewise import compat
from models import affine_onnx, classifier_onnx, sequence_onnx

PREFIX = Path(os.environ["ONNXRUNTIME_PREFIX"])
HEADERS = PREFIX / "include/onnxruntime/core/session"
ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def declared_entries():
    """Each entry's name and return type, in order."""
    text = subprocess.run(["cc", "-E", "-P", HEADERS / "onnxruntime_c_api.h"], capture_output=True, text=True).stdout
    table = re.search(r"struct OrtApi \{(.*?)\n\};", text, re.S)[1]
    return [(name, result) for result, name in re.findall(r"([^;(]*)\(\s*\*\s*(\w+)\)[^;]*;", table)]


def test_the_table_has_the_headers_order(declared_entries):
    lists = re.findall(r"\[\] = \{(.*?)\};", (ROOT / "src/drop_in/onnxruntime/entry_names.h").read_text(), re.S)
    names, without_status = (re.findall(r"\w+", text) for text in lists)
    assert names == [name for name, _ in declared_entries]
    assert without_status == [name for name, result in declared_entries if "OrtStatus" not in result]


def test_no_entry_is_null_and_a_missing_one_names_itself(declared_entries):
    library = ctypes.CDLL(compat.library("onnxruntime"))
    library.OrtGetApiBase.restype = ctypes.POINTER(ctypes.CFUNCTYPE(ctypes.POINTER(ctypes.c_void_p), ctypes.c_uint32))
    table = library.OrtGetApiBase()[0](28)
    index = {name: i for i, (name, _) in enumerate(declared_entries)}
    assert all(table[i] for i in range(len(index) + 100))
    message = ctypes.CFUNCTYPE(ctypes.c_char_p, ctypes.c_void_p)(table[index["GetErrorMessage"]])
    for slot, name in [(index["CreateOp"], "CreateOp"), (500, "entry 500 of OrtApi")]:
        assert (
            message(ctypes.CFUNCTYPE(ctypes.c_void_p)(table[slot])()).decode()
            == f"{name} is not implemented by Edgewise"
        )
    assert ctypes.CFUNCTYPE(ctypes.c_void_p)(table[index["GetTrainingApi"]])() is None


def test_a_program_linked_with_the_real_library_prints_the_same(tmp_path):
    affine = affine_onnx(producer_name="maker", domain="org.example", model_version=3, doc_string="scales")
    onnx.helper.set_model_props(affine, {"rate": "16000", "kind": "test"})
    affine.graph.output[1].type.tensor_type.ClearField("shape")
    models = [tmp_path / f"{index}.onnx" for index in range(3)]
    for model, path in zip([affine, classifier_onnx(), sequence_onnx()], models, strict=True):
        onnx.save(model, path)
    program, source = tmp_path / "program", Path(__file__).with_name("onnxruntime_program.cpp")
    flags = [f"-I{HEADERS}", f"-L{PREFIX}/lib", "-lonnxruntime", "-Wl,--allow-shlib-undefined"]
    subprocess.run(["c++", "-std=c++20", source, *flags, "-o", program], check=True)

    theirs, ours = (
        subprocess.run([program, *models], env={"LD_LIBRARY_PATH": folder}, capture_output=True, text=True, check=True)
        for folder in (PREFIX / "lib", Path(compat.library("onnxruntime")).parent)
    )
    assert ours.stdout.splitlines() == theirs.stdout.splitlines()
    assert "floats: 12 26 16 32 20 38" in ours.stdout
    assert ours.stderr == "9 EnableOrtCustomOps is not implemented by Edgewise\n"
