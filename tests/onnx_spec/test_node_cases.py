"""Variations on ONNX's own node tests. They need the current onnx package.

The reader refuses whatever a lowering does not ask about. So each lowering must ask on every path, and for no more than
its operator has.
"""

import copy
import warnings

import edgewise
import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from onnx.backend.test.case.node import collect_testcases

with warnings.catch_warnings(action="ignore"):  # The cases overflow on purpose.
    # Bernoulli's cases give no seed, so that two runs differ.
    CASES = [c for c in collect_testcases(None) if len(c.model.graph.node) == 1 and "bernoulli" not in c.name]


def inputs_of(case):
    return [numpy_helper.to_array(v) if isinstance(v, onnx.TensorProto) else v for v in case.data_sets[0][0]]


def run(model, inputs):
    session = edgewise.Session(edgewise.Model(model.SerializeToString()), threads=1)
    return session.run({value.name: array for value, array in zip(model.graph.input, inputs, strict=True)})


@pytest.fixture(scope="module")
def supported():
    """The cases that run, with their inputs and our outputs."""
    found = []
    for case in CASES:
        inputs = inputs_of(case)
        if not all(isinstance(v, np.ndarray | np.generic) and v.dtype.kind in "biuf" for v in inputs):
            continue
        try:
            found.append((case, inputs, run(case.model, inputs)))
        except (edgewise.Error, TypeError):
            continue
    assert len(found) > 1100
    return found


def schema_of(model):
    node = model.graph.node[0]
    version = next(opset.version for opset in model.opset_import if opset.domain == node.domain)
    return onnx.defs.get_schema(node.op_type, version, node.domain)


def with_defaults_written(model):
    model = copy.deepcopy(model)
    node = model.graph.node[0]
    given = {attribute.name for attribute in node.attribute}
    for name, attribute in schema_of(model).attributes.items():
        if name not in given and attribute.default_value.name:
            node.attribute.append(attribute.default_value)
    return model


def with_stored_parameters(model, inputs):
    """All inputs but the first become initialisers."""
    model = copy.deepcopy(model)
    for value, array in zip(model.graph.input[1:], inputs[1:], strict=True):
        model.graph.initializer.append(numpy_helper.from_array(np.asarray(array), value.name))
    del model.graph.input[1:]
    return model


def failures_of(supported, check):
    """`check` raises for a case that fails."""
    failures = []
    for case, inputs, outputs in supported:
        try:
            check(case.model, inputs, outputs)
        except (AssertionError, edgewise.Error, pytest.fail.Exception) as error:
            failures.append(f"{case.name}: {str(error).strip()[:200]}")
    return failures


def assert_same(got, expected):
    for ours, theirs in zip(got, expected, strict=True):
        if isinstance(ours, list):
            assert_same(ours, theirs)
        elif ours.dtype.kind == "f":
            np.testing.assert_allclose(ours, theirs, rtol=1e-3, atol=1e-4, strict=True)
        else:
            np.testing.assert_array_equal(ours, theirs, strict=True)


def test_attributes_may_be_written_with_their_defaults(supported):
    def check(model, inputs, outputs):
        assert_same(run(with_defaults_written(model), inputs), outputs)

    assert failures_of(supported, check) == []


def test_parameters_may_be_stored(supported):
    def check(model, inputs, outputs):
        assert_same(run(with_stored_parameters(model, inputs), inputs[:1]), outputs)

    assert failures_of(supported, check) == []


def test_an_unknown_attribute_is_refused_by_name(supported):
    def check(model, inputs, _):
        model = copy.deepcopy(model)
        model.graph.node[0].attribute.append(helper.make_attribute("novelty", 1))
        with pytest.raises(edgewise.Error, match="attribute 'novelty'"):
            run(model, inputs)

    assert failures_of(supported, check) == []


@pytest.mark.parametrize("side", ["input", "output"])
def test_a_surplus_operand_is_refused_by_name(supported, side):
    def check(model, inputs, _):
        model = copy.deepcopy(model)
        formal = getattr(schema_of(model), side + "s")
        if formal and formal[-1].option == onnx.defs.OpSchema.FormalParameterOption.Variadic:
            return
        names = getattr(model.graph.node[0], side)
        # Past the places that the operator's other versions use.
        names.extend([""] * (12 - len(names)) + ["surplus"])
        if side == "input":
            model.graph.initializer.append(numpy_helper.from_array(np.float32(1), "surplus"))
        with pytest.raises(edgewise.Error, match="'surplus', is not supported"):
            run(model, inputs)

    assert failures_of(supported, check) == []
