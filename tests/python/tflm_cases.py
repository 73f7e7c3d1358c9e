"""A small graph for each operator that TFLite Micro registers, in each type that it takes."""

import numpy as np
from flatbuffers import flexbuffers
from micro_net import Net, byte, real

F, Q8, Q16, I32, I64 = "float32", "int8", "int16", "int32", "int64"
USUAL = (F, Q8, Q16)
CASES = {}


def case(*dtypes, ops=(None,)):
    """Registers a function that adds to a net. With `ops`, it also takes each of those."""

    def register(add):
        for op in ops:
            for dtype in dtypes:
                CASES[f"{op or add.__name__}-{dtype}"] = dtype, (lambda net, op=op: add(net, op)) if op else add
        return add

    return register


def build(name, seed=0):
    dtype, add = CASES[name]
    net = Net(dtype, seed)
    add(net)
    return net


def every_operator(dtype, seed):
    """All the cases of one type, side by side."""
    net = Net(dtype, seed)
    for own, add in CASES.values():
        if own == dtype:
            add(net)
    return net.bytes()


def indices_below(net, limit, *shape):
    """Computed from an input."""
    numbers = net.add("CAST", [net.input(*shape, dtype=Q8, scale=1, zero_point=0)], shape, dtype=F)
    wrapped = net.add("FLOOR_MOD", [numbers, net.tensor([], F, values=limit)], shape, dtype=F)
    return net.add("CAST", [wrapped], shape, dtype=I32)


def positive(net, *shape):
    if net.dtype == F:
        return net.add("EXP", [net.input(*shape)], shape)
    x = net.input(*shape, zero_point=-128 if net.dtype == Q8 else 0)
    return net.moved(
        "MAXIMUM", [x, net.tensor([], values=90 if net.dtype == Q8 else 8000, **net.quantization(x))], shape
    )


@case(F, ops=["CEIL", "COS", "EXP", "FLOOR", "NEG", "ROUND", "SIN", "SQUARE"])
@case(F, Q8, ops=["ELU", "HARD_SWISH"])
@case(*USUAL, ops=["ABS", "RELU", "RELU6"])
def function(net, op):
    x = net.input(3, 37, **({"zero_point": 0} if op == "ABS" else {}))
    (net.moved if op == "RELU6" else net.add)(op, [x], [3, 37])


@case(F, ops=["LOG", "SQRT"])
@case(*USUAL, ops=["RSQRT"])
def function_of_positive(net, op):
    net.add(op, [positive(net, 99)], [99])


@case(*USUAL, ops=["LOGISTIC", "TANH"])
def sigmoid(net, op):
    output = {Q16: (2**-15, 0), Q8: (2**-8, -128) if op == "LOGISTIC" else (2**-7, 0), F: (None, None)}[net.dtype]
    net.add(op, [net.input(99)], [99], scale=output[0], zero_point=output[1])


@case(*USUAL)
def leaky_relu(net):
    net.add("LEAKY_RELU", [net.input(50)], [50], {0: real(0.2)})


@case(*USUAL, I32, ops=["ADD", "SUB", "MUL", "SQUARED_DIFFERENCE"])
@case(*USUAL, ops=["PRELU"])
def arithmetic(net, op):
    for other in ([2, 3, 4, 5], [4, 1], [5]):
        operands = [net.input(2, 3, 4, 5), net.input(*other, dtype=Q8 if (op, net.dtype) == ("PRELU", Q16) else None)]
        net.add(op, operands, [2, 3, 4, 5], {0: byte(0)} if op in ("ADD", "SUB", "MUL") else None)


@case(F, ops=["FLOOR_DIV", "FLOOR_MOD"])
@case(F, Q8, I32, ops=["DIV"])
def division(net, op):
    # TFLite Micro overflows on a quantised dividend of -1 step.
    divisors = net.tensor([5], values=[3, -7, 100, 51, -90], zero_point=0)
    net.add(op, [net.input(4, 5, zero_point=-128), divisors], [4, 5], scale=0.05)


@case(*USUAL, I32, I64, ops=["MAXIMUM", "MINIMUM"])
def extreme(net, op):
    x = net.input(3, 5)
    net.moved(op, [x, net.input(5, **net.quantization(x))], [3, 5])


@case(F, Q8, I32, I64, ops=["EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL"])
def comparison(net, op):
    net.add(op, [net.input(9, 7), net.input(7)], [9, 7], dtype="bool")


@case("bool")
def logic(net):
    a, b = net.input(4, 6), net.input(6)
    for op in ("LOGICAL_AND", "LOGICAL_OR"):
        net.add("LOGICAL_NOT", [net.add(op, [a, b], [4, 6])], [4, 6])
    net.add("REDUCE_ALL", [net.input(9, 2), net.integers([1])], [9])
    net.add("EQUAL", [a, b], [4, 6])


@case(*USUAL)
def select(net):
    x = net.input(3, 1, 5)
    choice = [net.input(4, 5, dtype="bool"), x, net.input(4, 1, **net.quantization(x))]
    net.add("SELECT_V2", choice, [3, 4, 5], **net.quantization(x))


@case(F, Q8)
def sums(net):
    # TFLite Micro adds the zero point of these two wrongly, so here it is 0.
    same = {"scale": 0.03, "zero_point": 0}
    net.add("ADD_N", [net.input(3, 5, **same) for _ in range(3)], [3, 5], scale=0.07, zero_point=0)
    for axis, exclusive, reverse in ((0, 0, 1), (1, 1, 0)):
        options = {0: byte(exclusive), 1: byte(reverse)}
        net.add("CUMSUM", [net.input(3, 5, **same), net.integers(axis)], [3, 5], options, scale=0.07, zero_point=0)


@case(F, Q8, Q16, I32, "uint32", "bool")
def cast(net):
    x = net.input(20, scale=1, zero_point=0)
    for dtype in (F, Q8, Q16, I32):
        net.add("CAST", [x], [20], dtype=dtype, scale=1, zero_point=0)


@case(F)
def quantization(net):
    x = net.input(40)
    wide, narrow = (net.add("QUANTIZE", [x], [40], dtype=dtype) for dtype in (Q16, Q8))
    for source, dtype in ((wide, Q8), (wide, Q16), (narrow, Q16), (narrow, Q8), (narrow, "uint8")):
        net.add("DEQUANTIZE", [net.add("QUANTIZE", [source], [40], dtype=dtype)], [40])


@case(*USUAL, ops=["MEAN", "SUM"])
@case(F, Q8, ops=["REDUCE_MAX", "REDUCE_MIN"])
def reduction(net, op):
    for axes, shape in (([1, 2], [1, 8]), ([3], [1, 3, 4]), ([1, 3], [1, 4])):
        (net.moved if op.startswith("REDUCE") else net.add)(op, [net.input(1, 3, 4, 8), net.integers(axes)], shape)


@case(F, Q8, ops=["ARG_MAX", "ARG_MIN"])
def search(net, op):
    net.add(op, [net.input(3, 9, 2), net.integers(1)], [3, 2], {0: byte(2)}, dtype=I32)


@case(*USUAL)
def softmax(net):
    net.softmax(net.input(3, 11))
    net.softmax(net.input(14, 23))


@case(F, Q8)
def normalization(net):
    net.add("LOG_SOFTMAX", [net.input(3, 11)], [3, 11], scale=1 / 16, zero_point=127)
    net.add("L2_NORMALIZATION", [net.input(3, 11)], [3, 11], {0: byte(0)}, scale=1 / 128, zero_point=0)


@case(F, ops=["L2_POOL_2D"])
@case(*USUAL, ops=["AVERAGE_POOL_2D", "MAX_POOL_2D"])
def pool(net, op):
    net.pool(net.input(1, 6, 5, 4), op, (3, 2), (2, 1))


@case(*USUAL)
def products(net):
    net.needs_biases = True  # TFLite Micro crashes without one.
    x = net.input(1, 5, 6, 4)
    net.conv(x, 6)
    net.conv(x, 8, depthwise=True)
    net.dense(net.input(2, 12), 5)


@case(*USUAL)
def transposed_convolution(net):
    x = net.input(1, 3, 4, 5)
    (_, weights, bias), details = net.weighted(x, [3, 3, 2, 5], 3)
    inputs = [net.integers([1, 6, 8, 3]), weights, x, *([bias] if bias >= 0 else [])]
    net.add("TRANSPOSE_CONV", inputs, [1, 6, 8, 3], {0: byte(0), 1: 2, 2: 2}, **details)


@case(*USUAL)
def batch_matmul(net):
    scale = 0.4 if net.dtype == Q8 else 2e-3
    net.add("BATCH_MATMUL", [net.input(2, 1, 6, 5), net.input(3, 5, 7)], [2, 3, 6, 7], {0: byte(0)}, scale=scale)
    turned = {0: byte(1), 1: byte(1)}
    net.add("BATCH_MATMUL", [net.input(2, 5, 3), net.input(2, 4, 5)], [2, 3, 4], turned, scale=scale)


@case(F, Q8)
def svdf(net):
    for state_type in (F,) if net.dtype == F else (Q8, Q16):
        scale = 0.1 if state_type == Q8 else 1e-4
        features = net.constant(6, 5, scale=0.004, zero_point=0)
        times = net.constant(6, 4, dtype=state_type, scale=scale, zero_point=0)
        biases = [5000, -7000, 0]
        bias = net.constant(3) if net.dtype == F else net.tensor([3], I32, scale=scale * scale, values=biases)
        state = net.tensor([2, 24], state_type, scale=scale, zero_point=5 * (state_type == Q8), variable=True)
        net.add("SVDF", [net.input(2, 5), features, times, bias, state], [2, 3], {0: 2, 1: byte(1)}, scale=0.2)


@case(*USUAL)
def lstm(net):
    net.lstm(net.input(2, 3, 5), 4, time_major=0)


@case(*USUAL)
def shapes(net):
    x, whole = net.input(2, 1, 4, 6), [2, 1, 4, 6]
    net.moved("RESHAPE", [x, net.integers([8, 6])], [8, 6])
    net.moved("SQUEEZE", [x], [2, 4, 6], {0: np.int32([1])})
    net.moved("EXPAND_DIMS", [x, net.integers(0)], [1, *whole])
    net.moved("TRANSPOSE", [x, net.integers([3, 0, 2, 1])], [6, 2, 4, 1])
    net.moved("REVERSE_V2", [x, net.integers([2, 3])], whole)
    net.moved("BROADCAST_TO", [x, net.integers([2, 3, 4, 6])], [2, 3, 4, 6])
    net.moved("SLICE", [x, net.integers([1, 0, 1, 2]), net.integers([1, -1, 2, 3])], [1, 1, 2, 3])
    bounds = [net.integers(values) for values in ([0, 0, 3, 1], [2, 1, 0, 6], [1, 1, -1, 2])]
    net.moved("STRIDED_SLICE", [x, *bounds], [2, 1, 3, 3], {0: 0})
    net.moved("CONCATENATION", [x, x], [2, 1, 8, 6], {0: 2})
    net.moved("PACK", [x, x], [2, 1, 4, 2, 6], {0: 2, 1: 3})
    padding = net.integers([[0, 0], [1, 0], [2, 1], [0, 3]])
    net.moved("PAD", [x, padding], [2, 2, 7, 9])
    net.moved("PADV2", [x, padding, net.tensor([], values=7, **net.quantization(x))], [2, 2, 7, 9])
    lengths = net.add("SHAPE", [x], [4], {0: byte(2)}, dtype=I32)
    net.add("BROADCAST_ARGS", [lengths, net.integers([5, 1, 1])], [4], dtype=I32)


@case(*USUAL, I32)
def parts(net):
    x = net.input(2, 6)
    same = net.quantization(x)
    net.add_many("SPLIT", [net.integers(1), x], [net.tensor([2, 2], **same) for _ in range(3)], {0: 3})
    pieces = [net.tensor([2, length], **same) for length in (1, 5)]
    net.add_many("SPLIT_V", [x, net.integers([1, -1]), net.integers(1)], pieces, {0: 2})
    net.add_many("UNPACK", [x], [net.tensor([6], **same) for _ in range(2)], {0: 2, 1: 0})


@case(F, Q8)
def blocks(net):
    # TFLite Micro pads blocks with whatever is in memory, so here there are no margins.
    x, block, margins = net.input(1, 4, 6, 4), net.integers([2, 3]), net.integers([[0, 0]] * 2)
    net.moved("DEPTH_TO_SPACE", [x], [1, 8, 12, 1], {0: 2})
    net.moved("SPACE_TO_DEPTH", [x], [1, 2, 3, 16], {0: 2})
    batches = net.moved("SPACE_TO_BATCH_ND", [x, block, margins], [6, 2, 2, 4])
    net.moved("BATCH_TO_SPACE_ND", [batches, block, net.integers([[0, 1], [2, 0]])], [1, 3, 4, 4])
    net.moved("MIRROR_PAD", [x, net.integers([[0, 0], [2, 1], [0, 3], [0, 0]])], [1, 7, 9, 4], {0: byte(0)})
    net.moved("FILL", [net.integers([2, 3]), net.input()], [2, 3])
    net.tensors[-1][4] = net.tensors[net.inputs[-1]][4]
    net.add("ZEROS_LIKE", [x], [1, 4, 6, 4], zero_point=0)


@case(*USUAL, ops=["NEAREST"])
@case(F, Q8, ops=["BILINEAR"])
def resize(net, op):
    net.moved(op, [net.input(1, 3, 4, 2), net.integers([7, 5])], [1, 7, 5, 2], {1 if op == "NEAREST" else 3: byte(1)})


@case(F, Q8)
def indexing(net):
    x = net.input(5, 4, 3)
    net.moved("GATHER", [x, indices_below(net, 4, 2, 3)], [5, 2, 3, 3], {0: 1})
    net.moved("GATHER_ND", [x, indices_below(net, 4, 6, 2)], [6, 3])
    table = net.constant(7, 4, zero_point=0)
    net.add("EMBEDDING_LOOKUP", [indices_below(net, 7, 3), table], [3, 4], **net.quantization(table))


@case(*USUAL, I32)
def update_slice(net):
    x = net.input(5, 4)
    net.moved("DYNAMIC_UPDATE_SLICE", [x, net.input(2, 3, **net.quantization(x)), indices_below(net, 5, 2)], [5, 4])


@case(F, Q8)
def branch(net):
    same = {"scale": 0.04, "zero_point": 2}
    branches = []
    for op in ("ADD", "MUL"):
        with net.nested() as index:
            a, b = net.input(6, **same), net.input(6, **same)
            net.add(op, [net.moved("RELU", [a], [6]), b], [6], {0: byte(0)}, **same)
        branches.append(index)
    operands = [net.input(1, dtype="bool"), net.input(6, **same), net.input(6, **same)]
    net.add("IF", operands, [6], dict(enumerate(branches)), **same)


@case(F, Q8)
def loop(net):
    """It takes a computed number of steps, and two of its states change places."""
    same = {"scale": 0.04, "zero_point": 2}

    def state(make):
        return [make(1, dtype=I32), make(6, **same), make(6, **same), make(6, **same), make(1, dtype=I32)]

    with net.nested() as test:
        count, *_, limit = state(net.input)
        net.add("LESS", [count, limit], [1], dtype="bool")
    with net.nested() as body:
        count, a, b, c, limit = state(net.input)
        following = net.add("ADD", [count, net.integers([1])], [1], {0: byte(0)}, dtype=I32)
        net.unread = [following, b, a, net.add("SUB", [a, c], [6], {0: byte(0)}, **same), limit]
    start = [net.integers([0]), *(net.input(6, **same) for _ in range(3)), indices_below(net, 6, 1)]
    net.add_many("WHILE", start, state(lambda *shape, **details: net.tensor(shape, **details)), {0: test, 1: body})


@case(*USUAL)
def variable(net):
    same = {"scale": 0.05, "zero_point": 0}
    with net.nested() as start:
        net.add("ASSIGN_VARIABLE", [net.handle("total"), net.constant(6, **same)], None)
    net.add("CALL_ONCE", [], None, {0: start})
    handle = net.handle("total")
    total = net.add("READ_VARIABLE", [handle], [6], **same)
    total = net.add("ADD", [total, net.input(6, **same)], [6], {0: byte(0)}, **same)
    net.add("ASSIGN_VARIABLE", [handle, total], None)
    net.moved("RELU", [total], [6])


def custom(net, name, inputs, outputs, **options):
    """An output is a shape and a type, and states no scale."""
    tensors = [net.tensor(shape, dtype, plain=True) for shape, dtype in outputs]
    stored = np.frombuffer(flexbuffers.Dumps(options), np.uint8)
    return net.add_many("CUSTOM", inputs, tensors, custom=name, custom_options=stored)


def samples(net, *shape, dtype=None):
    return net.input(*shape, dtype=dtype, plain=True)


@case(Q8)
def circular_buffer(net):
    frames = custom(net, "CIRCULAR_BUFFER", [samples(net, 1, 1, 1, 5)], [([1, 3, 1, 5], Q8)], cycles_max=1)
    net.tensors[frames[0]][5] = byte(1)  # A variable.
    net.add("RESHAPE", [*frames, net.integers([15])], [15], plain=True)


@case(F)
def detection(net):
    anchors = net.tensor([20, 4], values=net.random.uniform(0.2, 0.6, (20, 4)))
    for regular in (False, True):
        outputs = [([1, 5, 4], F), ([1, 5], F), ([1, 5], F), ([1], F)]
        custom(
            net, "TFLite_Detection_PostProcess", [net.input(1, 20, 4), net.input(1, 20, 4), anchors], outputs,
            max_detections=5, max_classes_per_detection=1, detections_per_class=2, use_regular_nms=regular,
            nms_score_threshold=0.0, nms_iou_threshold=0.6, num_classes=3, y_scale=2.0, x_scale=2.0, h_scale=3.0,
            w_scale=3.0,
        )  # fmt: skip


@case(Q16)
def frames(net):
    outputs = [([2, 2, 10], Q16), ([], "bool")]
    custom(net, "SignalFramer", [samples(net, 2, 8)], outputs, frame_size=10, frame_step=4, prefill=True)
    custom(net, "SignalDelay", [samples(net, 2, 8)], [([2, 8], Q16)], delay_length=11)
    context = {"stacker_left_context": 2, "stacker_right_context": 0, "stacker_step": 1}
    custom(net, "SignalStacker", [samples(net, 5)], [([15], Q16), ([], "bool")], num_channels=5, **context)


@case(F, Q16)
def overlap_add(net):
    code = {F: 0, Q16: 7}[net.dtype]
    custom(net, "SignalOverlapAdd", [samples(net, 2, 3, 10)], [([2, 12], net.dtype)], T=code, frame_step=4)


@case(F, Q16, I32)
def fourier(net):
    code = {F: 0, I32: 2, Q16: 7}[net.dtype]
    for length in (8, 60, 128, 400):
        bins = custom(
            net, "SignalRfft", [samples(net, 2, length - 3)], [([2, length + 2], net.dtype)], T=code, fft_length=length
        )
        custom(net, "SignalIrfft", bins, [([2, length], net.dtype)], T=code, fft_length=length)
        net.unread += bins


@case(Q16)
def features(net):
    def table(values):
        return net.tensor([len(values)], values=values, plain=True)

    weights = net.random.integers(0, 4096, (3, 40))
    windowed = custom(net, "SignalWindow", [samples(net, 40), table(weights[0])], [([40], Q16)], shift=15)
    scaled, shift = custom(net, "SignalFftAutoScale", windowed, [([40], Q16), ([], I32)])
    energy = custom(net, "SignalEnergy", [scaled], [([20], "uint32")], start_index=0, end_index=20)
    starts = table([0, 4, 8, 12, 16])
    bank = [*energy, table(weights[1]), table(weights[2]), starts, starts, table([4] * 5)]
    sums = custom(net, "SignalFilterBank", bank, [([4], "uint64")], num_channels=4)
    roots = custom(net, "SignalFilterBankSquareRoot", [*sums, shift], [([4], "uint32")])
    clean, noise = custom(
        net, "SignalFilterBankSpectralSubtraction", roots, [([4], "uint32")] * 2, num_channels=4, smoothing=409,
        one_minus_smoothing=15975, alternate_smoothing=983, alternate_one_minus_smoothing=15401, smoothing_bits=3,
        min_signal_remaining=819, clamping=False, spectral_subtraction_bits=14,
    )  # fmt: skip
    gains = table(net.random.integers(0, 2000, 125))
    level = custom(net, "SignalPCAN", [clean, noise, gains], [([4], "uint32")], snr_shift=12)
    custom(net, "SignalFilterBankLog", level, [([4], Q16)], output_scale=64, input_correction_bits=3)
    net.unread += [scaled, *energy, *roots, clean, noise, *level]


def packed(codes, bits):
    return np.packbits(np.unpackbits(np.uint8(codes)[:, None], axis=1)[:, -bits:])


@case(F, Q8)
def decoded_weights(net):
    """TFLM_DECODE's table of values, and its pruned form."""

    def stored(values):
        return net.tensor([len(values)], "uint8", values=values, plain=True)

    values = np.asarray(net.random.uniform(-100, 100, 48), net.dtype)
    for method, codes, table in (
        (0, packed(net.random.integers(0, 8, 48), 3), values[:8]),
        (2, packed(values > 0, 1), values),
    ):
        header = np.uint8([method, 1, 0, 0, 1, *((3, 8) if method == 0 else (0, 0)), *[0] * 9])
        inputs = [stored(codes), stored(np.concatenate([header, table.view(np.uint8)]))]
        weights = net.add("CUSTOM", inputs, [4, 12], custom="TFLM_DECODE", scale=0.01, zero_point=0)
        net.add("FULLY_CONNECTED", [net.input(1, 12), weights, -1], [1, 4], {0: byte(0)}, scale=0.2)


DTYPES = sorted({dtype for dtype, _ in CASES.values()})
