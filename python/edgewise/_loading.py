"""The ways in which a caller can name a model."""

import os
from typing import TypeAlias

from . import _native

ModelSource: TypeAlias = str | os.PathLike[str] | bytes | bytearray | memoryview
# What a pickle holds of an ONNX model with external data: its content, and that of each file by name.
Bundle: TypeAlias = tuple[bytes, dict[str, bytes]]


def load(source: ModelSource | Bundle) -> _native.Model:
    """The result depends on no file."""
    if isinstance(source, tuple):
        return _native.Model.from_bytes(*source)
    if isinstance(source, bytes | bytearray | memoryview):
        return _native.Model.from_bytes(bytes(source), {})
    return _native.Model.load(encoded_path(source))


def absolute_path(source: ModelSource | Bundle) -> str | None:
    return os.path.abspath(source) if isinstance(source, str | os.PathLike) else None


def portable_source(model: _native.Model) -> bytes | Bundle:
    """What another process loads the model from."""
    external = model.external_files
    return (model.content, external) if external else model.content


def encoded_path(path: str | os.PathLike[str]) -> bytes:
    encoded = os.fsencode(path)
    if b"\0" in encoded:
        raise ValueError("the model's path holds a null character")
    return encoded
