"""Scoring models on data."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal

from . import _native
from ._loading import ModelSource, encoded_path
from ._session import Model

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


def evaluate(
    models: Model | ModelSource | Sequence[Model | ModelSource],
    data: str | os.PathLike[str] | tuple[ArrayLike, ...] | Mapping[str, ArrayLike] | ArrayLike,
    *,
    labels: str | os.PathLike[str] | Sequence[str] | None = None,
    normalize: Literal["bytes", "unit", "signed", "imagenet", "caffe"] | None = None,
    progress: Callable[[int, int], object] | None = None,
    **flags: object,
) -> dict[str, Any]:
    """Scores models side by side, and returns what `edgewise eval --json` prints.

    Args:
        models: One or several, each a `Model`, a path, or a file's content.
        data: A folder, a CSV, COCO's JSON or an .npz. Or arrays with a row for each input: a tuple of the model's
            inputs and then the labels, a mapping as in an .npz, or one array without labels.
        labels: The model's class names, or a file of them.
        normalize: How pictures from files are scaled.
        progress: Called now and then with the number of inputs begun, and their total.
        flags: The command's other flags, with underscores: `crop=True`, `mean=(104, 117, 123)`, `backends="GpuAcc"`.
    """
    import json  # Most programs never get here, and start sooner without it.

    sources = models if isinstance(models, list | tuple) else [models]
    if not sources:
        raise ValueError("there is no model to score")
    natives = [(model if isinstance(model, Model) else Model(model))._native for model in sources]  # type: ignore[arg-type]
    is_listed = labels is not None and not isinstance(labels, str | os.PathLike)
    settings = flags | {"normalize": normalize, "labels": None if is_listed else labels}
    words = [_flag(name, value) for name, value in settings.items() if value is not None and value is not False]
    names = json.dumps([str(label) for label in labels]) if is_listed else None  # type: ignore[union-attr]
    result: dict[str, Any] = json.loads(_native.evaluate(natives, _named_arrays(data), words, names, progress))
    return result


def _flag(name: str, value: object) -> bytes:
    flag = "--" + name.replace("_", "-")
    text = ",".join(map(str, value)) if isinstance(value, list | tuple) else value
    return encoded_path(flag if value is True else f"{flag}={text}")


def _named_arrays(data: Any) -> bytes | list[tuple[str, Any]]:
    if isinstance(data, str | os.PathLike):
        return encoded_path(data)
    if isinstance(data, Mapping):
        return list(data.items())
    if isinstance(data, tuple) and len(data) > 1:
        return [*((f"arr_{index}", values) for index, values in enumerate(data[:-1])), ("labels", data[-1])]
    return [("arr_0", data[0] if isinstance(data, tuple) else data)]
