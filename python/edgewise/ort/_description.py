"""What a session says about its model."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._encoded import Port
from .._native import Model

_NO_VERSION = 2**63 - 1


def type_name(dtype: np.dtype[Any]) -> str:
    """ONNX's name for a tensor of this type, such as "tensor(float)"."""
    element = "string" if dtype.kind in "OSU" else {"float32": "float", "float64": "double"}.get(dtype.name, dtype.name)
    return f"tensor({element})"


def _port_type(port: Port) -> str:
    if port.kind == "maps":
        return f"seq(map({'string' if any(isinstance(key, str) for key in port.labels) else 'int64'},tensor(float)))"
    if port.kind == "strings":
        return "tensor(string)"
    return f"seq({type_name(port.info.dtype)})" if port.kind == "sequence" else type_name(port.info.dtype)


class NodeArg:
    """An input or an output. A free dimension is its symbolic name, or None."""

    def __init__(self, port: Port, fixed_dimensions: Mapping[str, int]) -> None:
        sizes = port.info.shape if port.info.shape and port.kind in ("tensor", "strings") else ()
        symbols = (sizes and port.info.dimension_names) or ("",) * len(sizes)
        self.name = port.name
        self.type = _port_type(port)
        self.shape: list[int | str | None] = [
            size if size >= 0 else fixed_dimensions.get(symbol, symbol or None)
            for size, symbol in zip(sizes, symbols, strict=True)
        ]

    def __repr__(self) -> str:
        return f"NodeArg(name={self.name!r}, type={self.type!r}, shape={self.shape})"


class ModelMetadata:
    """The facts in the file's header."""

    def __init__(self, model: Model) -> None:
        properties = model.properties
        self.producer_name = properties.get("producer_name", "")
        self.graph_name = properties.get("graph_name", "")
        self.graph_description = properties.get("graph_description", "")
        self.domain = properties.get("domain", "")
        self.description = properties.get("description", "")
        self.version = int(properties.get("model_version", _NO_VERSION))
        self.custom_metadata_map = {
            key: value.decode(errors="surrogateescape") for key, value in model.metadata.items()
        }
