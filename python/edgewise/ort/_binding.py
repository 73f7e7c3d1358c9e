"""I/O binding, for values in ordinary memory."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ._description import type_name

if TYPE_CHECKING:
    from numpy.typing import DTypeLike, NDArray


def _require_cpu(device_type: str) -> None:
    if device_type.lower() != "cpu":
        raise RuntimeError(f"Edgewise keeps values in the CPU's memory, not on '{device_type}'")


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

    def bind_ortvalue_input(self, name: str, ortvalue: OrtValue) -> None:
        self._inputs[name] = ortvalue.numpy()

    def bind_output(
        self,
        name: str,
        device_type: str = "cpu",
        device_id: int = 0,
        element_type: DTypeLike | None = None,
        shape: Sequence[int] | None = None,
        buffer_ptr: int | None = None,
    ) -> None:
        _require_cpu(device_type)
        if buffer_ptr is not None:
            raise RuntimeError("Edgewise does not bind raw addresses: use bind_ortvalue_output")
        self._destinations[name] = None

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
