"""What ONNX's own node tests leave out: old opsets, com.microsoft, and what ONNX Runtime's quantiser writes."""

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from onnxruntime import quantization

RANDOM = np.random.default_rng(0)


def floats(*shape):
    return RANDOM.standard_normal(shape, "f4")


def positive(*shape):
    return RANDOM.random(shape, "f4") + 0.5


def octets(*shape):
    return RANDOM.integers(0, 256, shape, "u1")


def f32(*values):
    return np.array(values, "f4")


def make_model(opset, nodes, feed, constants, outputs):
    inputs = [
        helper.make_tensor_value_info(k, helper.np_dtype_to_tensor_dtype(v.dtype), v.shape) for k, v in feed.items()
    ]
    stored = [numpy_helper.from_array(np.asarray(values), name) for name, values in constants.items()]
    graph = helper.make_graph(nodes, "test", inputs, [onnx.ValueInfoProto(name=name) for name in outputs], stored)
    opsets = [helper.make_opsetid("", opset), helper.make_opsetid("com.microsoft", 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=10)


def case(op, opset, *operands, outputs=1, **attributes):
    """The first operand is fed, the others are constants, and None is omitted. Opset 0 is com.microsoft."""
    names = ["" if value is None else f"x{i}" for i, value in enumerate(operands)]
    constants = {name: value for name, value in zip(names[1:], operands[1:], strict=True) if name}
    results = [f"y{i}" for i in range(outputs)]
    node = helper.make_node(op, names, results, domain="" if opset else "com.microsoft", **attributes)
    feed = {"x0": operands[0]}
    return pytest.param(make_model(opset or 17, [node], feed, constants, results), feed, id=f"{op}-{opset}")


def recurrent(op, gates, *more, directions=2, **attributes):
    weights = [floats(directions, gates * 4, size) / 2 for size in (3, 4)]
    direction = "bidirectional" if directions == 2 else "reverse"
    bias, lengths, hidden = floats(directions, gates * 8), np.array([5, 3], "i4"), floats(directions, 2, 4)
    operands = [floats(5, 2, 3), *weights, bias, lengths, hidden, *more]
    return case(op, 14, *operands, outputs=3 if op == "LSTM" else 2, hidden_size=4, direction=direction, **attributes)


IMAGE = floats(2, 4, 7, 6)
SCALE, ZERO = np.float32(0.05), np.uint8(120)
NOTHING = f32()

CASES = [
    case("BatchNormalization", 7, IMAGE, *(positive(4, 7, 6) for _ in range(4)), spatial=0),
    case("BatchNormalization", 9, floats(3, 4), *(positive(4) for _ in range(4))),
    case("Clip", 7, IMAGE, min=-0.5),
    case("Clip", 13, np.arange(-5, 5), 3, 1),
    case("Gemm", 7, floats(3, 2), floats(3, 4), floats(2, 1), transA=1, alpha=0.5, beta=2.0),
    case("Hardmax", 11, IMAGE, axis=2),
    case("LogSoftmax", 11, IMAGE, axis=-2),
    case("Softmax", 7, IMAGE),
    case("Pad", 7, IMAGE, pads=[0, 0, 1, -2, 0, 0, 2, 1], value=1.5),
    case("Pad", 11, IMAGE, [0, 0, 2, 1, 0, 0, -1, 3], mode="reflect"),
    case("ReduceSum", 11, IMAGE, axes=[-1, 1], keepdims=0),
    case("ReduceL2", 13, np.arange(12).reshape(3, 4), axes=[1]),
    case("Slice", 9, IMAGE, starts=[1, -4], ends=[1000, -1], axes=[1, 3]),
    case("Split", 11, IMAGE, axis=2, split=[3, 0, 4], outputs=3),
    case("Squeeze", 11, floats(1, 3, 1), axes=[-1]),
    case("Unsqueeze", 11, floats(3, 2), axes=[-1, 0]),
    case("TopK", 9, IMAGE, k=2, axis=1, outputs=2),
    case("Upsample", 7, IMAGE, scales=[1.0, 1, 2, 1.5], mode="linear"),
    case("Upsample", 9, IMAGE, f32(1, 1, 2.5, 3)),
    case("Resize", 10, IMAGE, f32(1, 1, 0.6, 1.7)),
    case("Resize", 10, IMAGE, f32(1, 1, 0.6, 1.7), mode="linear"),
    case("Resize", 11, IMAGE, NOTHING, NOTHING, [2, 4, 10, 4], coordinate_transformation_mode="tf_half_pixel_for_nn"),
    case("Resize", 13, floats(1, 1, 10, 10), None, f32(1, 1, 0.7, 0.3), mode="linear"),
    case("Resize", 13, IMAGE, None, None, [2, 4, 1, 9], mode="cubic",
         coordinate_transformation_mode="pytorch_half_pixel"),
    case("Conv", 11, floats(2, 4, 9), floats(6, 2, 3), floats(6), group=2, strides=[2], auto_pad="SAME_LOWER"),
    case("Conv", 11, floats(1, 2, 4, 5, 6), floats(3, 2, 2, 3, 2), dilations=[2, 1, 1], pads=[1, 0, 1, 0, 2, 0]),
    case("ConvTranspose", 11, IMAGE, floats(4, 3, 3, 2), floats(6), group=2, strides=[2, 3], output_padding=[1, 2]),
    case("ConvTranspose", 11, floats(1, 2, 5), floats(2, 3, 4), strides=[2], output_shape=[9]),
    case("MaxPool", 12, IMAGE, kernel_shape=[3, 2], pads=[1, 1, 1, 0], strides=[2, 2], ceil_mode=1, outputs=2),
    case("MaxPool", 12, floats(2, 2, 3, 4, 5), kernel_shape=[2, 2, 2], storage_order=1, outputs=2),
    case("AveragePool", 7, IMAGE, kernel_shape=[3, 3], auto_pad="SAME_UPPER", count_include_pad=1),
    case("GlobalLpPool", 7, IMAGE, p=3),
    case("InstanceNormalization", 7, floats(2, 3, 9), floats(3), floats(3)),
    case("GridSample", 16, IMAGE, floats(2, 5, 5, 2), mode="bilinear", padding_mode="reflection"),
    case("GridSample", 16, IMAGE, floats(2, 5, 5, 2), mode="bicubic", padding_mode="reflection", align_corners=1),
    case("RoiAlign", 10, IMAGE, f32([0, 0, 5, 6], [-3, 2, 9, 2.2]), [1, 0], output_height=2, output_width=3),
    case("Einsum", 12, floats(2, 3, 4), floats(1, 4, 5), floats(5, 5), equation="...ij,...jk,kk->k...i"),
    case("Einsum", 12, floats(2, 3), floats(4, 1), equation="bA,cA"),
    case("STFT", 17, floats(2, 40, 1), 5, floats(12)),
    case("SimplifiedLayerNormalization", 17, IMAGE, floats(6)),
    recurrent("RNN", 1, activations=["Relu", "LeakyRelu"], activation_alpha=[0.3]),
    case("ScaledTanh", 9, IMAGE, alpha=1.7, beta=0.6),
    recurrent("RNN", 1, directions=1, activations=["ScaledTanh"], activation_alpha=[1.7], activation_beta=[0.6]),
    recurrent("GRU", 3, linear_before_reset=1),
    recurrent("GRU", 3, directions=1, clip=0.8),
    recurrent("LSTM", 4, floats(2, 2, 4), floats(2, 12)),
    recurrent("LSTM", 4, directions=1, input_forget=1),
    case("BiasGelu", 0, IMAGE, floats(6)),
    case("FastGelu", 0, IMAGE, floats(6)),
    case("QuickGelu", 0, IMAGE, alpha=1.0),
    case("FusedConv", 0, IMAGE, floats(4, 4, 1, 1), floats(4), IMAGE, activation="Clip", activation_params=[0.0, 2]),
    case("FusedGemm", 0, floats(2, 3), floats(3, 4), floats(4), activation="LeakyRelu", activation_alpha=0.2),
    case("FusedMatMul", 0, floats(3, 2, 4), floats(2, 5, 4), transBatchA=1, transB=1, alpha=0.5),
    case("SkipLayerNormalization", 0, floats(2, 3, 8), floats(2, 3, 8), floats(8), floats(8), floats(8)),
    case("SkipSimplifiedLayerNormalization", 0, floats(2, 3, 8), floats(2, 3, 8), floats(8)),
    case("MatMulNBits", 0, floats(2, 40), octets(5, 3, 8), positive(15), octets(10), K=40, N=5, bits=4, block_size=16),
    case("MatMulNBits", 0, floats(2, 32), octets(5, 2, 8), positive(10), K=32, N=5, bits=4, block_size=16),
    case("DynamicQuantizeMatMul", 0, floats(2, 3, 8), octets(8, 5), positive(5), octets(5), floats(5)),
    case("MatMulIntegerToFloat", 0, octets(3, 8), octets(8, 5), SCALE, positive(5), ZERO, octets(5), floats(5)),
    case("QLinearWhere", 0, floats(9) > 0, octets(9), SCALE, ZERO, octets(9), SCALE * 2, ZERO, SCALE * 2, ZERO),
    case("QLinearGlobalAveragePool", 0, octets(1, 3, 3, 4), SCALE, ZERO, SCALE, ZERO, channels_last=1),
]  # fmt: skip


@pytest.mark.parametrize(("model", "feed"), CASES)
def test_operator(assert_agrees, model, feed):
    assert_agrees(model, [feed], steps=int(model.graph.node[0].op_type.startswith("QLinear")))


NETWORK = """
    network (float[2, 3, 12, 12] image) => (float[2, 6] classes, float[1, 2, 5] state) {
        a = Conv <pads = [1, 1, 1, 1]> (image, w1, b1)
        b = Relu(a)
        c = Conv <pads = [1, 1, 1, 1], group = 8> (b, w2, b1)
        d = LeakyRelu(c)
        e = Sigmoid(d)
        f = Mul(d, e)
        g = Add(f, b)
        h = MaxPool <kernel_shape = [2, 2], strides = [2, 2]> (g)
        i = AveragePool <kernel_shape = [2, 2], strides = [2, 2]> (d)
        j = Concat <axis = 1> (h, i)
        k = GlobalAveragePool(j)
        l = Flatten(k)
        m = Gemm <transB = 1> (l, w3, b1)
        n = MatMul(m, w4)
        classes = Softmax(n)
        o = Reshape(j, steps)
        "", state = LSTM <hidden_size = 5> (o, w5, w6)
    }"""


@pytest.fixture
def network(tmp_path):
    shapes = {
        "w1": (8, 3, 3, 3),
        "w2": (8, 1, 3, 3),
        "w3": (8, 16),
        "w4": (8, 6),
        "w5": (1, 20, 36),
        "w6": (1, 20, 5),
        "b1": (8,),
    }
    random = np.random.default_rng(1)
    graph = onnx.parser.parse_graph(NETWORK)
    graph.initializer.extend(numpy_helper.from_array(random.standard_normal(v, "f4") / 5, k) for k, v in shapes.items())
    graph.initializer.append(numpy_helper.from_array(np.array([16, 2, 36]), "steps"))
    path = tmp_path / "float.onnx"
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10), path)
    return path, [{"image": random.standard_normal((2, 3, 12, 12), "f4")} for _ in range(3)]


# Where these tests ask for 7-bit weights, ONNX Runtime's own sums would otherwise saturate on CPUs without VNNI.


class Calibration(quantization.CalibrationDataReader):
    def __init__(self, feeds):
        self.feeds = iter(feeds)

    def get_next(self):
        return next(self.feeds, None)


@pytest.mark.parametrize("per_channel", [False, True])
@pytest.mark.parametrize(
    ("form", "activations", "weights"),
    [
        ("QOperator", "QUInt8", "QUInt8"),
        ("QOperator", "QInt8", "QInt8"),
        ("QDQ", "QUInt8", "QInt8"),
        ("QDQ", "QInt8", "QInt8"),
        ("QDQ", "QUInt16", "QInt8"),
        ("QDQ", "QInt8", "QInt4"),
    ],
)
def test_static_quantisation(assert_agrees, network, form, activations, weights, per_channel):
    path, feeds = network
    result = path.with_name("quantised.onnx")
    types = {"activation_type": quantization.QuantType[activations], "weight_type": quantization.QuantType[weights]}
    quantization.quantize_static(
        path,
        result,
        Calibration(feeds),
        quantization.QuantFormat[form],
        per_channel=per_channel,
        reduce_range=form == "QOperator",
        **types,
    )
    assert_agrees(result, feeds, share=0.02)


@pytest.mark.parametrize("per_channel", [False, True])
def test_dynamic_quantisation(assert_agrees, network, per_channel):
    path, feeds = network
    result = path.with_name("quantised.onnx")
    quantization.quantize_dynamic(path, result, per_channel=per_channel, reduce_range=True)
    assert_agrees(result, feeds, share=0.02)
