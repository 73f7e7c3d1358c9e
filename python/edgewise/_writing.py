"""Writing models as .tflite files, as they are or quantised."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias

import numpy as np

from . import _native
from ._loading import ModelSource, encoded_path
from ._session import Model

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, DTypeLike

    Arrays: TypeAlias = ArrayLike | tuple[ArrayLike, ...] | Mapping[str, ArrayLike]


class LayerError(NamedTuple):
    """Errors are against the float model: the norm of the difference over that of the float values."""

    name: str
    operator: str
    error: float
    input_error: float


class OutputError(NamedTuple):
    name: str
    error: float
    top1_agreement: float | None


class FloatNode(NamedTuple):
    name: str
    operator: str
    reason: str


class Quantized(bytes):
    """A quantised file's content, with what was measured on the samples."""

    held_back: int
    """The errors are those of a second calibration on so many samples that it did not see. With 0, they are on all."""
    layers: list[LayerError]
    """The worst first."""
    outputs: list[OutputError]
    float_nodes: list[FloatNode]

    def __repr__(self) -> str:
        return f"<Quantized: {len(self)} bytes, {self.outputs}>"

    __str__ = __repr__


def convert(
    model: Model | ModelSource,
    path: str | os.PathLike[str] | None = None,
    *,
    shapes: Mapping[str, Sequence[int]] | None = None,
    fixed_inputs: Mapping[str, ArrayLike] | None = None,
    signature: str | None = None,
    outputs: str | Sequence[str] = (),
    channels_last: bool = False,
    input_type: DTypeLike | None = None,
    output_type: DTypeLike | None = None,
) -> bytes:
    """Returns a model as a standard .tflite file: builtin operators, and fixed shapes.

    Args:
        model: A `Model`, a path, or a file's content.
        path: Where to write the file as well. It may replace only a .tflite file, and never the model's own.
        shapes: By input name, for dimensions that the model leaves free. A free batch defaults to 1.
        fixed_inputs: Values for inputs that are to become constants.
        signature: The only signature to write. Default: the main graph, and every signature.
        outputs: Tensors to cut the graph at.
        channels_last: Give channels-first inputs and outputs that layout too.
        input_type: float32, int8 or uint8, for a quantised model. Default: the model's own.
        output_type: The same for the outputs.
    """
    options = _options(shapes, fixed_inputs, signature, outputs, channels_last, input_type, output_type)
    content = _native.convert(_model_to_write(model, path), options)
    if path is not None:
        _native.write_file(encoded_path(path), content)
    return content


def quantize(
    model: Model | ModelSource,
    calibration: Arrays | Iterable[Arrays],
    path: str | os.PathLike[str] | None = None,
    *,
    ranges: Literal["minmax", "percentile", "mse"] = "mse",
    percentile: float = 99.99,
    bias_correction: bool = True,
    keep_float: str | Sequence[str] = (),
    carry: Mapping[str, str] | None = None,
    threads: int = 0,
    progress: Callable[[str, int, int], object] | None = None,
    shapes: Mapping[str, Sequence[int]] | None = None,
    fixed_inputs: Mapping[str, ArrayLike] | None = None,
    signature: str | None = None,
    outputs: str | Sequence[str] = (),
    channels_last: bool = False,
    input_type: DTypeLike | None = None,
    output_type: DTypeLike | None = None,
) -> Quantized:
    """Returns a float model as an int8 .tflite file.

    The arguments that `convert` has too mean the same, but shapes default to the samples', and types to int8.

    Args:
        calibration: Inputs as the float model takes them. An array holds one sample, or many along its first axis. For
            several inputs, give a tuple of arrays or a mapping from their names. Or give any iterable of those.
        ranges: How each activation's range follows from its values.
        percentile: Where each end of a "percentile" range lies.
        bias_correction: Make up in each bias for the mean error of the rounded weights.
        keep_float: Names of nodes, of their outputs or of operators.
        carry: For each output that is state, the input that takes it. The samples then follow one another in time, and
            leave those inputs out. Each such pair gets one scale.
        threads: 0 takes the big physical cores that the process may use.
        progress: Called with a pass's name, the samples done, and their number.
    """
    native = _model_to_write(model, path)
    options = _options(shapes, fixed_inputs, signature, outputs, channels_last, input_type, output_type)
    carried = list((carry or {}).items())
    groups = _groups(calibration, several_inputs=len(native.inputs) - len(carried) > 1)
    content, layers, errors, floats, held_back = _native.quantize(
        native, groups, options, ranges, percentile, bias_correction, _names(keep_float), carried, threads, progress
    )
    if path is not None:
        _native.write_file(encoded_path(path), content)
    result = Quantized(content)
    result.layers = [LayerError(*row) for row in layers]
    result.outputs = [OutputError(*row) for row in errors]
    result.float_nodes = [FloatNode(*row) for row in floats]
    result.held_back = held_back
    return result


def _model_to_write(source: Model | ModelSource, path: str | os.PathLike[str] | None) -> _native.Model:
    """Loads the model, and refuses a path at which a file would be lost."""
    model = source if isinstance(source, Model) else Model(source)
    if path is not None:
        _native.check_destination(encoded_path(path), model._native, encoded_path(model._path or ""))
    return model._native


def _names(names: str | Sequence[str]) -> Sequence[str]:
    return [names] if isinstance(names, str) else names


def _options(
    shapes: Mapping[str, Sequence[int]] | None,
    fixed_inputs: Mapping[str, ArrayLike] | None,
    signature: str | None,
    outputs: str | Sequence[str],
    channels_last: bool,
    *types: DTypeLike | None,
) -> _native.ConvertOptions:
    # To NumPy, "float" is float64.
    names = (None if t is None else "float32" if t in ("float", float) else np.dtype(t).name for t in types)
    fixed = {name: np.asarray(value) for name, value in (fixed_inputs or {}).items()}
    sizes = [(name, [int(size) for size in shape]) for name, shape in (shapes or {}).items()]
    return _native.ConvertOptions(signature or "", _names(outputs), sizes, fixed, channels_last, *names)


def _groups(calibration: Any, several_inputs: bool) -> Iterator[list[tuple[str, Any]]]:
    """Lists of the arrays that belong together, each with its name if it has one."""
    if isinstance(calibration, str | bytes | os.PathLike):
        raise TypeError("calibration takes arrays: numpy.load reads a .npy or .npz file")
    is_one_group = isinstance(calibration, Mapping) or hasattr(calibration, "__array__")
    for group in [calibration] if is_one_group or (several_inputs and isinstance(calibration, tuple)) else calibration:
        if isinstance(group, Mapping):
            yield [(name, np.asarray(values)) for name, values in group.items()]
        elif isinstance(group, tuple | list) and all(hasattr(values, "__array__") for values in group):
            yield [("", np.asarray(values)) for values in group]
        else:
            yield [("", np.asarray(group))]
