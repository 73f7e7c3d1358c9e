"""Operators and encodings that TensorFlow's converter emits no longer, or only from other frameworks."""

import numpy as np
import pytest
from flatbuffers import flexbuffers
from tensorflow.lite.python import schema_py_generated as schema
from tflite_maker import Maker, options
from tflite_peer import assert_agree

RELU, RELU6 = 1, 3
QUANTISED = {"uint8": ("uint8", 0.043, 117), "int8": ("int8", 0.043, -11), "int16": ("int16", 2e-4)}
RESULTS = {"uint8": ("uint8", 0.061, 90), "int8": ("int8", 0.061, 7), "int16": ("int16", 3e-4)}
WINDOW = {"strideH": 2, "strideW": 1, "fusedActivationFunction": RELU6}


@pytest.fixture
def maker():
    return Maker()


def check(maker):
    assert_agree(maker.content(), maker.runs())


def test_legacy_uint8(maker):
    def result():
        return [maker.tensor((), *RESULTS["uint8"])]

    def weights(*shape):
        return maker.weights(shape, "uint8", 0.003, 131)

    x, y = maker.input((2, 7, 6, 8), *QUANTISED["uint8"]), maker.input((2, 7, 6, 8), "uint8", 0.02, 3)
    bias = maker.weights((16,), "int32", 0.043 * 0.003, low=-9999, high=9999)
    maker.add("CONV_2D", [x, weights(16, 3, 3, 8), bias], result(), options("Conv2D", **WINDOW))
    table = options("DepthwiseConv2D", depthMultiplier=2, **WINDOW)
    maker.add("DEPTHWISE_CONV_2D", [x, weights(1, 3, 3, 16), bias], result(), table)
    shape = maker.constant([2, 14, 6, 16])
    maker.add("TRANSPOSE_CONV", [shape, weights(16, 3, 3, 8), x, bias], result(), options("TransposeConv", **WINDOW))
    maker.add("FULLY_CONNECTED", [x, weights(16, 48), bias], result(), options("FullyConnected"))
    maker.add("CONCATENATION", [x, y], result(), options("Concatenation", axis=-1))
    maker.add("MEAN", [x, maker.constant([1, 2])], result(), options("Reducer", keepDims=True))
    maker.add("SUM", [x, maker.constant([3])], result(), options("Reducer"))
    for name in ("ADD", "SUB", "MUL", "PRELU"):
        maker.add(name, [x, y], result())
    for name in ("RELU", "RELU6", "RELU_N1_TO_1", "HARD_SWISH", "QUANTIZE"):
        maker.add(name, [x], result())
    maker.add("LEAKY_RELU", [x], result(), options("LeakyRelu", alpha=0.3))
    for name in ("AVERAGE_POOL_2D", "MAX_POOL_2D"):
        table = options("Pool2D", filterHeight=3, filterWidth=2, **WINDOW)
        maker.add(name, [x], [maker.tensor((), *QUANTISED["uint8"])], table)
    table = options("ResizeBilinear", alignCorners=True)
    maker.add("RESIZE_BILINEAR", [x, maker.constant([9, 17])], [maker.tensor((), *QUANTISED["uint8"])], table)
    maker.add("SOFTMAX", [x], [maker.tensor((), "uint8", 1 / 256)], options("Softmax", beta=0.7))
    maker.add("LOG_SOFTMAX", [x], [maker.tensor((), "uint8", 1 / 16, 255)])
    maker.add("LOGISTIC", [x], [maker.tensor((), "uint8", 1 / 256)])
    maker.add("TANH", [x], [maker.tensor((), "uint8", 1 / 128, 128)])
    maker.add("L2_NORMALIZATION", [x], [maker.tensor((), "uint8", 1 / 128, 128)], options("L2Norm"))
    maker.add("GREATER", [x, y], [maker.tensor((), "bool")])
    # A smaller numerator would make TensorFlow's kernel shift by more than 31 bits.
    maker.add("DIV", [maker.input((300,), "uint8", 0.05, low=16, high=255) for _ in range(2)], result(), options("Div"))
    check(maker)


@pytest.mark.parametrize("source", QUANTISED)
def test_requantisation(maker, source):
    x = maker.input((500,), *QUANTISED[source])
    for target in ("int8", "int16" if source == "int16" else "uint8"):
        maker.add("QUANTIZE", [x], [maker.tensor((), *RESULTS[target])])
    check(maker)


@pytest.mark.parametrize("dtype", ["int8", "int16"])
@pytest.mark.parametrize("span", [0.7, 4, 8, 11.3, 60])
def test_functions_of_every_stored_value(maker, dtype, span):
    """`span` is the largest real input."""
    limits = np.iinfo(dtype)
    stored = np.arange(limits.min, limits.max + 1).astype(dtype)
    steps, asymmetric = -limits.min, dtype == "int8"
    x = maker.input(stored.shape, dtype, span / steps, 13 * asymmetric)
    positive = maker.input(stored.shape, dtype, span / steps, limits.min * asymmetric)
    rows = maker.input((stored.size // 8, 8), dtype, span / steps)

    def add(name, source, largest, zero_point=0, table=None):
        maker.add(name, [source], [maker.tensor((), dtype, largest / steps, zero_point * asymmetric)], table)

    for name in ("ABS", "RELU", "RELU6", "EXP", *(("HARD_SWISH", "RELU_N1_TO_1", "RELU_0_TO_1") * asymmetric)):
        add(name, x, span * 0.83, -20)
    add("LEAKY_RELU", x, span * 0.83, -20, options("LeakyRelu", alpha=0.1))
    add("TANH", x, 1)
    add("LOGISTIC", x, 0.5 if asymmetric else 1, -128)
    add("SOFTMAX", rows, 0.5 if asymmetric else 1, -128, options("Softmax", beta=1))
    for name in ("LOG", "RSQRT"):
        add(name, positive, 6)
    above_zero = np.maximum(stored, 1 + limits.min * asymmetric)
    runs = [[stored, above_zero, maker.rng.permutation(stored).reshape(-1, 8)] for _ in range(3)]
    assert_agree(maker.content(), runs)


def test_int16_with_int32_biases(maker):
    x = maker.input((2, 5, 5, 8), *QUANTISED["int16"])
    narrow = {"quantizedBiasType": schema.TensorType.INT32}
    for bias in (maker.weights((6,), "int32", 2e-7, low=-(10**6), high=10**6), -1):
        result = maker.tensor((), *RESULTS["int16"])
        maker.add(
            "FULLY_CONNECTED",
            [x, maker.weights((6, 40), "int8", 0.001), bias],
            [result],
            options("FullyConnected", **narrow),
        )
    filters = maker.weights((6, 3, 3, 8), "int8", [0.001] * 6)
    inputs = [x, filters, maker.weights((6,), "int32", [2e-7] * 6, low=-(10**6), high=10**6)]
    maker.add("CONV_2D", inputs, [maker.tensor((), *RESULTS["int16"])], options("Conv2D", **WINDOW, **narrow))
    check(maker)


def test_rare_operators(maker):
    x = maker.input((2, 5, 6, 7), low=-8, high=8)
    maker.add("L2_POOL_2D", [x], [maker.tensor()], options("Pool2D", filterHeight=3, filterWidth=2, **WINDOW))
    maker.add("FAKE_QUANT", [x], [maker.tensor()], options("FakeQuant", min=-3.3, max=7, numBits=5))
    maker.add("GELU", [x], [maker.tensor()], options("Gelu"))
    maker.add("RELU_0_TO_1", [x], [maker.tensor()])
    maker.add("BROADCAST_TO", [x, maker.constant([3, 2, 5, 6, 7])], [maker.tensor()])
    maker.add("LOGICAL_NOT", [maker.input((9,), "bool", low=0, high=1)], [maker.tensor((), "bool")])
    maker.add("RANK", [x], [maker.tensor((), "int32")])
    maker.add("SQUEEZE", [maker.input((1, 3, 1, 1))], [maker.tensor()], options("Squeeze", squeezeDims=[0, -1]))
    maker.add("RESHAPE", [x], [maker.tensor()], options("Reshape", newShape=[7, -1]))
    bounds = [maker.constant(values) for values in ([0, 1, -4, 2], [2, 3, 2, 4], [1, 2, 1, 1])]
    maker.add("STRIDED_SLICE", [x, *bounds], [maker.tensor()], options("StridedSlice", offset=True))
    maker.add(
        "DILATE", [x, maker.constant([1, 2, 3, 1]), maker.constant(7, "float32")], [maker.tensor()], options("Dilate")
    )
    quantised = maker.input((9, 40), *QUANTISED["int8"])
    maker.add("BATCH_MATMUL", [quantised, quantised], [maker.tensor((), "int32")], options("BatchMatMul", adjY=True))
    maker.add("GELU", [quantised], [maker.tensor((), *RESULTS["int8"])], options("Gelu"))
    check(maker)


@pytest.mark.parametrize("source", ["float32", "int8"])
def test_int4_weights(maker, source):
    def result():
        return [maker.tensor() if source == "float32" else maker.tensor((), *RESULTS["int8"])]

    x = maker.input((2, 5, 5, 3), *(("float32",) if source == "float32" else QUANTISED["int8"]))
    scales = np.array([0.02, 0.03, 0.05])
    bias = (
        maker.weights((3,)) if source == "float32" else maker.weights((3,), "int32", scales * 0.043, low=-99, high=99)
    )
    maker.add("CONV_2D", [x, maker.int4_weights((3, 3, 3, 3), scales), bias], result(), options("Conv2D", **WINDOW))
    maker.add("FULLY_CONNECTED", [x, maker.int4_weights((7, 15), 0.04), -1], result(), options("FullyConnected"))
    maker.add("DEQUANTIZE", [maker.int4_weights((3, 5), 0.5)], [maker.tensor()])
    check(maker)


def sparse_level(dense_size=0, segments=None, indices=None):
    level = schema.DimensionMetadataT()
    level.denseSize = dense_size
    if segments is not None:
        level.format = schema.DimensionType.SPARSE_CSR
        level.arraySegmentsType, level.arraySegments = schema.SparseIndexVector.Int32Vector, schema.Int32VectorT()
        level.arrayIndicesType, level.arrayIndices = schema.SparseIndexVector.Uint8Vector, schema.Uint8VectorT()
        level.arraySegments.values, level.arrayIndices.values = list(segments), list(indices)
    return level


@pytest.mark.parametrize("block", [(1, 1), (1, 4), (2, 4)])
def test_sparse_weights(maker, block):
    shape = (6, 16)
    present = maker.rng.random(np.floor_divide(shape, block)) < 0.4
    blocked = [axis for axis in (0, 1) if block[axis] > 1]
    sparsity = schema.SparsityParametersT()
    sparsity.traversalOrder, sparsity.blockMap = list(range(2 + len(blocked))), blocked
    rows = sparse_level(segments=[0, *np.cumsum(present.sum(1))], indices=np.nonzero(present)[1])
    sparsity.dimMetadata = [sparse_level(len(present)), rows, *(sparse_level(block[axis]) for axis in blocked)]
    weights = maker.stored(maker.random((present.sum(), *block)), shape, sparsity=sparsity)
    maker.add("DENSIFY", [weights], [maker.tensor(shape)])
    maker.add("FULLY_CONNECTED", [maker.input((3, 16)), weights, -1], [maker.tensor()], options("FullyConnected"))
    check(maker)


def test_lookups(maker):
    ids = maker.input((5,), "int32", low=0, high=8)
    for table in (
        maker.weights((9, 2, 3)),
        maker.weights((9, 4), "int8", 0.1),
        maker.weights((9, 4), "int8", np.arange(1, 10)),
    ):
        maker.add("EMBEDDING_LOOKUP", [ids, table], [maker.tensor()])
    maker.add("EMBEDDING_LOOKUP", [ids, maker.int4_weights((9, 4), 0.3)], [maker.tensor()])
    keys = maker.constant([-3, 1, 2, 5, 8])
    maker.add("HASHTABLE_LOOKUP", [ids, keys, maker.weights((5, 3))], [maker.tensor(), maker.tensor((), "uint8")])
    places = [maker.constant([[0, 0, 0], [0, 0, 1], [0, 1, 0], [2, 0, 0], [2, 0, 1]]), maker.constant([3, 2, 2])]
    inputs = [ids, *places, maker.input((5,), low=0.5, high=2), maker.weights((9, 2, 3))]
    for combiner in range(3):
        maker.add(
            "EMBEDDING_LOOKUP_SPARSE", inputs, [maker.tensor()], options("EmbeddingLookupSparse", combiner=combiner)
        )
    check(maker)


@pytest.mark.parametrize("settings", [{}, {"use_regular_nms": True, "detections_per_class": 4}])
def test_detection_postprocess(maker, settings):
    settings |= {"max_detections": 9, "max_classes_per_detection": 1, "num_classes": 5}
    settings |= {"nms_score_threshold": 0.3, "nms_iou_threshold": 0.4}
    settings |= {"y_scale": 10.0, "x_scale": 9.0, "h_scale": 5.0, "w_scale": 4.0}
    inputs = [maker.input((1, 60, 4)), maker.input((1, 60, 6)), maker.weights((60, 4), low=0.1, high=0.9)]
    encoded = list(flexbuffers.Dumps(settings))
    maker.add("TFLite_Detection_PostProcess", inputs, [maker.tensor() for _ in range(4)], customOptions=encoded)
    check(maker)


@pytest.mark.parametrize("kind", ["SPARSE", "DENSE"])
def test_lsh_projection(maker, kind):
    table = options("LSHProjection", type=getattr(schema.LSHProjectionType, kind))
    seeds = maker.weights((3, 5))
    for shape, dtype in [((9,), "int32"), ((9, 3), "int8"), ((9, 3), "int32"), ((9, 7), "int32")]:
        items = maker.input(shape, dtype)
        for weights in ([], [maker.weights((9,))]):
            maker.add("LSH_PROJECTION", [seeds, items, *weights], [maker.tensor((), "int32")], table)
    check(maker)


def test_speech_front_end(maker):
    def add(name, inputs, **settings):
        return maker.add(name, inputs, [maker.tensor()], customOptions=list(flexbuffers.Dumps(settings)))

    wave = maker.input((1600, 2))
    add("AudioSpectrogram", [wave], window_size=128, stride=300, magnitude_squared=False)
    power = add("AudioSpectrogram", [wave], window_size=480, stride=160, magnitude_squared=True)
    limits = {"lower_frequency_limit": 20.0, "upper_frequency_limit": 4000.0}
    add("Mfcc", [power, maker.constant([16000])], **limits, filterbank_channel_count=40, dct_coefficient_count=13)
    check(maker)


def add_body(maker, name):
    """A graph that combines two scalars, or without a name takes the second."""
    maker.begin_graph()
    inputs = [maker.input(()), maker.input(())]
    if name:
        maker.add(name, inputs, [maker.tensor()])
    else:
        maker.graph.outputs = inputs[1:]


def test_stablehlo_arithmetic_and_padding(maker):
    x, y = maker.input((3, 4, 5)), maker.input((3, 4, 5))
    for name in ("ADD", "MULTIPLY", "MAXIMUM", "MINIMUM"):
        maker.add(f"STABLEHLO_{name}", [x, y], [maker.tensor()])
    table = options("StablehloPad", edgePaddingLow=[1, -2, 0], edgePaddingHigh=[-1, 3, 2], interiorPadding=[0, 2, 1])
    maker.add("STABLEHLO_PAD", [x, maker.constant(4, "float32")], [maker.tensor()], table)
    check(maker)


@pytest.mark.parametrize("body", ["ADD", "MULTIPLY", "MINIMUM", "MAXIMUM"])
def test_reduce_window(maker, body):
    inputs = [maker.input((2, 9, 8)), maker.constant({"ADD": 0, "MULTIPLY": 1}.get(body, 0.25), "float32")]
    window = {"windowDimensions": [1, 3, 2], "windowStrides": [1, 2, 3], "windowDilations": [1, 1, 2]}
    table = options(
        "StablehloReduceWindow", **window, baseDilations=[1, 2, 1], padding=[0, 0, 1, 2, -1, 1], bodySubgraphIndex=1
    )
    maker.add("STABLEHLO_REDUCE_WINDOW", inputs, [maker.tensor()], table)
    add_body(maker, f"STABLEHLO_{body}")
    check(maker)


@pytest.mark.parametrize(
    ("indices", "vector_axis", "offsets", "collapsed", "index_map", "sizes", "result"),
    [
        ((2, 3, 2), 2, [2, 3], [0], [1, 0], [1, 2, 2], (2, 3, 2, 2)),
        ((2, 4), 0, [0, 2], [1], [2, 1], [3, 1, 2], (3, 4, 2)),
        ((5, 1), 1, [1, 2], [0], [0], [1, 4, 3], (5, 4, 3)),
    ],
)
def test_stablehlo_gather(maker, indices, vector_axis, offsets, collapsed, index_map, sizes, result):
    axes = {"offsetDims": offsets, "collapsedSliceDims": collapsed, "startIndexMap": index_map}
    table = options("StablehloGather", **axes, indexVectorDim=vector_axis, sliceSizes=sizes)
    inputs = [maker.input((3, 4, 3)), maker.input(indices, "int64", low=0, high=5)]
    maker.add("STABLEHLO_GATHER", inputs, [maker.tensor(result)], table)
    check(maker)


@pytest.mark.parametrize("body", [None, "STABLEHLO_ADD", "STABLEHLO_MAXIMUM"])
def test_stablehlo_scatter(maker, body):
    inputs = [maker.input((3, 4, 2)), maker.input((2, 3, 2), "int32", low=0, high=3), maker.input((2, 3, 2, 2))]
    axes = {"updateWindowDims": [2, 3], "insertedWindowDims": [0], "scatterDimsToOperandDims": [1, 0]}
    table = options("StablehloScatter", **axes, indexVectorDim=2, updateComputationSubgraphIndex=1)
    maker.add("STABLEHLO_SCATTER", inputs, [maker.tensor()], table)
    add_body(maker, body)
    check(maker)


@pytest.mark.parametrize(("algorithm", "words"), [("PHILOX", 2), ("PHILOX", 3), ("THREEFRY", 2)])
def test_random_bits(maker, algorithm, words):
    state = maker.input((words,), "uint64")
    table = options("StablehloRngBitGenerator", algorithm=getattr(schema.RngAlgorithm, algorithm))
    for dtype in ("uint32", "uint64"):
        maker.add(
            "STABLEHLO_RNG_BIT_GENERATOR",
            [state],
            [maker.tensor((words,), "uint64"), maker.tensor((3, 3), dtype)],
            table,
        )
    check(maker)


def test_composite(maker):
    table = options("StableHLOComposite", name="test.product", decompositionSubgraphIndex=1, compositeAttributes=[0])
    maker.add("STABLEHLO_COMPOSITE", [maker.input((2, 3)), maker.input((2, 3))], [maker.tensor((2, 3))], table)
    add_body(maker, "MUL")
    check(maker)
