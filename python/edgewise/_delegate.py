"""Delegates: Edgewise's own library, and a vendor's for the Npu backend."""

import os
import sys
from collections.abc import Mapping
from typing import Any

from . import _native


def delegate_path() -> str:
    """The path of the delegate's library, to pass to `load_delegate` of LiteRT or tflite_runtime."""
    name = "edgewise_delegate.dll" if sys.platform == "win32" else "libedgewise_delegate.so"
    return os.path.join(os.path.dirname(_native.__file__), name)


def npu_option_texts(settings: Mapping[Any, Any] | None) -> dict[str, str]:
    """Keys and values go through `str`, as in TFLite."""
    return {str(key): str(value) for key, value in (settings or {}).items()}


def set_npu(
    options: _native.Options, library: str | os.PathLike[str] | None, settings: Mapping[Any, Any] | None
) -> None:
    options.npu_delegate = os.fspath(library or "")
    options.npu_options = list(npu_option_texts(settings).items())
