"""Holds the exceptions at the path where scripts look for ONNX Runtime's."""

from . import onnxruntime_pybind11_state

__all__ = ["onnxruntime_pybind11_state"]
