"""Runs a .tflite model in Edgewise and in TensorFlow's interpreter, and compares what they give.

EDGEWISE_TEST_HOST=tensorflow runs Edgewise as a delegate of that interpreter instead.
"""

import os
import warnings
from unittest import mock

import edgewise.tflite
import numpy as np
import tensorflow as tf
from tensorflow.lite.python.schema_py_generated import BuiltinOperator
from tensorflow.lite.tools import flatbuffer_utils

FLOAT_TOLERANCE = 1e-4  # of an output's peak, as are the next
QUANTISED_TOLERANCE = 0.02
OUTLIER_TOLERANCE = 0.05


def with_oldest_versions(model):
    """The reference kernels are registered for fewer versions than they can run."""
    parsed = flatbuffer_utils.convert_bytearray_to_object(model)
    for code in parsed.operatorCodes:
        code.version = 2 if code.builtinCode == BuiltinOperator.BROADCAST_TO else 1
    return bytes(flatbuffer_utils.convert_object_to_bytearray(parsed))


def load_peer(model, reference=True, delegates=()):
    resolvers = tf.lite.experimental.OpResolverType
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        peer = tf.lite.Interpreter(
            model_content=with_oldest_versions(model),
            experimental_delegates=list(delegates),
            experimental_op_resolver_type=resolvers.BUILTIN_REF
            if reference
            else resolvers.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
        )
    peer.allocate_tensors()
    return peer


def load_ours(model, exact=False, reference=True):
    with mock.patch.dict(os.environ, EDGEWISE_EXACT=str(int(exact))):
        if os.getenv("EDGEWISE_TEST_HOST") == "tensorflow":
            return load_peer(model, reference, [tf.lite.experimental.load_delegate(edgewise.delegate_path())])
        ours = edgewise.tflite.Interpreter(model_content=model)
        ours.allocate_tensors()
    return ours


def run(interpreter, inputs):
    for detail, array in zip(interpreter.get_input_details(), inputs, strict=True):
        if tuple(detail["shape"]) != array.shape:
            interpreter.resize_tensor_input(detail["index"], array.shape)
            interpreter.allocate_tensors()
    for detail, array in zip(interpreter.get_input_details(), inputs, strict=True):
        interpreter.set_tensor(detail["index"], array)
    interpreter.invoke()
    return [interpreter.get_tensor(detail["index"]) for detail in interpreter.get_output_details()]


def arithmetic_of_outputs(peer):
    """For each output: "float", "integer" (quantised from the inputs on) or "mixed"."""
    tensors = {detail["index"]: detail for detail in peer.get_tensor_details()}
    writers = {output: op for op in peer._get_ops_details() for output in op["outputs"]}
    quantised = {i for i, detail in tensors.items() if len(detail["quantization_parameters"]["scales"])}
    floats = {i for i, detail in tensors.items() if np.dtype(detail["dtype"]).kind in "fc"}

    def ancestors(index):
        found, pending = {}, [index]
        while pending:
            op = writers.get(pending.pop())
            if op and op["index"] not in found:
                found[op["index"]] = op
                pending.extend(op["inputs"])
        return found.values()

    def kind(index):
        ops = ancestors(index)
        if not any(quantised.intersection(op["inputs"]) for op in ops):
            return "float"
        inner = [op for op in ops if op["op_name"] not in ("QUANTIZE", "DEQUANTIZE")]
        return "mixed" if any(floats.intersection(op["outputs"]) for op in inner) else "integer"

    return [kind(detail["index"]) for detail in peer.get_output_details()]


def difference(got, expected, tolerance):
    """A description of it, or None if it is within the tolerance."""
    if (got.shape, got.dtype) != (expected.shape, expected.dtype):
        return f"{got.dtype}{got.shape} instead of {expected.dtype}{expected.shape}"
    if np.array_equal(got, expected):
        return None
    got, expected = got.astype(complex), expected.astype(complex)
    allowed = tolerance * np.abs(expected[np.isfinite(expected)]).max(initial=0)
    wrong = ~np.isclose(got, expected, rtol=0, atol=allowed, equal_nan=True)
    if tolerance and not wrong.any():
        return None
    return f"{wrong.sum()} of {wrong.size} values differ, by up to {np.abs(got - expected).max():.3g} > {allowed:.3g}"


def scatter(got, expected):
    """The RMS error over the output's deviation."""
    if got.shape != expected.shape or expected.std() == 0:
        return np.inf
    return np.sqrt(np.mean((got.astype(float) - expected) ** 2)) / expected.std()


def assert_agree(model, runs, names=None, reference=True):
    """Gives both interpreters each list of inputs in turn, so that any state carries over.

    In exact mode, integer arithmetic must give the bits of TensorFlow's reference kernels. Without `reference`, the
    peer is its optimised kernels, which round otherwise. Outside exact mode a quantised node may be one step off, and
    later nodes magnify that in a few values, so where the scatter is small each value has a wider bound.
    """
    peer = load_peer(model, reference)
    kinds = arithmetic_of_outputs(peer)
    expected = [run(peer, inputs) for inputs in runs]
    faults = {}
    for exact in (True, False):
        allowed = {
            "float": FLOAT_TOLERANCE,
            "mixed": QUANTISED_TOLERANCE,
            "integer": 0 if exact and reference else QUANTISED_TOLERANCE,
        }
        ours = load_ours(model, exact, reference)
        for inputs, results in zip(runs, expected, strict=True):
            outputs = zip(names or range(len(kinds)), kinds, run(ours, inputs), results, strict=True)
            for name, kind, got, wanted in outputs:
                tolerance = 0 if kind == "float" and wanted.dtype.kind not in "fc" else allowed[kind]
                if kind != "float" and not exact and scatter(got, wanted) <= QUANTISED_TOLERANCE:
                    tolerance = OUTLIER_TOLERANCE
                if fault := difference(got, wanted, tolerance):
                    faults.setdefault(name, f"{name} ({kind}, exact={exact}): {fault}")
    assert not faults, "\n".join(faults.values())
