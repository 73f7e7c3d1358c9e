"""Building .tflite files with seeded random weights, scales and attributes."""

from contextlib import contextmanager

import flatbuffers
import numpy as np
from models import write_table

TYPES = {"float32": 0, "int32": 2, "uint8": 3, "int64": 4, "bool": 6, "int16": 7, "int8": 9, "uint64": 12, "uint32": 15}
# The schema's code for each operator, and the tag of its options.
OPERATORS = {
    "ADD": (0, 11), "AVERAGE_POOL_2D": (1, 5), "CONCATENATION": (2, 10), "CONV_2D": (3, 1), "DEPTHWISE_CONV_2D": (4, 2),
    "DEQUANTIZE": (6, 0), "FULLY_CONNECTED": (9, 8), "LOGISTIC": (14, 0), "MAX_POOL_2D": (17, 5), "MUL": (18, 21),
    "RELU": (19, 0), "RELU6": (21, 0), "RESHAPE": (22, 0), "SOFTMAX": (25, 9), "SVDF": (27, 6), "TANH": (28, 0),
    "CUSTOM": (32, 0), "PAD": (34, 0), "GATHER": (36, 23), "TRANSPOSE": (39, 0), "MEAN": (40, 27), "SUB": (41, 28),
    "LSTM": (44, 71), "STRIDED_SLICE": (45, 32), "PRELU": (54, 0), "MAXIMUM": (55, 0), "ARG_MAX": (56, 40),
    "TRANSPOSE_CONV": (67, 49), "SHAPE": (77, 55), "REDUCE_MAX": (82, 27), "PACK": (83, 59), "NEAREST": (97, 74),
    "LEAKY_RELU": (98, 75), "SQUARED_DIFFERENCE": (99, 0), "MIRROR_PAD": (100, 77), "WHERE": (109, 0),
    "QUANTIZE": (114, 0), "HARD_SWISH": (117, 0), "BATCH_MATMUL": (126, 101), "CUMSUM": (128, 102),
    "CALL_ONCE": (129, 103), "VAR_HANDLE": (142, 111), "READ_VARIABLE": (143, 0), "ASSIGN_VARIABLE": (144, 0),
    "BILINEAR": (23, 15), "GELU": (150, 0), "ABS": (101, 0), "ADD_N": (106, 0), "ARG_MIN": (79, 57),
    "BATCH_TO_SPACE_ND": (37, 0), "BROADCAST_ARGS": (145, 0), "BROADCAST_TO": (130, 0), "CAST": (53, 0),
    "CEIL": (104, 0), "COS": (108, 0), "DEPTH_TO_SPACE": (5, 94), "DIV": (42, 29), "DYNAMIC_UPDATE_SLICE": (151, 0),
    "EMBEDDING_LOOKUP": (7, 0), "ELU": (111, 0), "EQUAL": (71, 0), "EXP": (47, 0), "EXPAND_DIMS": (70, 0),
    "FILL": (94, 0), "FLOOR": (8, 0), "FLOOR_DIV": (90, 0), "FLOOR_MOD": (95, 0), "GATHER_ND": (107, 0),
    "GREATER": (61, 0), "GREATER_EQUAL": (62, 0), "IF": (118, 92), "L2_NORMALIZATION": (11, 12), "L2_POOL_2D": (12, 5),
    "LESS": (58, 0), "LESS_EQUAL": (63, 0), "LOG": (73, 0), "LOGICAL_AND": (86, 0), "LOGICAL_NOT": (87, 0),
    "LOGICAL_OR": (84, 0), "LOG_SOFTMAX": (50, 0), "MINIMUM": (57, 0), "NEG": (59, 0), "NOT_EQUAL": (72, 0),
    "PADV2": (60, 0), "REDUCE_ALL": (140, 27), "REDUCE_MIN": (89, 27), "REVERSE_V2": (105, 0), "ROUND": (116, 0),
    "RSQRT": (76, 0), "SELECT_V2": (123, 0), "SIN": (66, 0), "SLICE": (65, 0), "SPACE_TO_BATCH_ND": (38, 0),
    "SPACE_TO_DEPTH": (26, 19), "SPLIT": (49, 35), "SPLIT_V": (102, 79), "SQUEEZE": (43, 30), "SQRT": (75, 0),
    "SQUARE": (92, 0), "SUM": (74, 27), "UNPACK": (88, 64), "WHILE": (119, 93), "ZEROS_LIKE": (93, 0),
    "SCATTER_ND": (122, 0), "TOPK_V2": (48, 0), "REDUCE_PROD": (81, 27), "CONV_3D": (132, 106),
}  # fmt: skip
byte = np.uint8


def real(value):
    """A float option, as the bits that write_table stores."""
    return int(np.float32(value).view(np.int32))


def random_values(random, port):
    """Floats lie in (-1, 1), and integers wider than 16 bits where their products fit."""
    if port.dtype in (np.float32, np.bool_):
        values = random.uniform(-1, 1, port.shape)
        return np.asarray(values > 0 if port.dtype == np.bool_ else values, port.dtype)
    limits = np.iinfo(port.dtype)
    reach = 20000 if limits.bits > 16 else limits.max + 1
    return np.asarray(random.integers(max(limits.min, -reach), reach, port.shape), port.dtype)


class Net:
    """Builds a .tflite file. A tensor that nothing reads becomes an output."""

    def __init__(self, dtype="int8", seed=0):
        self.dtype, self.random = dtype, np.random.default_rng(seed)
        self.tensors, self.operators, self.inputs, self.buffers, self.codes = [], [], [], [{}], []
        self.unread, self.other_graphs, self.metadata, self.used = [], [], [], set()
        self.needs_biases = False

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def shape(self, x):
        return self.tensors[x][0].tolist()

    def scale(self, x):
        return float(self.tensors[x][4][2][0]) if self.tensors[x][4] else 1.0

    def quantization(self, x):
        return {"scale": self.scale(x), "zero_point": int(self.tensors[x][4][3][0]) if self.tensors[x][4] else 0}

    def tensor(
        self,
        shape,
        dtype=None,
        scale=None,
        zero_point=None,
        axis=0,
        values=None,
        name=None,
        variable=False,
        plain=False,
    ):
        dtype = dtype or self.dtype
        quantization = None
        if (dtype in ("int8", "uint8", "int16") and not plain) or (
            dtype in ("int32", "int64") and scale and values is not None and np.ndim(values) == 1
        ):
            zero_point = 0 if dtype in ("int32", "int64") else zero_point
            if scale is None:
                scale = self.random.uniform(0.02, 0.06) / (256 if dtype == "int16" else 1)
            if zero_point is None:
                zero_point = 0 if dtype == "int16" else self.pick(-128, -7, 0, 30) + (128 if dtype == "uint8" else 0)
            scales = np.atleast_1d(np.float32(scale))
            quantization = {2: scales, 3: np.full(len(scales), zero_point, np.int64), 6: axis}
        if values is not None:
            self.buffers.append({0: np.asarray(values, dtype).reshape(-1).view(np.uint8)})
        buffer = 0 if values is None else len(self.buffers) - 1
        name = name or f"t{len(self.tensors)}"
        self.tensors.append(
            {
                0: np.int32(shape),
                1: byte(TYPES[dtype]),
                2: buffer,
                3: name,
                4: quantization,
                5: byte(variable),
                8: byte(1),
            }
        )
        return len(self.tensors) - 1

    def input(self, *shape, **details):
        self.inputs.append(self.tensor(shape, **details))
        return self.inputs[-1]

    def integers(self, values):
        return self.tensor(np.shape(values), "int32", values=values)

    def constant(self, *shape, dtype=None, **details):
        dtype = dtype or self.dtype
        if dtype == "float32":
            return self.tensor(shape, dtype, values=self.random.uniform(-0.5, 0.5, shape))
        values = self.random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, endpoint=True)
        return self.tensor(shape, dtype, values=values, **details)

    def add(self, op, inputs, shape, options=None, intermediates=(), custom=None, **details):
        outputs = [] if shape is None else [self.tensor(shape, **details)]
        self.add_many(op, inputs, outputs, options, intermediates, custom)
        return outputs[0] if outputs else None

    def add_many(self, op, inputs, outputs, options=None, intermediates=(), custom=None, custom_options=None):
        code, tag = OPERATORS[op]
        self.used.add(custom or op)
        self.codes.append({0: byte(min(code, 127)), 1: custom, 3: code})
        self.operators.append(
            {0: len(self.codes) - 1, 1: np.int32(inputs), 2: np.int32(outputs), 3: byte(tag if options else 0),
             4: options, 5: custom_options, 8: np.int32(intermediates)}
        )  # fmt: skip
        self.unread = [x for x in self.unread if x not in inputs] + outputs
        return outputs

    def handle(self, name):
        variable = self.add("VAR_HANDLE", [], [], {1: name}, dtype="int32")
        self.tensors[variable][1] = byte(13)
        return variable

    @contextmanager
    def nested(self):
        """What is added meanwhile forms another graph. Gives its number."""
        outer = self.tensors, self.operators, self.inputs, self.unread
        self.tensors, self.operators, self.inputs, self.unread = [], [], [], []
        yield len(self.other_graphs) + 1
        self.other_graphs.append(self.graph())
        self.tensors, self.operators, self.inputs, self.unread = outer

    def add_metadata(self, name, content):
        self.buffers.append({0: np.frombuffer(content, np.uint8)})
        self.metadata.append({0: name, 1: len(self.buffers) - 1})

    def moved(self, op, inputs, shape, options=None):
        return self.add(op, inputs, shape, options, **self.quantization(inputs[0]))

    def graph(self):
        return {0: self.tensors, 1: np.int32(self.inputs), 2: np.int32(self.unread), 3: self.operators}

    def bytes(self):
        builder = flatbuffers.Builder()
        root = {0: 3, 1: self.codes, 2: [self.graph(), *self.other_graphs], 4: self.buffers, 6: self.metadata}
        builder.Finish(write_table(builder, root), b"TFL3")
        return bytes(builder.Output())

    def weighted(self, x, shape, channels, axis=0):
        """Weights, a bias, and an output's scale that leaves its values spread over their range."""
        if self.dtype == "float32":
            return [x, self.constant(*shape), self.pick_bias(self.constant(channels))], {}
        reach = np.sqrt(np.prod(shape) / channels)
        scales = self.random.uniform(0.5, 1, self.pick(1, channels, channels) if self.dtype != "uint8" else 1) / 100
        if len(scales) > 2:
            scales[1] *= self.pick(1, 1, 1, 1, 1e-12, 1e-6, 300)  # Factors that vanish, and those above a half.
        if self.dtype == "uint8":
            weights = self.constant(*shape, scale=scales, zero_point=self.pick(128, 128, 120))
        else:
            weights = self.constant(*shape, dtype="int8", scale=scales, zero_point=0, axis=axis)
        bias_type = (
            self.pick("int64", "int64", "int64" if self.needs_biases else "int32") if self.dtype == "int16" else "int32"
        )
        bias = self.tensor([channels], bias_type, values=self.random.integers(-9000, 9000, channels))
        return [x, weights, self.pick_bias(bias)], {"scale": self.scale(x) * reach * 1.2}

    def pick_bias(self, bias):
        return self.pick(bias if self.needs_biases else -1, bias, bias, bias)

    def slide(self, x, size, strides, dilations=(1, 1), same=None):
        """The padding option and the output's height and width."""
        extents = [(k - 1) * d + 1 for k, d in zip(size, dilations, strict=True)]
        image = self.shape(x)[1:3]
        same = any(np.greater(extents, image)) or (self.pick(True, True, False) if same is None else same)
        lengths = [(n + s - (1 if same else e)) // s for n, s, e in zip(image, strides, extents, strict=True)]
        return {0: byte(not same), 1: strides[1], 2: strides[0]}, [self.shape(x)[0], *lengths]

    def conv(self, x, channels, size=(3, 3), strides=(1, 1), dilations=(1, 1), groups=1, depthwise=False, same=None):
        options, shape = self.slide(x, size, strides, dilations, same)
        slot = 4 if depthwise else 3
        options |= {slot: byte(self.pick(0, 0, 1, 1, 3)), slot + 1: dilations[1], slot + 2: dilations[0]}
        if depthwise:
            options[3] = channels // self.shape(x)[3]
        weights = [1, *size, channels] if depthwise else [channels, *size, self.shape(x)[3] // groups]
        inputs, details = self.weighted(x, weights, channels, 3 if depthwise else 0)
        return self.add("DEPTHWISE_CONV_2D" if depthwise else "CONV_2D", inputs, [*shape, channels], options, **details)

    def dense(self, x, channels):
        rows, depth = self.shape(x)
        inputs, details = self.weighted(x, [channels, depth], channels)
        return self.add("FULLY_CONNECTED", inputs, [rows, channels], {0: byte(self.pick(0, 1))}, **details)

    def pool(self, x, op, size, strides):
        options, shape = self.slide(x, size, strides)
        options |= {3: size[1], 4: size[0], 5: byte(self.pick(0, 0, 1))}
        return self.moved(op, [x], [*shape, self.shape(x)[3]], options)

    def binary(self, op, a, b):
        options = {0: byte(self.pick(0, 0, 1))} if OPERATORS[op][1] else None
        return self.add(op, [a, b], np.broadcast_shapes(self.shape(a), self.shape(b)), options)

    def softmax(self, x):
        scale, zero_point = {"int16": (2**-15, 0), "uint8": (2**-8, 0)}.get(self.dtype, (2**-8, -128))
        return self.add("SOFTMAX", [x], self.shape(x), {0: real(self.pick(1, 0.5))}, scale=scale, zero_point=zero_point)

    def image(self, channels=None):
        height, width = self.random.integers(1, (9, 15))
        return self.input(self.pick(1, 1, 2), height, width, channels or self.pick(1, 2, 3, 4, 8, 13, 16, 24, 40))

    def window(self):
        size = self.pick((1, 1), (1, 1), (3, 3), (3, 3), (2, 3), (5, 1), (4, 5))
        return size, self.pick((1, 1), (1, 1), (2, 2), (1, 3))

    def lstm(self, x, units, time_major):
        batch, depth = self.shape(x)[time_major], self.shape(x)[2]
        quantized, wide = self.dtype != "float32", self.dtype == "int16"
        narrow = {"dtype": "int8" if quantized else None, "scale": 0.004, "zero_point": 0}
        weights = [self.constant(units, n, **narrow) for n in [depth] * 4 + [units] * 4]
        biases = [
            self.tensor(
                [units],
                "int64" if wide else "int32",
                scale=0.004 * self.scale(x),
                values=self.random.integers(-999, 999, units),
            )
            if quantized
            else self.constant(units)
            for _ in range(4)
        ]
        state = {"scale": 2**-15, "zero_point": 0} if wide else {"scale": 1 / 128, "zero_point": 3}
        hidden = self.tensor([batch, units], variable=True, **state)
        cell = self.tensor([batch, units], "int16" if quantized else None, scale=2**-11, variable=True)
        inner = [self.tensor([0], **state) for _ in range(5 if quantized else 0)]
        inputs = [x, *weights, -1, -1, -1, *biases, -1, -1, hidden, cell, -1, -1, -1, -1]
        options = {0: byte(4), 1: real(self.pick(0, 0.75)), 3: byte(time_major)}
        return self.add("LSTM", inputs, [*self.shape(x)[:2], units], options, inner, **state)
