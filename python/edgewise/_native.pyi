from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

__version__: str

def backend_names() -> list[str]: ...
def limit(name: str) -> int:
    """One of "tensor_bytes", "arena_bytes", "rank", "nodes", "nesting" and "image_pixels"."""

def set_limit(name: str, value: int) -> None:
    """For the whole process, and for what is loaded or planned from now on."""

def set_default_seed(seed: int, /) -> None: ...
def has_gpu() -> bool: ...
def npu_absence(options: Options) -> str | None: ...

class Error(RuntimeError):
    """Names the file, the node and the cause."""

    kind: Literal["file", "invalid_model", "unsupported", "invalid_argument", "runtime", "cancelled"]

class TensorInfo:
    """A tensor as the model file declares it."""

    @property
    def name(self) -> str: ...
    @property
    def dtype(self) -> np.dtype[Any]: ...
    @property
    def shape(self) -> tuple[int, ...] | None:
        """A dimension of -1 is the caller's to choose. None if the file does not even give the rank."""

    @property
    def dimension_names(self) -> tuple[str, ...]:
        """Empty, or one (possibly blank) name per dimension."""

    @property
    def scales(self) -> tuple[float, ...]:
        """real = scale * (stored - zero point). Empty, one for the tensor, or one per index of `quantized_axis`."""

    @property
    def zero_points(self) -> tuple[int, ...]: ...
    @property
    def quantized_axis(self) -> int: ...

class Model:
    """Tensors go by their index in a graph. Where no graph is given, it is the main one."""

    @staticmethod
    def load(path: bytes, /) -> Model: ...
    @staticmethod
    def from_bytes(content: bytes, external_files: dict[str, bytes], /) -> Model: ...
    @property
    def name(self) -> str:
        """As in messages: the path that it was loaded from, if any."""

    @property
    def content(self) -> bytes: ...
    @property
    def external_files(self) -> dict[str, bytes]:
        """The content of each file of external data, by the name that the model gives it."""

    @property
    def format(self) -> Literal["TFLite", "ONNX"]: ...
    @property
    def inputs(self) -> list[int]: ...
    @property
    def outputs(self) -> list[int]: ...
    @property
    def nodes(self) -> list[tuple[str, list[int], list[int]]]:
        """Each node's operator, inputs and outputs."""

    @property
    def tensor_counts(self) -> list[int]:
        """One per graph."""

    @property
    def signatures(self) -> dict[str, tuple[int, dict[str, int], dict[str, int]]]:
        """Each signature's graph, inputs and outputs."""

    @property
    def metadata(self) -> dict[str, bytes]: ...
    @property
    def properties(self) -> dict[str, str]: ...
    @property
    def encoded_values(self) -> list[tuple[str, Literal["strings", "maps", "sequence"], tuple[str, ...], list[Any]]]:
        """Each one's name, kind, tensors, and strings or keys. See include/edgewise/encoded_value.h."""

    @property
    def overridable(self) -> list[TensorInfo]: ...
    def overriding(self, fed: list[str], replaced: dict[str, NDArray[Any]], /) -> Model:
        """The same ONNX model, with some initialisers as its last inputs, and others with new values."""

    def inferred_outputs(self) -> list[TensorInfo]:
        """With more of their shapes than the file declares. It may lower the whole model a few times."""

    def tensor(self, graph: int, index: int, name: str | None = None) -> TensorInfo:
        """`name` replaces the tensor's own."""

class Options:
    """Has an attribute for each row of src/runtime/option_table.h. These are the ones that the package names."""

    backends: Sequence[str]
    threads: int
    strict: bool | None
    npu_delegate: str
    npu_options: Sequence[tuple[str, str]]

class Session:
    def __init__(self, model: Model, options: Options, concurrent: bool) -> None: ...
    @property
    def inputs(self) -> list[TensorInfo]: ...
    @property
    def outputs(self) -> list[TensorInfo]: ...
    @property
    def backends(self) -> list[str]: ...
    def prepare(self) -> None: ...
    def run(
        self, feed: dict[str, Any], output_names: Sequence[str] | None, run_options: object, /
    ) -> list[NDArray[Any]]: ...
    def cancel(self) -> None: ...
    def reset_state(self) -> None: ...
    def for_signature(self, name: str, /) -> Session: ...

class Interpreter:
    def __init__(self, model: Model, options: Options, preserve_all_tensors: bool, /) -> None: ...
    def allocate_tensors(self) -> None: ...
    def set_tensor(self, tensor_index: int, value: ArrayLike) -> None: ...
    def invoke(self) -> None: ...
    def get_tensor(self, tensor_index: int, subgraph_index: int = 0) -> NDArray[Any]: ...
    def reset_all_variables(self) -> None: ...
    def _resize(self, index: int, shape: Sequence[int], strict: bool, /) -> None: ...
    def _shape(self, index: int, graph: int, /) -> list[int]: ...
    def _view(self, index: int, /) -> NDArray[Any]: ...
    def _call(
        self, graph: int, inputs: Sequence[int], values: tuple[ArrayLike, ...], outputs: Sequence[int], /
    ) -> list[NDArray[Any]]: ...

class ConvertOptions:
    def __init__(
        self,
        signature: str,
        outputs: Sequence[str],
        shapes: Sequence[tuple[str, Sequence[int]]],
        fixed_inputs: dict[str, NDArray[Any]],
        channels_last: bool,
        input_type: str | None,
        output_type: str | None,
        /,
    ) -> None: ...

def convert(model: Model, options: ConvertOptions, /) -> bytes: ...
def quantize(
    model: Model,
    groups: Iterable[Sequence[tuple[str, NDArray[Any]]]],
    options: ConvertOptions,
    ranges: str,
    percentile: float,
    corrects_bias: bool,
    float_nodes: Sequence[str],
    carried: Sequence[tuple[str, str]],
    threads: int,
    progress: Callable[[str, int, int], object] | None,
    /,
) -> tuple[
    bytes, list[tuple[str, str, float, float]], list[tuple[str, float, float | None]], list[tuple[str, str, str]], int
]:
    """The file's content, then the layers' errors, the outputs' errors, the float nodes and the samples held back."""

def evaluate(
    models: list[Model],
    data: bytes | list[tuple[str, Any]],
    flags: list[bytes],
    label_names: str | None,
    progress: Callable[[int, int], object] | None,
    /,
) -> str:
    """`data` is a path, or named arrays. The names and the result are JSON."""

def check_destination(path: bytes, model: Model, model_path: bytes, /) -> None:
    """Raises unless a .tflite file may be written there. `model_path` is empty for a model loaded from its content."""

def write_file(path: bytes, content: bytes, /) -> None:
    """Leaves no half-written file."""
