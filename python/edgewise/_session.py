"""Edgewise's own interface."""

from __future__ import annotations

import functools
import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from . import _native
from ._delegate import npu_option_texts
from ._encoded import ports_of, runner_of
from ._loading import Bundle, ModelSource, absolute_path, load, portable_source
from ._native import TensorInfo

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray


class Signature(NamedTuple):
    """A named entry point. Its inputs and outputs carry the signature's own names."""

    inputs: list[TensorInfo]
    outputs: list[TensorInfo]


class Model:
    """A checked .tflite or .onnx file, from its path or its content. Its sessions share the packed weights."""

    __module__ = "edgewise"  # Pickles name the class by its public path.

    def __init__(self, source: ModelSource | Bundle) -> None:
        self._native = load(source)
        self._path = absolute_path(source)

    def __reduce__(self) -> tuple[type[Model], tuple[bytes | Bundle]]:
        return Model, (portable_source(self._native),)

    @property
    def inputs(self) -> list[TensorInfo]:
        return [self._native.tensor(0, index) for index in self._native.inputs]

    @property
    def outputs(self) -> list[TensorInfo]:
        return [self._native.tensor(0, index) for index in self._native.outputs]

    @property
    def signatures(self) -> dict[str, Signature]:
        def describe(graph: int, ports: dict[str, int]) -> list[TensorInfo]:
            return [self._native.tensor(graph, index, name) for name, index in ports.items()]

        return {
            name: Signature(describe(graph, inputs), describe(graph, outputs))
            for name, (graph, inputs, outputs) in self._native.signatures.items()
        }

    @property
    def metadata(self) -> dict[str, bytes]:
        """The file's metadata entries, which may be binary."""
        return self._native.metadata


class Session:
    """Runs a model. Threads may share a session, and then take turns.

    A pickle holds the model and these arguments, so a copy starts with fresh state.

    Args:
        model: A `Model`, a path, or a file's content.
        backends: In priority order, with CpuRef implied last; or "auto". Default: EDGEWISE_BACKENDS, else CpuAcc.
        threads: Counts the calling thread. 0 takes the big physical cores that the process may use.
        exact: Integer nodes give CpuRef's bits on every backend. Default: EDGEWISE_EXACT.
        strict: Fail rather than fall back to a backend that is not listed. Default: EDGEWISE_STRICT.
        fp16: Let float layers compute in float16 where the hardware can.
        timeout_seconds: A run that takes longer, planning included, ends as if cancelled. 0 sets no limit.
        max_delegated_partitions: An accelerator keeps only this many partitions, the largest. 0 sets no limit.
        min_nodes_per_partition: An accelerator leaves smaller partitions to the next backend.
        opencl_device: GpuAcc's, by number or a part of its name. Default: EDGEWISE_OPENCL_DEVICE, else the first GPU.
        wait_for_accelerators: With "auto", wait for kernels to be built. Otherwise the CPU answers meanwhile.
        npu_delegate: A vendor's TFLite delegate for Npu. Default: EDGEWISE_NPU_DELEGATE, else the usual places.
        npu_options: Its keys and values.
        signature: The signature to run. Default: the main graph.
        outputs: Tensors to compute in place of the graph's own outputs.
        carry: Outputs, each with the input that it becomes in the next run, as in {"present.*": "past_key_values.*"}.
            The session keeps them inside, and they are not among its inputs and outputs.
    """

    __module__ = "edgewise"

    def __init__(
        self,
        model: Model | ModelSource,
        *,
        backends: str | Sequence[str] = (),
        threads: int = 1,
        exact: bool | None = None,
        strict: bool | None = None,
        fp16: bool = False,
        timeout_seconds: float = 0,
        max_delegated_partitions: int = 0,
        min_nodes_per_partition: int = 0,
        opencl_device: str | int = "",
        wait_for_accelerators: bool = False,
        npu_delegate: str | os.PathLike[str] | None = None,
        npu_options: Mapping[str, object] | None = None,
        signature: str | None = None,
        outputs: str | Sequence[str] = (),
        carry: Mapping[str, str] | None = None,
    ) -> None:
        arguments = {name: value for name, value in locals().items() if name not in ("self", "model")}
        # As plain values that the caller cannot change, since a pickle holds them.
        arguments |= {
            "backends": [backends] if isinstance(backends, str) else list(backends),
            "opencl_device": str(opencl_device),
            "npu_delegate": os.fspath(npu_delegate or ""),
            "npu_options": npu_option_texts(npu_options),
            "signature": signature or "",
            "outputs": [outputs] if isinstance(outputs, str) else list(outputs),
            "carry": dict(carry or {}),
        }
        options = _native.Options()
        for name, value in arguments.items():
            setattr(options, name, list(value.items()) if isinstance(value, dict) else value)
        model = model if isinstance(model, Model) else Model(model)
        self._adopt(model, arguments, _native.Session(model._native, options, concurrent=False))

    def __reduce__(self) -> tuple[functools.partial[Session], tuple[Model]]:
        return functools.partial(Session, **self._arguments), (self._model,)

    def _adopt(self, model: Model, arguments: dict[str, Any], native: _native.Session) -> None:
        self._model = model
        self._arguments = arguments
        self._native = native
        self._runner = runner_of(model._native, native)
        self._input_names = [port.name for port in ports_of(model._native, native.inputs)]

    @property
    def model(self) -> Model:
        return self._model

    @property
    def inputs(self) -> list[TensorInfo]:
        return self._native.inputs

    @property
    def outputs(self) -> list[TensorInfo]:
        return self._native.outputs

    @property
    def backends(self) -> list[str]:
        """The backends in force, in priority order."""
        return self._native.backends

    def run(self, *inputs: ArrayLike | Mapping[str, ArrayLike]) -> list[NDArray[Any]]:
        """Takes a value per input, or one mapping from their names. Returns a new array per output.

        An array must have its input's type. Python's own lists and numbers are converted to it.
        A sequence is a list of arrays, class labels are an array of `str`, and ZipMap's result is a list of dicts.
        """
        if len(inputs) == 1 and isinstance(inputs[0], Mapping):
            return self._runner.run(dict(inputs[0]), None, None)
        if len(inputs) != len(self._input_names):
            raise TypeError(f"the model's inputs are {self._input_names}, but run() was given {len(inputs)}")
        return self._runner.run(dict(zip(self._input_names, inputs, strict=True)), None, None)

    def cancel(self) -> None:
        """Makes the run in progress on another thread, if there is one, raise an `Error` of the kind "cancelled"."""
        self._native.cancel()

    def reset_state(self) -> None:
        """Returns variables, recurrent state and carried tensors to their initial values."""
        self._native.reset_state()

    def for_signature(self, name: str) -> Session:
        """A session for another signature that shares this one's state and threads."""
        session = Session.__new__(Session)
        arguments = self._arguments | {"signature": name, "outputs": [], "carry": {}}
        session._adopt(self._model, arguments, self._native.for_signature(name))
        return session
