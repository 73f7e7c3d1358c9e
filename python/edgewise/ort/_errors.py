"""Edgewise's errors in ONNX Runtime's types and words."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .._native import Error
from ._description import NodeArg, type_name
from .capi import onnxruntime_pybind11_state as state

_STATUSES: dict[type[Exception], str] = {
    state.Fail: "1 : FAIL",
    state.InvalidArgument: "2 : INVALID_ARGUMENT",
    state.NoSuchFile: "3 : NO_SUCHFILE",
    state.InvalidProtobuf: "7 : INVALID_PROTOBUF",
    state.NotImplemented: "9 : NOT_IMPLEMENTED",
}
_BY_KIND: dict[str, type[Exception]] = {
    "invalid_argument": state.InvalidArgument,
    "runtime": state.InvalidArgument,
    "unsupported": state.NotImplemented,
}
_ADVICE = "Please fix either the inputs/outputs or the model."


def status(exception: type[Exception], detail: object) -> Exception:
    return exception(f"[ONNXRuntimeError] : {_STATUSES[exception]} : {detail}")


def translate(error: Error, invalid_model: type[Exception] = state.Fail) -> Exception:
    """ONNX Runtime's type for a faulty model depends on the stage that finds the fault, so the caller gives it."""
    return status(invalid_model if error.kind == "invalid_model" else _BY_KIND.get(error.kind, state.Fail), error)


def diagnose(
    inputs: Sequence[NodeArg], outputs: Sequence[NodeArg], feed: Mapping[str, Any], wanted: Sequence[str] | None
) -> Exception | None:
    """What ONNX Runtime would say about the arguments of a run that has failed, if they are to blame."""
    declared = {arg.name: arg for arg in inputs}
    if missing := [name for name in declared if name not in feed]:
        return ValueError(f"Required inputs ({missing}) are missing from input feed ({list(feed)}).")
    faults = [
        _mismatch(declared[name], value) if name in declared else f"Invalid input name: {name}"
        for name, value in feed.items()
    ]
    faults += [f"Invalid output name:{name}" for name in wanted or () if all(arg.name != name for arg in outputs)]
    return next((status(state.InvalidArgument, fault) for fault in faults if fault), None)


def _mismatch(arg: NodeArg, value: Any) -> str | None:
    if arg.type.startswith("seq("):
        return None
    array = np.asarray(value)
    if hasattr(value, "__array__") and type_name(array.dtype) != arg.type:
        return f"Unexpected input data type. Actual: ({type_name(array.dtype)}) , expected: ({arg.type})"
    if not arg.shape:
        return None
    if array.ndim != len(arg.shape):
        return f"Invalid rank for input: {arg.name} Got: {array.ndim} Expected: {len(arg.shape)} {_ADVICE}"
    wrong = "".join(
        f" index: {axis} Got: {got} Expected: {expected}\n"
        for axis, (got, expected) in enumerate(zip(array.shape, arg.shape, strict=True))
        if isinstance(expected, int) and got != expected
    )
    return wrong and f"Got invalid dimensions for input: {arg.name} for the following indices\n{wrong} {_ADVICE}"
