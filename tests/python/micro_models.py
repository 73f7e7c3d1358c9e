"""Seeded random models for the microcontroller tests. Each has many small branches, so one build tries many shapes."""

import numpy as np
from micro_net import Net, byte, real
from models import onnx_model
from onnx import TensorProto, helper


def layers(dtype, seed):
    """Convolutions, dense layers and pools. They come in chains, so that outputs get to overlap inputs."""
    net = Net(dtype, seed)
    for _ in range(10):
        x = net.image()
        for _ in range(2):
            depth, dilations = net.shape(x)[3], net.pick((1, 1), (1, 1), (1, 1), (2, 1), (2, 3))
            kind = net.pick("plain", "plain", "plain", "depthwise", "depthwise", "grouped", "pool")
            if kind == "pool":
                x = net.pool(x, net.pick("MAX_POOL_2D", "AVERAGE_POOL_2D"), *net.window())
            elif kind == "depthwise":
                multiplier = net.pick(1, 1, 1, 2) if depth > 1 else 9
                x = net.conv(x, depth * multiplier, *net.window(), dilations, depthwise=True)
            elif kind == "grouped" and depth % 2 == 0:
                x = net.conv(x, 6, *net.window(), dilations, groups=2)
            else:
                x = net.conv(x, net.pick(1, 3, 8, 16, 33, 40), *net.window(), dilations)
    for _ in range(4):
        x = net.input(net.pick(1, 1, 2, 5), net.pick(1, 3, 4, 17, 70, 600))
        net.dense(net.dense(x, net.pick(2, 7, 36, 65)), net.pick(1, 4, 10, 40))
    return net.bytes()


def few_layers(dtype, seed):
    """One of each kind, with few weights beside its structure."""
    net = Net(dtype, seed)
    x = net.conv(net.input(1, 5, 4, 1), 2, depthwise=True, same=True)
    x = net.conv(net.conv(net.conv(x, 2, depthwise=True, same=True), 4, (2, 1), groups=2), 3, (1, 3), same=True)
    net.dense(net.moved("RESHAPE", [x, net.integers([-1, 3])], [int(np.prod(net.shape(x))) // 3, 3]), 2)
    net.dense(net.input(1, 3), 2)
    return net.bytes()


def residual_blocks(dtype, seed):
    """One chain, whose arena is as tight as the overlaps allow."""
    net = Net(dtype, seed)
    x = net.conv(net.input(1, 13, 11, 3), 8)
    for channels in (40, 12):
        x = net.binary("ADD", x, net.conv(x, net.shape(x)[3], same=True))
        wide = net.conv(net.conv(x, channels, (1, 1)), channels, depthwise=True, same=True)
        x = net.binary(
            "ADD", net.conv(wide, channels, (1, 1), (2, 2), same=True), net.conv(x, channels, (3, 3), (2, 2), same=True)
        )
    net.pool(net.conv(x, 36, (1, 1)), "MAX_POOL_2D", (2, 2), (1, 1))
    return net.bytes()


def wide_layers(dtype, seed):
    """One tall image, through layers of any window that are wider than the first and the last."""
    net = Net(dtype, seed)
    x = net.conv(net.input(1, 61, net.pick(5, 8, 13), 2), 8, *net.window(), same=True)
    for _ in range(2):
        wide = net.conv(net.conv(x, 40, (1, 1)), 40, dilations=(net.pick(1, 2), 1), depthwise=True, same=True)
        x = net.binary(
            net.pick("ADD", "SUB", "MUL"), net.conv(net.add("HARD_SWISH", [wide], net.shape(wide)), 8, (1, 1)), x
        )
        x = net.pool(net.conv(x, 8, *net.window()), net.pick("MAX_POOL_2D", "AVERAGE_POOL_2D"), (2, 1), (1, 1))
    net.add("MEAN", [net.conv(x, 36, (1, 1)), net.integers([1, 2])], [1, 36], {0: byte(0)})
    return net.bytes()


def small_operators(dtype, seed):
    """The others that both the compiler and the interpreter have."""
    net = Net(dtype, seed)
    for op in ("ADD", "SUB", "MUL"):
        a = net.image()
        net.binary(op, a, net.input(*net.shape(a), scale=net.pick(None, net.scale(a))))
        net.binary(op, net.constant(net.shape(a)[3]), a)
        net.binary(op, net.input(2, 1, 5), net.input(3, 1))
        net.binary(op, net.image(), net.constant())
    for op in ("RELU", "RELU6", "LEAKY_RELU", *(("LOGISTIC", "TANH") if dtype != "int16" else ())):
        details = {"scale": 1 / 128} if op in ("LOGISTIC", "TANH") else {}
        net.add(op, [net.input(3, 70)], [3, 70], {0: real(0.2)} if op == "LEAKY_RELU" else None, **details)
    for op in ("MAX_POOL_2D", "AVERAGE_POOL_2D"):
        net.pool(net.image(22), op, (3, 2), (2, 1))
    net.softmax(net.input(3, 11))
    x = net.input(2, 3, 4, 5)
    net.add("MEAN", [x, net.integers([1, -2])], [2, 5], {0: byte(0)})
    net.moved("TRANSPOSE", [x, net.integers([0, 3, 1, 2])], [2, 5, 3, 4])
    net.moved("PAD", [x, net.integers([[0, 0], [1, 2], [0, 1], [3, 0]])], [2, 6, 5, 8])
    bounds = [net.integers(values) for values in ([1, 0, -1, 1], [0, 0, 0, 9], [1, 1, -1, 2])]
    net.moved("STRIDED_SLICE", [x, *bounds], [3, 3, 2], {1: 2, 4: 1})
    other = net.input(2, 3, 1, 5, **net.quantization(x))
    net.moved("CONCATENATION", [x, other, x], [2, 3, 9, 5], {0: -2})
    net.moved("PACK", [other, other], [2, 2, 3, 1, 5], {0: 2, 1: 1})
    # Keras flattens by computing the new shape.
    shape = net.add("SHAPE", [x], [4], dtype="int32")
    batch = net.add("STRIDED_SLICE", [shape, *(net.integers([n]) for n in (0, 1, 1))], [], {4: 1}, dtype="int32")
    net.moved("RESHAPE", [x, net.add("PACK", [batch, net.integers(60)], [2], {0: 2}, dtype="int32")], [2, 60])
    if dtype == "float32":
        stored = net.add("QUANTIZE", [net.input(50)], [50], dtype="uint8", scale=0.003)
        net.add("DEQUANTIZE", [net.add("QUANTIZE", [stored], [50], dtype="int16", scale=1e-4)], [50])
    else:
        net.add("QUANTIZE", [net.input(50)], [50], dtype="int8")
    if dtype != "int16":
        net.lstm(net.lstm(net.input(2, 3, 7), 5, time_major=False), 9, time_major=True)
    return net.bytes()


def rarer_operators(dtype, seed):
    net = Net(dtype, seed)
    x = net.input(2, 3, 4, 5)
    net.binary("SQUARED_DIFFERENCE", x, net.input(4, 5))
    net.binary("PRELU", x, net.constant(5))
    net.moved("MAXIMUM", [x, net.input(5, **net.quantization(x))], [2, 3, 4, 5])
    net.moved("REDUCE_MAX", [x, net.integers([1])], [2, 4, 5])
    net.add("ARG_MAX", [x, net.integers(2)], [2, 3, 5], dtype=net.pick("int32", "int64"))
    net.moved("GATHER", [x, net.integers([2, 0, 2, 1])], [2, 4, 4, 5], {0: 1})
    net.moved("NEAREST", [x, net.integers([6, 7])], [2, 6, 7, 5], {0: byte(0)})
    net.moved("BILINEAR", [x, net.integers([7, 3])], [2, 7, 3, 5], {3: byte(net.pick(0, 1))})
    net.moved("SPACE_TO_BATCH_ND", [x, net.integers([2, 3]), net.integers([[1, 0], [0, 2]])], [12, 2, 2, 5])
    net.add_many(
        "TOPK_V2",
        [x, net.integers(2)],
        [net.tensor([2, 3, 4, 2], **net.quantization(x)), net.tensor([2, 3, 4, 2], "int32")],
    )
    if dtype == "int16":
        for op in ("LOGISTIC", "TANH", "GELU"):
            net.add(op, [net.input(99, scale=net.pick(2**-12, 3e-4))], [99], scale=2**-15 if op != "GELU" else None)
        return net.bytes()
    net.add("HARD_SWISH", [x], [2, 3, 4, 5])
    net.moved("MIRROR_PAD", [x, net.integers([[0, 0], [2, 1], [0, 3], [0, 0]])], [2, 6, 7, 5], {0: byte(0)})
    for padding, stride, shape in ((0, 2, [2, 6, 8, 3]), (1, 4, [2, 12, 16, 3])):
        (_, weights, bias), details = net.weighted(x, [3, 3, 2, 5], 3)
        net.add(
            "TRANSPOSE_CONV",
            [net.integers(shape), weights, x, bias],
            shape,
            {0: byte(padding), 1: stride, 2: stride},
            **details,
        )
    net.add("BATCH_MATMUL", [x, net.input(2, 3, 5, 2)], [2, 3, 4, 2], {0: byte(0)}, scale=0.4)
    net.add("BATCH_MATMUL", [x, net.input(6, 5)], [2, 3, 4, 6], {1: byte(1)}, scale=0.4)

    quantized = dtype == "int8"
    narrow = {"dtype": "int16", "scale": 1e-4} if quantized else {}
    features, times = net.constant(6, 5, scale=0.004, zero_point=0), net.constant(6, 4, **narrow)
    bias = net.integers([5000, -7000, 0]) if quantized else net.constant(3)
    state = net.tensor([2, 24], variable=True, **narrow)
    net.add("SVDF", [net.input(2, 5), features, times, bias, state], [2, 3], {0: 2, 1: byte(1)}, scale=0.2)
    return net.bytes()


def streaming(dtype, seed):
    """A convolution over a ring of frames in a resource variable, which an initialiser fills."""
    net = Net(dtype, seed)
    same = {"scale": 0.05, "zero_point": 4}
    with net.nested() as start:
        net.add("ASSIGN_VARIABLE", [net.handle("ring"), net.constant(1, 3, 1, 6, **same)], None)
    net.add("CALL_ONCE", [], None, {0: start})
    ring = net.handle("ring")
    frames = [net.add("READ_VARIABLE", [ring], [1, 3, 1, 6], **same), net.input(1, 1, 1, 6, **same)]
    window = net.moved("CONCATENATION", frames, [1, 4, 1, 6], {0: 1})
    bounds = [net.integers(values) for values in ([0, 1, 0, 0], [1, 4, 1, 6], [1, 1, 1, 1])]
    net.add("ASSIGN_VARIABLE", [ring, net.moved("STRIDED_SLICE", [window, *bounds], [1, 3, 1, 6])], None)
    net.conv(window, 5, (4, 1), same=False)
    return net.bytes()


def onnx_network(dtype, seed):
    """A residual network with a GRU beside it: in float, or quantised in QDQ form."""
    random, nodes, constants = np.random.default_rng(seed), [], {}

    def constant(value):
        constants[name := f"c{len(constants)}"] = np.asarray(value)
        return name

    def add(op, *inputs, **attributes):
        nodes.append(helper.make_node(op, inputs, [name := f"n{len(nodes)}"], **attributes))
        return name

    def stored(x, scale):
        parameters = constant(np.float32(scale)), constant(np.array(100 if dtype == "uint8" else -20, dtype))
        return x if dtype == "float32" else add("DequantizeLinear", add("QuantizeLinear", x, *parameters), *parameters)

    def weights(*shape):
        values, scales = random.integers(-127, 128, shape, np.int8), np.float32(random.uniform(0.001, 0.003, shape[0]))
        return add("DequantizeLinear", constant(values), constant(scales), axis=0)

    def floats(*shape):
        return constant(np.float32(random.uniform(-0.5, 0.5, shape)))

    x = stored(add("Relu", add("Conv", stored("x", 0.007), weights(10, 3, 3, 3), pads=[1, 0, 1, 2])), 0.006)
    y = stored(add("Conv", x, weights(10, 1, 3, 3), pads=[1] * 4, group=10), 0.005)
    x = stored(add("MaxPool", stored(add("Add", x, y), 0.01), kernel_shape=[2, 2]), 0.01)
    x = stored(add("AveragePool", x, kernel_shape=[3, 3], pads=[1] * 4, count_include_pad=1), 0.008)
    x = stored(add("GlobalAveragePool", stored(add("Sigmoid", x), 0.007)), 0.006)
    x = stored(add("Gemm", add("Flatten", x), weights(5, 10), transB=1), 0.01)
    outputs = [stored(add("Softmax", x), 0.004), y]
    inputs = {"x": [1, 3, 7, 6]}
    if dtype == "float32":
        inputs["s"] = [4, 2, 3]
        for reset in (0, 1):
            operands = floats(2, 15, 3), floats(2, 15, 5), floats(2, 30)
            outputs.append(
                add("GRU", "s", *operands, hidden_size=5, direction="bidirectional", linear_before_reset=reset)
            )
        outputs.append(add("LayerNormalization", "s", floats(3), floats(3)))
        outputs.append(add("InstanceNormalization", y, floats(10), floats(10)))
        outputs.append(add("RNN", "s", floats(1, 5, 3), floats(1, 5, 5), hidden_size=5))
    model = onnx_model(nodes, inputs, dict.fromkeys(outputs), constants, TensorProto.FLOAT)
    return model.SerializeToString()


INTERPRETED = [
    (make, dtype)
    for make in (layers, residual_blocks, small_operators, rarer_operators, streaming)
    for dtype in ("int8", "int16", "float32")
]
COMPILED = [
    *INTERPRETED,
    (layers, "uint8"),
    (residual_blocks, "uint8"),
    *((onnx_network, dtype) for dtype in ("int8", "uint8", "float32")),
]
