"""TFLite's fused recurrent operators, in all their forms. Each model runs several times, carrying its state."""

from itertools import product

import pytest
from tflite_maker import Maker, options
from tflite_peer import assert_agree

BATCH, STEPS, FEATURES, UNITS = 3, 5, 7, 16
RELU, RELU6, TANH = 1, 3, 4
LSTM_FORMS = ["", "coupled", "peepholes", "projection", "normalised", "coupled peepholes projection normalised"]
WEIGHT_KINDS = ["float", "symmetric", "asymmetric"]


def check(maker):
    assert_agree(maker.content(), maker.runs())


def matrix(maker, shape, kind):
    if kind == "float":
        return maker.weights(shape, low=-0.5, high=0.5)
    return maker.weights(shape, "int8", maker.rng.uniform(0.002, 0.005))


def sequence_shape(layout):
    return {"step": (BATCH, FEATURES), "time": (STEPS, BATCH, FEATURES), "batch": (BATCH, STEPS, FEATURES)}[layout]


def per_gate(form, make, present=True):
    return [make() if present and (gate or "coupled" not in form) else -1 for gate in range(4)]


def lstm_weights(maker, form, kind, outputs):
    """Inputs 1 to 17 of a float or hybrid LSTM."""
    peepholes = per_gate(form, lambda: matrix(maker, (UNITS,), kind), "peepholes" in form)
    recurrence = ((UNITS,), "float") if "diagonal" in form else ((UNITS, outputs), kind)
    return [
        *per_gate(form, lambda: matrix(maker, (UNITS, FEATURES), kind)),
        *per_gate(form, lambda: matrix(maker, *recurrence)),
        *peepholes[:3],
        *per_gate(form, lambda: maker.weights((UNITS,))),
        *((matrix(maker, (outputs, UNITS), kind), maker.weights((outputs,))) if "projection" in form else (-1, -1)),
    ]


def add_lstm(maker, layout, inputs, output, settings, **fields):
    if layout == "step":
        maker.add("LSTM", inputs, [output], options("LSTM", **settings), **fields)
    else:
        table = options("UnidirectionalSequenceLSTM", timeMajor=layout == "time", **settings)
        maker.add("UNIDIRECTIONAL_SEQUENCE_LSTM", inputs, [output], table, **fields)


@pytest.mark.parametrize("kind", WEIGHT_KINDS)
@pytest.mark.parametrize("layout", ["step", "time", "batch"])
@pytest.mark.parametrize("form", [*LSTM_FORMS, "relu6", "diagonal"])
def test_float_lstm(form, layout, kind):
    maker = Maker()
    outputs = 6 if "projection" in form else UNITS
    if layout == "step":
        form = form.replace("diagonal", "")
    inputs = [maker.input(sequence_shape(layout)), *lstm_weights(maker, form, kind, outputs)]
    inputs += [maker.variable((BATCH, outputs)), maker.variable((BATCH, UNITS))]
    inputs += per_gate(form, lambda: maker.weights((UNITS,)), "normalised" in form)
    settings = {"fusedActivationFunction": RELU6 if form == "relu6" else TANH, "cellClip": 1.2, "projClip": 0.9}
    settings["asymmetricQuantizeInputs"] = kind == "asymmetric"
    if form == "diagonal":
        settings["diagonalRecurrentTensors"] = True
    add_lstm(maker, layout, inputs, maker.tensor(), settings)
    check(maker)


@pytest.mark.parametrize("layout", ["step", "time", "batch"])
@pytest.mark.parametrize("form", LSTM_FORMS)
def test_integer_lstm(form, layout):
    maker = Maker()
    # With peepholes, TensorFlow's kernel is right only if there are as many outputs as units.
    outputs = 6 if form == "projection" else UNITS
    state = ("int8", 1 / 120, 5)

    def bias(size=UNITS):
        return maker.weights((size,), "int32", 4e-5, low=-9000, high=9000)

    inputs = [
        maker.input(sequence_shape(layout), "int8", 0.011, -9),
        *per_gate(form, lambda: matrix(maker, (UNITS, FEATURES), "int8")),
        *per_gate(form, lambda: matrix(maker, (UNITS, outputs), "int8")),
        *per_gate(form, lambda: maker.weights((UNITS,), "int16", 2e-5), "peepholes" in form)[:3],
        *per_gate(form, bias),
        *((matrix(maker, (outputs, UNITS), "int8"), bias(outputs)) if "projection" in form else (-1, -1)),
        maker.variable((BATCH, outputs), *state),
        maker.variable((BATCH, UNITS), "int16", 2**-11),
        *per_gate(form, lambda: maker.weights((UNITS,), "int16", 4e-5), "normalised" in form),
    ]
    intermediates = [maker.tensor((0,), "int16", 1e-4 * (gate + 2)) for gate in range(4)]
    intermediates.append(maker.tensor((0,), *(("int8", 0.007) if "projection" in form else state)))
    settings = {"fusedActivationFunction": TANH, "cellClip": 1.2, "projClip": 0.9}
    add_lstm(maker, layout, inputs, maker.tensor((), *state), settings, intermediates=intermediates)
    check(maker)


# Merged outputs are left to time-major: otherwise TensorFlow's kernel looks for the state in the wrong place.
@pytest.mark.parametrize("kind", ["float", "symmetric"])
@pytest.mark.parametrize(
    ("form", "layout"),
    [
        *product(["", "coupled peepholes projection", "auxiliary weighted", "auxiliary"], ["time", "batch"]),
        ("merged", "time"),
    ],
)
def test_bidirectional_lstm(form, layout, kind):
    maker = Maker()
    outputs = 6 if "projection" in form else UNITS
    inputs = [maker.input(sequence_shape(layout))]
    inputs += lstm_weights(maker, form, kind, outputs) + lstm_weights(maker, form, kind, outputs)
    inputs += [maker.variable((BATCH, size)) for size in (outputs, UNITS, outputs, UNITS)]
    inputs.append(maker.input(sequence_shape(layout)) if "auxiliary" in form else -1)
    inputs += [matrix(maker, (UNITS, FEATURES), kind) if "weighted" in form else -1 for _ in range(8)]
    settings = {"fusedActivationFunction": TANH, "mergeOutputs": "merged" in form, "timeMajor": layout == "time"}
    results = [maker.tensor() for _ in range(1 if "merged" in form else 2)]
    maker.add("BIDIRECTIONAL_SEQUENCE_LSTM", inputs, results, options("BidirectionalSequenceLSTM", **settings))
    check(maker)


def test_basic_lstm():
    maker = Maker()
    inputs = [maker.input((BATCH, FEATURES)), maker.input((BATCH, UNITS))]
    inputs += [maker.weights((4 * UNITS, FEATURES + UNITS)), maker.weights((4 * UNITS,)), maker.input((BATCH, UNITS))]
    results = [maker.tensor() for _ in range(4)]
    maker.add("LSTM", inputs, results, options("LSTM", fusedActivationFunction=TANH, kernelType=1))
    maker.graph.outputs = results[:2]
    check(maker)


def rnn_operands(maker, kind):
    weights = [matrix(maker, (UNITS, size), kind) for size in (FEATURES, UNITS)]
    return [*weights, maker.weights((UNITS,)), maker.variable((BATCH, UNITS))]


@pytest.mark.parametrize("kind", WEIGHT_KINDS)
@pytest.mark.parametrize("layout", ["step", "time", "batch"])
@pytest.mark.parametrize("activation", [RELU, TANH])
def test_rnn(activation, layout, kind):
    maker = Maker()
    inputs = [maker.input(sequence_shape(layout)), *rnn_operands(maker, kind)]
    settings = {"fusedActivationFunction": activation, "asymmetricQuantizeInputs": kind == "asymmetric"}
    if layout == "step":
        maker.add("RNN", inputs, [maker.tensor()], options("RNN", **settings))
    else:
        table = options("SequenceRNN", timeMajor=layout == "time", **settings)
        maker.add("UNIDIRECTIONAL_SEQUENCE_RNN", inputs, [maker.tensor()], table)
    check(maker)


# TensorFlow's batch-major kernel overlooks an auxiliary input without weights.
@pytest.mark.parametrize(
    ("form", "layout"), [*product(["", "merged", "auxiliary weighted"], ["time", "batch"]), ("auxiliary", "time")]
)
def test_bidirectional_rnn(form, layout):
    maker = Maker()
    inputs = [maker.input(sequence_shape(layout)), *rnn_operands(maker, "float"), *rnn_operands(maker, "float")]
    inputs.append(maker.input(sequence_shape(layout)) if "auxiliary" in form else -1)
    inputs += [maker.weights((UNITS, FEATURES)) if "weighted" in form else -1 for _ in range(2)]
    settings = {"fusedActivationFunction": TANH, "mergeOutputs": "merged" in form, "timeMajor": layout == "time"}
    results = [maker.tensor() for _ in range(1 if "merged" in form else 2)]
    maker.add("BIDIRECTIONAL_SEQUENCE_RNN", inputs, results, options("BidirectionalSequenceRNN", **settings))
    check(maker)


@pytest.mark.parametrize("kind", [*WEIGHT_KINDS, "integer"])
@pytest.mark.parametrize("rank", [1, 2])
def test_svdf(rank, kind):
    maker = Maker()
    filters, memory = UNITS * rank, 3
    if kind == "integer":
        inputs = [maker.input((BATCH, FEATURES), "int8", 0.01, 4), matrix(maker, (filters, FEATURES), kind)]
        inputs += [maker.weights((filters, memory), "int16", 1e-4, low=-4000, high=4000)]
        inputs += [maker.weights((UNITS,), "int32", 2e-8, low=-(10**7), high=10**7)]
        inputs += [maker.variable((BATCH, filters * memory), "int16", 2e-4)]
        output = maker.tensor((), "int8", 0.007, -20)
    else:
        inputs = [
            maker.input((BATCH, FEATURES)),
            *(matrix(maker, (filters, size), kind) for size in (FEATURES, memory)),
        ]
        inputs += [maker.weights((UNITS,)), maker.variable((BATCH, filters * memory))]
        output = maker.tensor()
    table = options("SVDF", rank=rank, fusedActivationFunction=RELU, asymmetricQuantizeInputs=kind == "asymmetric")
    maker.add("SVDF", inputs, [output], table)
    check(maker)
