"""The TFLite runtime that this environment has, and running a model in any interpreter."""

import numpy as np

try:
    from ai_edge_litert import interpreter as litert
except ImportError:
    from tflite_runtime import interpreter as litert

__all__ = ["assert_close", "litert", "random_inputs", "run"]


def random_inputs(interpreter, seed=0):
    random = np.random.default_rng(seed)

    def values(shape, dtype):
        if np.dtype(dtype).kind == "f":
            return random.uniform(-1, 1, shape).astype(dtype)
        limits = (np.iinfo(dtype).min, np.iinfo(dtype).max) if np.dtype(dtype).itemsize <= 2 else (0, 1)
        return random.integers(*limits, shape, dtype, endpoint=True)

    return [values(detail["shape"], detail["dtype"]) for detail in interpreter.get_input_details()]


def run(interpreter, inputs):
    for detail, array in zip(interpreter.get_input_details(), inputs, strict=True):
        interpreter.resize_tensor_input(detail["index"], np.shape(array))
    interpreter.allocate_tensors()
    for detail, array in zip(interpreter.get_input_details(), inputs, strict=True):
        interpreter.set_tensor(detail["index"], np.asarray(array, detail["dtype"]))
    interpreter.invoke()
    return [interpreter.get_tensor(detail["index"]) for detail in interpreter.get_output_details()]


def assert_close(got, expected, steps=0):
    """Floats to 1e-4 of their peak."""
    for ours, theirs in zip(got, expected, strict=True):
        assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
        allowed = 1e-4 * np.abs(theirs).max(initial=0) if theirs.dtype.kind == "f" else steps
        np.testing.assert_allclose(ours.astype("f8"), theirs, rtol=0, atol=allowed)
