"""Tries an installed package, from a folder that holds the digits example and nothing else of the checkout.

Its arguments start the package's executable.
"""

import ctypes
import importlib.metadata
import shutil
import subprocess
import sys
from pathlib import Path

import edgewise
import numpy as np
from edgewise import compat, ort, tflite

package = Path(edgewise.__file__).parent
assert package.is_relative_to(Path.cwd()), package
assert (package / "py.typed").exists() and (package / "_native.pyi").exists()
assert edgewise.__version__ == ort.__version__ == importlib.metadata.version("edgewise")
assert "nanobind" in importlib.metadata.distribution("edgewise").read_text("licenses/THIRD_PARTY_NOTICES.txt")
assert Path(edgewise.delegate_path()).parent == package

one = np.full((1, 28, 28, 1), -128, np.int8)
one[0, 5:23, 13:15] = 127
(scores,) = edgewise.Session("digits_int8.tflite").run(one)
assert scores.argmax() == 1, scores
shutil.copy("digits_int8.tflite", "modèle 模型.tflite")
assert np.array_equal(edgewise.Session("modèle 模型.tflite").run(one)[0], scores)
(same,) = tflite.Interpreter("digits_int8.tflite").get_signature_runner()(image=one).values()
assert np.array_equal(same, scores)
delegated = edgewise.Session("digits_int8.tflite", npu_delegate=edgewise.delegate_path(), backends="Npu", strict=True)
assert delegated.run(one)[0].argmax() == 1

compat.enable()
assert importlib.import_module("onnxruntime").InferenceSession is ort.InferenceSession
assert importlib.metadata.version("onnxruntime") != edgewise.__version__
if sys.platform == "linux":
    assert ctypes.CDLL(compat.library("onnxruntime")).OrtGetApiBase
    # The failure is an exception that passes from one library to another.
    lite = ctypes.CDLL(compat.library("tensorflowlite_c"))
    assert lite.TfLiteModelCreateFromFile(b"digits_int8.tflite") and not lite.TfLiteModelCreateFromFile(b"seven.png")

subprocess.run([*sys.argv[1:], "run", "digits_int8.tflite", "seven.png", "--output-dir", "results"], check=True)
(result,) = Path("results").glob("*.npy")
assert np.load(result).argmax() == 7
print(f"edgewise {edgewise.__version__} works from {package}")
