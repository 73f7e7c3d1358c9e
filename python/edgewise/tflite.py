"""Stands in for `tflite_runtime.interpreter`, `ai_edge_litert.interpreter` and `tf.lite`'s interpreter."""

from __future__ import annotations

import enum
import os
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _native
from ._delegate import set_npu
from ._loading import ModelSource, load

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

__all__ = ["Delegate", "Interpreter", "InterpreterWithCustomOps", "OpResolverType", "SignatureRunner", "load_delegate"]

_Details = dict[str, Any]


class OpResolverType(enum.Enum):
    """BUILTIN_REF selects CpuRef. The others leave the choice to EDGEWISE_BACKENDS."""

    AUTO = 0
    BUILTIN = 1
    BUILTIN_REF = 2
    BUILTIN_WITHOUT_DEFAULT_DELEGATES = 3


class Delegate:
    """A vendor's delegate library and its options, for the Npu backend."""

    def __init__(self, library: str | os.PathLike[str], options: Mapping[Any, Any] | None = None) -> None:
        self._library, self._options = library, dict(options or {})


def load_delegate(library: str | os.PathLike[str], options: Mapping[Any, Any] | None = None) -> Delegate:
    """Fails as TFLite does, so that a script's own fallback works: OSError without the library, else ValueError."""
    import ctypes  # Few programs get here, and the rest start sooner without it.

    ctypes.CDLL(os.fspath(library))
    native = _native.Options()
    set_npu(native, library, options)
    if absence := _native.npu_absence(native):
        raise ValueError(f"Failed to load delegate from {os.fspath(library)}\n{absence}")
    return Delegate(library, options)


def _use_delegates(options: _native.Options, delegates: Sequence[object]) -> None:
    delegate, *others = delegates
    if others or not isinstance(delegate, Delegate):
        raise ValueError("`experimental_delegates` takes one delegate, from edgewise.tflite.load_delegate")
    set_npu(options, delegate._library, delegate._options)
    options.backends = ["Npu", *(options.backends or [os.getenv("EDGEWISE_BACKENDS") or "CpuAcc"])]


def _load(path: ModelSource | None, content: ModelSource | None) -> _native.Model:
    if path and content:
        raise ValueError("Can't both provide `model_path` and `model_content`")
    if content and not isinstance(content, bytes | bytearray | memoryview):
        raise TypeError(f"`model_content` must be bytes, not {type(content).__name__}")
    source = os.fsdecode(path) if isinstance(path, bytes) and path else path or content
    if not source:
        raise ValueError("`model_path` or `model_content` must be specified.")
    try:
        model = load(source)
    except _native.Error as error:
        opening = f"Could not open '{source!s}'. " if error.kind == "file" else ""
        raise ValueError(f"{opening}{error}") from None
    if model.format != "TFLite":
        raise ValueError(f"The model is {model.format}, not TFLite: edgewise.Session runs both")
    return model


class Interpreter(_native.Interpreter):
    """Runs a .tflite model. A tensor's index is its index in the file.

    `allocate_tensors`, `set_tensor`, `invoke`, `get_tensor` and `reset_all_variables` come from the native base class.
    The options that only tune TFLite's own delegates are accepted, and change nothing.
    """

    def __init__(
        self,
        model_path: str | os.PathLike[str] | None = None,
        model_content: bytes | None = None,
        experimental_delegates: Sequence[object] | None = None,
        num_threads: int | None = None,
        experimental_op_resolver_type: OpResolverType = OpResolverType.AUTO,
        experimental_preserve_all_tensors: bool = False,
        experimental_disable_delegate_clustering: bool = False,
        experimental_default_delegate_latest_features: bool = False,
        experimental_compress_quantization_zero_points: bool = False,
        experimental_disable_delegate_node_fusion: bool = False,
        experimental_force_delegate_node_profiling: bool = False,
    ) -> None:
        # By name, so that TensorFlow's own enumeration serves too.
        resolver = getattr(experimental_op_resolver_type, "name", None)
        if resolver not in OpResolverType.__members__:
            raise ValueError(f"Unrecognized passed in op resolver type: {experimental_op_resolver_type}")
        if not isinstance(num_threads, int | None):
            raise ValueError("type of num_threads should be int")
        if num_threads is not None and num_threads < 1:
            raise ValueError("num_threads should >= 1")

        options = _native.Options()
        options.threads = int(num_threads or 1)
        options.backends = ["CpuRef"] if resolver == OpResolverType.BUILTIN_REF.name else []
        if experimental_delegates:
            _use_delegates(options, experimental_delegates)
        self._model = _load(model_path, model_content)
        super().__init__(self._model, options, bool(experimental_preserve_all_tensors))

    def num_subgraphs(self) -> int:
        return len(self._model.tensor_counts)

    def get_input_details(self) -> list[_Details]:
        return [self._get_tensor_details(index, 0) for index in self._model.inputs]

    def get_output_details(self) -> list[_Details]:
        return [self._get_tensor_details(index, 0) for index in self._model.outputs]

    def get_tensor_details(self, subgraph_index: int = 0) -> list[_Details]:
        counts = self._model.tensor_counts
        if not 0 <= subgraph_index < len(counts):
            raise ValueError(
                f"subgraph_index is out of range: {subgraph_index} for the model, which has {len(counts)} subgraphs."
            )
        return [self._get_tensor_details(index, subgraph_index) for index in range(counts[subgraph_index])]

    def resize_tensor_input(self, input_index: int, tensor_size: ArrayLike, strict: bool = False) -> None:
        """Follow it with `allocate_tensors`. With `strict`, only dimensions that the file leaves free may change."""
        shape = np.array(tensor_size, np.int32)
        if shape.ndim != 1:
            raise ValueError(f"Shape should be 1D instead of {shape.ndim}.")
        self._resize(input_index, shape.tolist(), bool(strict))

    def tensor(self, tensor_index: int) -> Callable[[], NDArray[Any]]:
        """A function that gives a view of the tensor. Drop every view before allocating, resizing or invoking."""
        return partial(self._view, tensor_index)

    def get_signature_list(self) -> dict[str, dict[str, list[str]]]:
        return {
            key: {side: list(ports) for side, ports in signature.items()}
            for key, signature in self._get_full_signature_list().items()
        }

    def get_signature_runner(self, signature_key: str | None = None) -> SignatureRunner:
        if signature_key is None:
            keys = list(self._model.signatures)
            if len(keys) != 1:
                raise ValueError(
                    f"SignatureDef signature_key is None and model has {len(keys)} Signatures. "
                    "None is only allowed when the model has 1 SignatureDef"
                )
            signature_key = keys[0]
        return SignatureRunner(self, signature_key)

    # The three below are private in TFLite too, but tools call them.

    def _get_full_signature_list(self) -> dict[str, dict[str, dict[str, int]]]:
        return {
            key: {"inputs": dict(sorted(inputs.items())), "outputs": dict(sorted(outputs.items()))}
            for key, (_, inputs, outputs) in self._model.signatures.items()
        }

    def _get_tensor_details(self, tensor_index: int, subgraph_index: int) -> _Details:
        shape = self._shape(tensor_index, subgraph_index)
        info = self._model.tensor(subgraph_index, tensor_index)
        scales, zero_points, declared = info.scales, info.zero_points, info.shape or ()
        return {
            "name": info.name,
            "index": int(tensor_index),
            "shape": np.array(shape, np.int32),
            "shape_signature": np.array(declared if -1 in declared else shape, np.int32),
            "dtype": info.dtype.type,
            "quantization": (scales[0], zero_points[0]) if len(scales) == 1 else (0.0, 0),
            "quantization_parameters": {
                "scales": np.array(scales, np.float32),
                "zero_points": np.array(zero_points, np.int32),
                "quantized_dimension": info.quantized_axis,
                "block_size": 0,
            },
            "sparsity_parameters": {},
        }

    def _get_ops_details(self) -> list[_Details]:
        def types(indices: list[int]) -> list[type]:
            return [self._model.tensor(0, index).dtype.type for index in indices if index >= 0]

        return [
            {
                "index": position,
                "op_name": op,
                "inputs": np.array(inputs, np.int32),
                "outputs": np.array(outputs, np.int32),
                "operand_types": types(inputs),
                "result_types": types(outputs),
            }
            for position, (op, inputs, outputs) in enumerate(self._model.nodes)
        ]


class InterpreterWithCustomOps(Interpreter):
    """Edgewise has the usual custom operators built in, and refuses a model by name if it needs another.

    The registerers add kernels to TFLite's own resolver, which does not exist here, so they are not called.
    """

    def __init__(self, custom_op_registerers: Sequence[object] | None = None, **arguments: Any) -> None:
        super().__init__(**arguments)


class SignatureRunner:
    """Runs one signature: takes its inputs by keyword, resizes and allocates as needed, and returns a dict."""

    def __init__(self, interpreter: Interpreter, signature_key: str) -> None:
        signature = interpreter._model.signatures.get(signature_key)
        if signature is None:
            raise ValueError(f'Invalid signature_key provided: "{signature_key}".')
        self._interpreter = interpreter
        self._graph = signature[0]
        self._inputs, self._outputs = (dict(sorted(ports.items())) for ports in signature[1:])
        self._output_indices = list(self._outputs.values())

    def __call__(self, /, **inputs: ArrayLike) -> dict[str, NDArray[Any]]:
        if len(inputs) != len(self._inputs):
            raise ValueError(
                "Invalid number of inputs provided for running a SignatureDef, "
                f"expected {len(self._inputs)} vs provided {len(inputs)}"
            )
        try:
            indices = [self._inputs[name] for name in inputs]
        except KeyError as error:
            raise ValueError(f"Invalid Input name ({error.args[0]}) for SignatureDef") from None
        results = self._interpreter._call(self._graph, indices, tuple(inputs.values()), self._output_indices)
        return dict(zip(self._outputs, results, strict=True))

    def get_input_details(self) -> dict[str, _Details]:
        return self._details(self._inputs)

    def get_output_details(self) -> dict[str, _Details]:
        return self._details(self._outputs)

    def _details(self, ports: dict[str, int]) -> dict[str, _Details]:
        return {name: self._interpreter._get_tensor_details(index, self._graph) for name, index in ports.items()}
