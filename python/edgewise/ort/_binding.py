"""I/O binding, for values in ordinary memory."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ._description import type_name

if TYPE_CHECKING:
    from numpy.typing import DTypeLike, NDArray

_ONNX_TYPES = {
    1: "f4",
    2: "u1",
    3: "i1",
    4: "u2",
    5: "i2",
    6: "i4",
    7: "i8",
    9: "?",
    10: "f2",
    11: "f8",
    12: "u4",
    13: "u8",
}


def _require_cpu(device_type: str) -> None:
    if device_type.lower() != "cpu":
        raise RuntimeError(f"Edgewise keeps values in the CPU's memory, not on '{device_type}'")


def _array_at(address: int, element_type: DTypeLike | int, shape: Sequence[int]) -> NDArray[Any]:
    """A view of the caller's memory. The type is NumPy's, or a number of ONNX's TensorProto."""
    import ctypes  # Few programs get here, and the rest start sooner without it.

    if isinstance(element_type, int) and element_type not in _ONNX_TYPES:
        raise RuntimeError(f"Edgewise takes no tensors of element type {element_type}")
    dtype = np.dtype(_ONNX_TYPES[element_type] if isinstance(element_type, int) else element_type)
    size = math.prod(shape) * dtype.itemsize
    if size and not address:
        raise RuntimeError("buffer_ptr is null")
    return np.ndarray(shape, dtype, memoryview((ctypes.c_char * size).from_address(address)) if size else None)


class OrtValue:
    """A tensor that shares its memory with a NumPy array."""

    def __init__(self, array: NDArray[Any]) -> None:
        self._array = array

    @classmethod
    def ortvalue_from_numpy(cls, numpy_obj: NDArray[Any], device_type: str = "cpu", device_id: int = 0) -> OrtValue:
        _require_cpu(device_type)
        return cls(np.asarray(numpy_obj, order="C"))

    @classmethod
    def ortvalue_from_shape_and_type(
        cls, shape: Sequence[int], element_type: DTypeLike, device_type: str = "cpu", device_id: int = 0
    ) -> OrtValue:
        _require_cpu(device_type)
        return cls(np.zeros(shape, element_type))

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self._array, dtype) if copy else np.asarray(self._array, dtype)

    def numpy(self) -> NDArray[Any]:
        return self._array

    def shape(self) -> list[int]:
        return list(self._array.shape)

    def data_type(self) -> str:
        return type_name(self._array.dtype)

    def data_ptr(self) -> int:
        return self._array.ctypes.data

    def device_name(self) -> str:
        return "cpu"

    def is_tensor(self) -> bool:
        return True

    def has_value(self) -> bool:
        return True

    def update_inplace(self, np_arr: NDArray[Any]) -> None:
        if (np_arr.dtype, np_arr.shape) != (self._array.dtype, self._array.shape):
            raise RuntimeError(
                f"{np_arr.dtype} {list(np_arr.shape)} cannot be stored in a value of {self._array.dtype} {self.shape()}"
            )
        self._array[...] = np_arr


class IOBinding:
    """Names the inputs and outputs of `run_with_iobinding`. Inputs are read when the run starts."""

    def __init__(self, session: object) -> None:
        self._inputs: dict[str, NDArray[Any]] = {}
        self._destinations: dict[str, OrtValue | None] = {}
        self._results: list[OrtValue] = []

    def bind_cpu_input(self, name: str, arr_on_cpu: NDArray[Any]) -> None:
        self._inputs[name] = arr_on_cpu

    def bind_input(
        self,
        name: str,
        device_type: str,
        device_id: int,
        element_type: DTypeLike | int,
        shape: Sequence[int],
        buffer_ptr: int,
    ) -> None:
        _require_cpu(device_type)
        self._inputs[name] = _array_at(buffer_ptr, element_type, shape)

    def bind_ortvalue_input(self, name: str, ortvalue: OrtValue) -> None:
        self._inputs[name] = ortvalue.numpy()

    def bind_output(
        self,
        name: str,
        device_type: str = "cpu",
        device_id: int = 0,
        element_type: DTypeLike | int | None = None,
        shape: Sequence[int] | None = None,
        buffer_ptr: int | None = None,
    ) -> None:
        _require_cpu(device_type)
        if buffer_ptr is None:
            self._destinations[name] = None
        elif element_type is None or shape is None:
            raise ValueError("`element_type` and `shape` are to be provided if pre-allocated memory is provided")
        else:
            self._destinations[name] = OrtValue(_array_at(buffer_ptr, element_type, shape))

    def bind_ortvalue_output(self, name: str, ortvalue: OrtValue) -> None:
        self._destinations[name] = ortvalue

    def get_outputs(self) -> list[OrtValue]:
        return list(self._results)

    def copy_outputs_to_cpu(self) -> list[NDArray[Any]]:
        return [value.numpy().copy() for value in self._results]

    def clear_binding_inputs(self) -> None:
        self._inputs = {}

    def clear_binding_outputs(self) -> None:
        self._destinations, self._results = {}, []

    def synchronize_inputs(self) -> None:
        """Ordinary memory is always up to date."""

    def synchronize_outputs(self) -> None:
        """Ordinary memory is always up to date."""

    def _deliver(self, arrays: list[NDArray[Any]]) -> None:
        self._results = []
        for destination, array in zip(self._destinations.values(), arrays, strict=True):
            if destination:
                destination.update_inplace(array)
            self._results.append(destination or OrtValue(array))
