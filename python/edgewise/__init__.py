"""Edgewise runs .tflite and .onnx models on the device.

`Session` is its own interface. `edgewise.tflite` stands in for `tflite_runtime.interpreter`, and `edgewise.ort` for
`onnxruntime`.
"""

from ._delegate import delegate_path
from ._evaluating import evaluate
from ._native import Error, TensorInfo, __version__, limit, set_limit
from ._session import Model, Session, Signature
from ._torch import from_torch
from ._writing import Quantized, convert, quantize

__all__ = [
    "Error",
    "Model",
    "Quantized",
    "Session",
    "Signature",
    "TensorInfo",
    "__version__",
    "convert",
    "delegate_path",
    "evaluate",
    "from_torch",
    "limit",
    "quantize",
    "set_limit",
]
