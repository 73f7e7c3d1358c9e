"""What the packages in modules/ are made of. They share Edgewise's own classes, so exceptions and pickles match."""

import functools
import sys
from importlib import import_module
from types import ModuleType

from ._report import watch


def _add_submodules(package: str, submodules: dict[str, str]) -> None:
    for name, ours in submodules.items():
        sys.modules[f"{package}.{name}"] = import_module(ours)
        if "." not in name:
            setattr(sys.modules[package], name, sys.modules[ours])


def fill_onnxruntime(package: ModuleType) -> None:
    from .. import ort

    vars(package).update({name: getattr(ort, name) for name in ort.__all__ if name != "__version__"})
    _add_submodules(
        package.__name__,
        {
            "capi": "edgewise.ort.capi",
            "capi._pybind_state": "edgewise.ort.capi._pybind_state",
            "capi.onnxruntime_inference_collection": "edgewise.ort.capi.onnxruntime_inference_collection",
            "capi.onnxruntime_pybind11_state": "edgewise.ort.capi.onnxruntime_pybind11_state",
        },
    )
    watch(ort.InferenceSession, "__init__", lambda session: session._model.name, is_run=False)
    watch(ort.InferenceSession, "run", lambda session: session._model.name)


@functools.cache
def _watch_interpreters() -> None:
    from .. import tflite

    watch(tflite.Interpreter, "__init__", lambda interpreter: interpreter._model.name, is_run=False)
    watch(tflite.Interpreter, "invoke", lambda interpreter: interpreter._model.name)
    watch(tflite.SignatureRunner, "__call__", lambda runner: runner._interpreter._model.name)


def fill_litert(package: ModuleType) -> None:
    _add_submodules(package.__name__, {"interpreter": "edgewise.tflite"})
    _watch_interpreters()
