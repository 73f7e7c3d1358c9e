"""Strings, maps and sequences at an ONNX model's inputs and outputs, where the engine has tensors in their place."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from . import _native

if TYPE_CHECKING:
    from numpy.typing import NDArray


class Port(NamedTuple):
    """An input or output as the file declares it."""

    name: str
    kind: str  # "tensor", or one of the kinds in include/edgewise/encoded_value.h.
    tensors: tuple[str, ...]
    labels: list[Any]
    info: _native.TensorInfo  # Of its first tensor.

    def encode(self, value: Any) -> Iterable[Any]:
        if self.kind != "sequence":
            return [value]
        if isinstance(value, np.ndarray) or not isinstance(value, Iterable):
            raise TypeError(f"input '{self.name}' takes a list of arrays, not {type(value).__name__}")
        items = [np.asarray(item, None if hasattr(item, "__array__") else self.info.dtype) for item in value]
        if wrong := [item.dtype for item in items if item.dtype != self.info.dtype]:
            raise TypeError(f"input '{self.name}' takes arrays of {self.info.dtype}, not {wrong[0]}")
        values = np.concatenate([np.empty(0, self.info.dtype), *(item.ravel() for item in items)])
        return values, np.array([number for item in items for number in (item.ndim, *item.shape)], np.int64)

    def decode(self, arrays: Sequence[NDArray[Any]]) -> Any:
        if self.kind == "strings":
            return np.array(self.labels, object)[arrays[0].ravel()].reshape(arrays[0].shape)
        if self.kind == "maps":
            return [dict(zip(self.labels, row, strict=True)) for row in arrays[0].tolist()]
        return _unpack(*arrays) if self.kind == "sequence" else arrays[0]


def _unpack(values: NDArray[Any], shapes: NDArray[Any]) -> list[NDArray[Any]]:
    items, start = [], 0
    numbers = iter(shapes.tolist())
    for rank in numbers:
        shape = [next(numbers) for _ in range(rank)]
        end = start + int(np.prod(shape))
        items.append(values[start:end].reshape(shape))
        start = end
    return items


def ports_of(model: _native.Model, tensors: Sequence[_native.TensorInfo]) -> list[Port]:
    encoded = {names[0]: (name, kind, names, labels) for name, kind, names, labels in model.encoded_values}
    present = {info.name for info in tensors}
    ports: list[Port] = []
    for info in tensors:
        if ports and info.name in ports[-1].tensors[1:]:
            continue
        # A session that was cut at one of a sequence's tensors has just that tensor.
        found = encoded.get(info.name)
        is_whole = found is not None and present.issuperset(found[2])
        ports.append(Port(*found, info) if found and is_whole else Port(info.name, "tensor", (info.name,), [], info))
    return ports


class EncodedRuns:
    """Runs a session on the values that its file declares."""

    def __init__(self, session: _native.Session, inputs: Sequence[Port], outputs: Sequence[Port]) -> None:
        self._session = session
        self._inputs = {port.name: port for port in inputs}
        self._outputs = {port.name: port for port in outputs}
        self._all_outputs = outputs

    def run(self, feed: Mapping[str, Any], names: Sequence[str] | None, run_options: object, /) -> list[Any]:
        tensors: dict[str, Any] = {}
        for name, value in feed.items():
            port = self._inputs.get(name)
            tensors.update(zip(port.tensors, port.encode(value), strict=True) if port else [(name, value)])
        if names and (isinstance(names, str) or any(name not in self._outputs for name in names)):
            return self._session.run(tensors, names, run_options)  # Which says what is wrong.
        ports = [self._outputs[name] for name in names] if names else self._all_outputs
        wanted = [tensor for port in ports for tensor in port.tensors]
        arrays = iter(self._session.run(tensors, wanted, run_options))
        return [port.decode([next(arrays) for _ in port.tensors]) for port in ports]


def runner_of(model: _native.Model, session: _native.Session) -> _native.Session | EncodedRuns:
    """The session itself, unless the model has encoded values."""
    if not model.encoded_values:
        return session
    return EncodedRuns(session, ports_of(model, session.inputs), ports_of(model, session.outputs))
