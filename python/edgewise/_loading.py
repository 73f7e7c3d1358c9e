"""The ways in which a caller can name a model."""

import os
from typing import TypeAlias

from . import _native

ModelSource: TypeAlias = str | os.PathLike[str] | bytes | bytearray | memoryview


def load(source: ModelSource) -> _native.Model:
    """Maps the file at a path, or copies a file's content."""
    if isinstance(source, bytes | bytearray | memoryview):
        return _native.Model.from_bytes(bytes(source))
    return _native.Model.load(encoded_path(source))


def absolute_path(source: ModelSource) -> str | None:
    return os.path.abspath(source) if isinstance(source, str | os.PathLike) else None


def portable_source(model: _native.Model, path: str | None) -> ModelSource:
    """What another process loads the model from: its content, unless its weights are in files beside it."""
    return path if path is not None and "external_data" in model.properties else model.content


def encoded_path(path: str | os.PathLike[str]) -> bytes:
    encoded = os.fsencode(path)
    if b"\0" in encoded:
        raise ValueError("the model's path holds a null character")
    return encoded
