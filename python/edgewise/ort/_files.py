"""The session options that name files. To pass over one would leave a script with stale or other weights."""

import os

from .. import _native
from .._loading import encoded_path
from ._errors import status, translate
from ._options import SessionOptions
from .capi import onnxruntime_pybind11_state as state

_DATA_FOLDER = "session.model_external_initializers_file_folder_path"


def _finds_its_data_in(folder: str, model: _native.Model, path: str | None) -> bool:
    if "external_data" not in model.properties:
        return True
    return path is not None and os.path.realpath(folder) == os.path.realpath(os.path.dirname(path))


def check_data_folder(model: _native.Model, path: str | None, options: SessionOptions) -> None:
    folder = options._entries.get(_DATA_FOLDER)
    if folder and path is not None and not _finds_its_data_in(folder, model, path):
        raise status(state.NotImplemented, f"{_DATA_FOLDER} must be the model's own folder, where its data is read")


def save_model(model: _native.Model, path: str | None, options: SessionOptions) -> None:
    """Edgewise optimises as it loads, so the model as it was given is as good as an optimised one."""
    target = os.fspath(options.optimized_model_filepath)
    if not target:
        return
    if target.lower().endswith(".ort") or options._entries.get("session.save_model_format") == "ORT":
        raise status(state.NotImplemented, "optimized_model_filepath cannot be written in the ORT format")
    if options._initializers:
        raise status(state.NotImplemented, "optimized_model_filepath cannot hold the values of add_initializer")
    if not _finds_its_data_in(os.path.dirname(target), model, path):
        raise status(state.NotImplemented, "optimized_model_filepath must lie beside a model that has external data")
    try:
        _native.write_file(encoded_path(target), model.content)
    except _native.Error as error:
        raise translate(error) from None
