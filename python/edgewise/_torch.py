"""Models from PyTorch, which is imported only when it is used."""

from __future__ import annotations

import importlib
import importlib.util
import inspect
import tempfile
from pathlib import Path
from typing import Any

from ._session import Model


def from_torch(module: Any, example_inputs: Any, **export_options: Any) -> Model:
    """Exports a `torch.nn.Module` through PyTorch's ONNX exporter, as it behaves in evaluation mode.

    Args:
        module: It is left in the mode that it was in.
        example_inputs: A tensor or NumPy array, or a tuple or list of them. They give the model its shapes.
        export_options: For `torch.onnx.export`, such as `input_names` or `dynamic_shapes`. The default exporter is
            the one based on `torch.export` if onnxscript is installed, and otherwise the older one.
    """
    try:
        torch = importlib.import_module("torch")
    except ImportError as error:
        raise ImportError("edgewise.from_torch needs PyTorch: pip install torch onnxscript") from error
    given = example_inputs if isinstance(example_inputs, tuple | list) else [example_inputs]
    inputs = tuple(torch.as_tensor(value) if hasattr(value, "__array__") else value for value in given)
    if "dynamo" in inspect.signature(torch.onnx.export).parameters:
        is_scripted = isinstance(module, torch.jit.ScriptModule)
        export_options.setdefault("dynamo", importlib.util.find_spec("onnxscript") is not None and not is_scripted)
    export_options.setdefault("verbose", False)

    modes = [(part, part.training) for part in module.modules()]
    module.eval()
    try:
        # Through files, as large weights are kept beside the model. A loaded model no longer needs them.
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, f"{type(module).__name__}.onnx")
            torch.onnx.export(module, inputs, str(path), **export_options)
            return Model(path)
    finally:
        for part, was_training in modes:
            part.training = was_training
