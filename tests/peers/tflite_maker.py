"""Writes .tflite files with TensorFlow's own schema classes, for operators that its converter does not emit."""

import numpy as np
from tensorflow.lite.python import schema_py_generated as schema
from tensorflow.lite.tools import flatbuffer_utils


def options(name, /, **fields):
    """A table of options, such as options("Pool2D", strideW=2)."""
    table = getattr(schema, f"{name}OptionsT")()
    for key, value in fields.items():
        assert hasattr(table, key), key
        setattr(table, key, value)
    return table


class Maker:
    """Adds to its last graph. A quantisation is a scale or a list of them, and optionally a zero point."""

    def __init__(self):
        self.model = schema.ModelT()
        self.model.version = 3
        self.model.operatorCodes, self.model.subgraphs, self.model.buffers = [], [], [schema.BufferT()]
        self.rng = np.random.default_rng(0)
        self.sources = []  # for each input of the main graph, a function that gives values
        self.begin_graph()

    def begin_graph(self):
        self.graph = schema.SubGraphT()
        self.graph.tensors, self.graph.operators, self.graph.inputs, self.graph.outputs = [], [], [], []
        self.model.subgraphs.append(self.graph)

    def random(self, shape, dtype="float32", low=None, high=None):
        if np.dtype(dtype).kind == "f":
            return self.rng.uniform(-1 if low is None else low, 1 if high is None else high, shape).astype(dtype)
        low, high = (np.iinfo(dtype).min, np.iinfo(dtype).max) if low is None else (low, high)
        return self.rng.integers(low, high, shape, dtype, endpoint=True)

    def tensor(self, shape=(), dtype="float32", scale=None, zero_point=0, **fields):
        tensor = schema.TensorT()
        tensor.name, tensor.shape, tensor.hasRank = f"t{len(self.graph.tensors)}", list(shape), True
        tensor.type = getattr(schema.TensorType, str(dtype).upper())
        if scale is not None:
            tensor.quantization = schema.QuantizationParametersT()
            tensor.quantization.scale = list(np.atleast_1d(scale))
            tensor.quantization.zeroPoint = [zero_point] * np.size(scale)
        vars(tensor).update(fields)
        self.graph.tensors.append(tensor)
        return len(self.graph.tensors) - 1

    def input(self, shape, dtype="float32", scale=None, zero_point=0, low=None, high=None):
        self.graph.inputs.append(self.tensor(shape, dtype, scale, zero_point))
        if len(self.model.subgraphs) == 1:
            self.sources.append(lambda: self.random(shape, dtype, low, high))
        return self.graph.inputs[-1]

    def stored(self, data, *declaration, **fields):
        buffer = schema.BufferT()
        buffer.data = np.frombuffer(data.tobytes(), np.uint8)
        self.model.buffers.append(buffer)
        return self.tensor(*declaration, buffer=len(self.model.buffers) - 1, **fields)

    def constant(self, values, dtype="int32", *quantization):
        values = np.asarray(values, dtype)
        return self.stored(values, values.shape, dtype, *quantization)

    def weights(self, shape, dtype="float32", *quantization, low=None, high=None):
        if dtype == "int8" and low is None:
            low, high = -127, 127
        return self.constant(self.random(shape, dtype, low, high), dtype, *quantization)

    def int4_weights(self, shape, scale):
        nibbles = np.append(self.random(np.prod(shape), "int8", -7, 7), 0).astype(np.uint8) & 15
        return self.stored(nibbles[:-1:2] | nibbles[1::2] << 4, shape, "int4", scale)

    def variable(self, *declaration):
        return self.tensor(*declaration, isVariable=True)

    def add(self, name, inputs, outputs, table=None, *, final=True, **fields):
        """`name` is a builtin's or a custom code. The outputs are the graph's too if `final`."""
        code = schema.OperatorCodeT()
        code.builtinCode = getattr(schema.BuiltinOperator, name, schema.BuiltinOperator.CUSTOM)
        code.deprecatedBuiltinCode = min(code.builtinCode, 127)
        code.customCode = name if code.builtinCode == schema.BuiltinOperator.CUSTOM else None
        op = schema.OperatorT()
        op.opcodeIndex, op.inputs, op.outputs = len(self.model.operatorCodes), inputs, outputs
        kind = type(table).__name__.removesuffix("T")
        if hasattr(schema.BuiltinOptions, kind):
            op.builtinOptionsType, op.builtinOptions = getattr(schema.BuiltinOptions, kind), table
        elif table is not None:
            op.builtinOptions2Type, op.builtinOptions2 = getattr(schema.BuiltinOptions2, kind), table
        vars(op).update(fields)
        self.model.operatorCodes.append(code)
        self.graph.operators.append(op)
        if final:
            self.graph.outputs += outputs
        return outputs[0]

    def content(self):
        return bytes(flatbuffer_utils.convert_object_to_bytearray(self.model))

    def runs(self, count=4):
        return [[source() for source in self.sources] for _ in range(count)]
