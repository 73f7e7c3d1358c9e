"""Runs programs that were written for ONNX Runtime or LiteRT on Edgewise, unchanged.

    python -m edgewise.compat [--report] (SCRIPT.py | -m MODULE) [ARGUMENT...]

Nothing is replaced until that command or `enable` asks for it.
"""

import os
import sys
from pathlib import Path
from typing import Literal

from .. import _native

__all__ = ["enable", "library"]

_PACKAGES = ("onnxruntime", "tflite_runtime", "ai_edge_litert")
_MODULES = str(Path(__file__).with_name("modules"))


def enable() -> None:
    """Makes `onnxruntime`, `tflite_runtime` and `ai_edge_litert` mean Edgewise, here and in child processes.

    Raises RuntimeError if one of the real packages has been imported already, since its users would keep it.
    """
    for name in _PACKAGES:
        origin = getattr(sys.modules.get(name), "__file__", None)
        if origin and not origin.startswith(_MODULES):
            raise RuntimeError(f"{name} has been imported already: call edgewise.compat.enable() before that")
    sys.path[:] = [_MODULES, *(entry for entry in sys.path if entry != _MODULES)]
    inherited = [entry for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep) if entry not in ("", _MODULES)]
    os.environ["PYTHONPATH"] = os.pathsep.join([_MODULES, *inherited])


def library(name: Literal["tensorflowlite_c", "onnxruntime"]) -> str:
    """The path of the library that has that runtime's name and C interface."""
    if name not in ("tensorflowlite_c", "onnxruntime"):
        raise ValueError(f"there is no library {name!r}: choose 'tensorflowlite_c' or 'onnxruntime'")
    if sys.platform != "linux":
        raise NotImplementedError("the stand-in libraries are built only for Linux")
    return os.path.realpath(Path(_native.__file__).with_name("drop_in") / f"lib{name}.so")
