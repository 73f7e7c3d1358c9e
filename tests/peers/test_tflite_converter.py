"""Edgewise agrees with TensorFlow's interpreter on what TensorFlow's converter emits, in each quantisation mode.

Converting takes most of the time. To keep the models between runs, name a folder in EDGEWISE_CONVERTED.
"""

import json
import os
from fnmatch import fnmatch
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from tflite_peer import assert_agree, load_ours, load_peer, run
from tflite_sweep import SWEEPS, weights


def make_inputs(sweep, seed):
    rng = np.random.default_rng(seed)
    return [make(rng) for make in sweep.inputs]


def set_mode(converter, mode, examples):
    if mode != "float":
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
    if mode == "float16":
        converter.target_spec.supported_types = [tf.float16]
    if mode in ("int8", "int16x8"):
        converter.representative_dataset = lambda: iter(examples)
    if mode == "int16x8":
        sets = tf.lite.OpsSet
        converter.target_spec.supported_ops = [
            sets.EXPERIMENTAL_TFLITE_BUILTINS_ACTIVATIONS_INT16_WEIGHTS_INT8,
            sets.TFLITE_BUILTINS,
        ]


def convert(sweep, mode):
    """Returns the model, and the names of its outputs."""
    names = []

    def outputs(*inputs):
        results = sweep.outputs(*inputs)
        left_out = sweep.without.get(mode, "").split()
        names[:] = [name for name in results if not any(fnmatch(name, pattern) for pattern in left_out)]
        return [results[name] for name in names]

    examples = [make_inputs(sweep, seed) for seed in range(100, 108)]
    specs = [tf.TensorSpec(array.shape, array.dtype) for array in examples[0]]
    specs[0] = tf.TensorSpec(
        [None if i in sweep.free_axes else n for i, n in enumerate(specs[0].shape)], specs[0].dtype
    )
    function = tf.function(outputs, autograph=False).get_concrete_function(*specs)
    converter = tf.lite.TFLiteConverter.from_concrete_functions([function])
    set_mode(converter, mode, examples)
    return converter.convert(), names


def converted(name, mode):
    if "EDGEWISE_CONVERTED" not in os.environ:
        return convert(SWEEPS[name], mode)
    model = Path(os.environ["EDGEWISE_CONVERTED"], f"{name}_{mode}.tflite")
    names = model.with_suffix(".json")
    if not names.exists():
        content, outputs = convert(SWEEPS[name], mode)
        model.write_bytes(content)
        names.write_text(json.dumps(outputs))
    return model.read_bytes(), json.loads(names.read_text())


@pytest.mark.parametrize(("name", "mode"), [(name, mode) for name, sweep in SWEEPS.items() for mode in sweep.modes])
def test_sweep(name, mode):
    sweep = SWEEPS[name]
    model, names = converted(name, mode)
    runs = [make_inputs(sweep, seed) for seed in range(6)]
    for extra, inputs in enumerate(runs):
        margins = [(0, extra * (axis + 1) * (axis in sweep.free_axes)) for axis in range(inputs[0].ndim)]
        inputs[0] = np.pad(inputs[0], margins, "wrap")
    assert_agree(model, runs, names, sweep.reference)


def converter_for(function, *shapes, dtype=tf.float32):
    specs = [tf.TensorSpec(shape, dtype) for shape in shapes]
    return tf.lite.TFLiteConverter.from_concrete_functions([tf.function(function).get_concrete_function(*specs)])


def random_runs(*shape):
    return [[np.random.default_rng(seed).uniform(-1, 1, shape).astype(np.float32)] for seed in range(3)]


@pytest.mark.parametrize("mode", ["float", "float16", "int8"])
@pytest.mark.parametrize("block", [1, 4])
def test_sparse_weights(block, mode):
    kept = np.repeat(np.random.default_rng(0).random((64 // block, 32)) < 0.15, block, 0).astype(np.float32)
    matrix = weights(64, 32).numpy() * kept
    converter = converter_for(lambda x: tf.nn.conv2d(x, matrix[None, None], 1, "SAME")[0, 0] @ matrix.T, (1, 1, 3, 64))
    runs = random_runs(1, 1, 3, 64)
    set_mode(converter, mode, runs)
    converter.optimizations = [*converter.optimizations, tf.lite.Optimize.EXPERIMENTAL_SPARSITY]
    model = converter.convert()
    assert any(detail["sparsity_parameters"] for detail in load_peer(model, False).get_tensor_details())
    assert_agree(model, runs, reference=False)


def test_buffers_after_the_flatbuffer():
    converter = converter_for(lambda x: x @ weights(8, 5) + weights(5), (2, 8))
    inside = converter.convert()
    converter._experimental_use_buffer_offset = True
    outside = converter.convert()
    assert outside != inside
    [inputs, *_] = random_runs(2, 8)
    np.testing.assert_allclose(run(load_ours(outside), inputs), run(load_peer(inside), inputs), atol=1e-6)


class Accumulator(tf.Module):
    def __init__(self):
        self.total = tf.Variable([1.0, 2.0, 3.0])
        self.calls = tf.Variable(0)

    @tf.function(input_signature=[tf.TensorSpec(3)])
    def add(self, x):
        self.calls.assign_add(1)
        for _ in tf.range(self.calls):
            self.total.assign_add(x)
        return {"result": self.total.read_value()}

    @tf.function(input_signature=[tf.TensorSpec(3)])
    def halve_if_positive(self, x):
        if x[0] > 0:
            self.total.assign(self.total / 2)
        return {"result": x * tf.cast(self.calls, tf.float32)}


def test_signatures_share_resource_variables():
    module = Accumulator()
    functions = [module.add.get_concrete_function(), module.halve_if_positive.get_concrete_function()]
    model = tf.lite.TFLiteConverter.from_concrete_functions(functions, module).convert()
    ours, peer = load_ours(model), load_peer(model)
    for step, [x] in enumerate(random_runs(3) * 3):
        name = "halve_if_positive" if step % 2 else "add"
        got, expected = (interpreter.get_signature_runner(name)(x=x)["result"] for interpreter in (ours, peer))
        np.testing.assert_allclose(got, expected, rtol=1e-6)


@pytest.mark.parametrize(
    ("function", "dtype", "message"),
    [
        (lambda x: tf.math.erf(tf.nn.softsign(x)), tf.float32, "unsupported operators: FlexErf, FlexSoftsign"),
        (lambda x: tf.strings.to_number(x), tf.string, "holds strings.*FlexStringToNumber"),
        (lambda x: tf.gather(["a", "b"], x) == "a", tf.int32, "holds strings"),
    ],
)
def test_refusals_name_their_cause(function, dtype, message):
    converter = converter_for(function, (2,), dtype=dtype)
    converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS, tf.lite.OpsSet.SELECT_TF_OPS]
    model = converter.convert()
    with pytest.raises((RuntimeError, ValueError), match=message):
        load_ours(model).invoke()
