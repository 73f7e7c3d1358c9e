"""The ways in which a caller can name a model."""

import os
from typing import TypeAlias

from . import _native

ModelSource: TypeAlias = str | os.PathLike[str] | bytes | bytearray | memoryview


def load(source: ModelSource) -> _native.Model:
    """Maps the file at a path, or copies a file's content."""
    if isinstance(source, bytes | bytearray | memoryview):
        return _native.Model.from_bytes(bytes(source))
    path = os.fsencode(source)
    if b"\0" in path:
        raise ValueError("the model's path holds a null character")
    return _native.Model.load(path)
