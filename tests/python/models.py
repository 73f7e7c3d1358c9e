"""Small models for the tests, written without TensorFlow."""

from dataclasses import dataclass, field

import flatbuffers
import numpy as np
from onnx import TensorProto, helper, numpy_helper

TFLITE_TYPES = {"float32": 0, "int32": 2, "int64": 4, "bool": 6, "int8": 9}
ADD, MUL, RNN, CUSTOM, GATHER, WHERE = 0, 18, 24, 32, 36, 109
RNN_OPTIONS = 7


@dataclass
class Tensor:
    name: str
    shape: list[int]
    dtype: str = "float32"
    signature: list[int] | None = None
    values: list | None = None
    scales: list[float] | None = None
    zero_points: list[int] | None = None
    variable: bool = False


@dataclass
class Operator:
    code: int
    inputs: list[int]
    outputs: list[int]
    custom_code: str | None = None
    options_type: int = 0
    options: dict = field(default_factory=dict)
    """By slot, as for `write_table`."""


@dataclass
class Graph:
    tensors: list[Tensor]
    operators: list[Operator]
    inputs: list[int]
    outputs: list[int]
    signatures: dict[str, tuple[dict[str, int], dict[str, int]]] = field(default_factory=dict)


def write_table(builder, fields):
    """Takes a table's fields by slot. A dict is a table, a list is a vector of tables, and None is left out."""
    offsets = {}
    for slot, value in fields.items():
        if isinstance(value, dict):
            offsets[slot] = write_table(builder, value)
        elif isinstance(value, str):
            offsets[slot] = builder.CreateString(value.encode(errors="surrogateescape"))
        elif isinstance(value, np.ndarray):
            offsets[slot] = builder.CreateNumpyVector(value)
        elif isinstance(value, list):
            items = [write_table(builder, item) for item in value]
            builder.StartVector(4, len(items), 4)
            for item in reversed(items):
                builder.PrependUOffsetTRelative(item)
            offsets[slot] = builder.EndVector()
    builder.StartObject(max(fields, default=0) + 1)
    for slot, value in fields.items():
        if slot in offsets:
            builder.PrependUOffsetTRelativeSlot(slot, offsets[slot], 0)
        elif value is not None:
            (builder.PrependUint8Slot if isinstance(value, np.uint8) else builder.PrependInt32Slot)(slot, int(value), 0)
    return builder.EndObject()


def tflite_model(*graphs, metadata=None):
    buffers, codes = [{}], []

    def add(collection, table):
        collection.append(table)
        return len(collection) - 1

    def ints(values):
        return None if values is None else np.array(values, np.int32)

    def tensor(t):
        data = t.values and np.array(t.values, t.dtype).reshape(-1).view(np.uint8)
        return {
            0: ints(t.shape),
            1: np.uint8(TFLITE_TYPES[t.dtype]),
            2: add(buffers, {0: data}),
            3: t.name,
            4: t.scales and {2: np.array(t.scales, np.float32), 3: np.array(t.zero_points, np.int64)},
            5: np.uint8(t.variable),
            7: ints(t.signature),
        }

    def operator(op):
        code = add(codes, {0: np.uint8(op.code), 1: op.custom_code, 3: op.code})
        options = op.options if op.options_type else None
        return {0: code, 1: ints(op.inputs), 2: ints(op.outputs), 3: np.uint8(op.options_type), 4: options}

    def ports(indices):
        return [{0: name, 1: index} for name, index in indices.items()]

    subgraphs = [
        {0: list(map(tensor, g.tensors)), 1: ints(g.inputs), 2: ints(g.outputs), 3: list(map(operator, g.operators))}
        for g in graphs
    ]
    signatures = [
        {0: ports(inputs), 1: ports(outputs), 2: key, 4: number}
        for number, graph in enumerate(graphs)
        for key, (inputs, outputs) in graph.signatures.items()
    ]
    entries = [{0: key, 1: add(buffers, {0: np.frombuffer(data, np.uint8)})} for key, data in (metadata or {}).items()]
    builder = flatbuffers.Builder()
    builder.Finish(write_table(builder, {0: 3, 1: codes, 2: subgraphs, 4: buffers, 6: entries, 7: signatures}), b"TFL3")
    return bytes(builder.Output())


def affine_graph():
    """y = x * [2, 3] + b, with a free batch dimension. Its inputs are not its first tensors."""
    rows = {"shape": [1, 2], "signature": [-1, 2]}
    return Graph(
        [
            Tensor("gain", [2], values=[2, 3]),
            Tensor("y", **rows),
            Tensor("b", [2]),
            Tensor("scaled", **rows),
            Tensor("x", **rows),
        ],
        [Operator(MUL, [4, 0], [3]), Operator(ADD, [3, 2], [1])],
        inputs=[4, 2],
        outputs=[1],
        signatures={"affine": ({"values": 4, "offset": 2}, {"result": 1})},
    )


def affine_tflite():
    return tflite_model(affine_graph(), metadata={"note": b"\xff\x00binary"})


def two_signatures_tflite():
    """The affine model, and "square"."""
    square = Graph(
        [Tensor("n", [1], "int32", [-1]), Tensor("n2", [1], "int32", [-1])],
        [Operator(MUL, [0, 0], [1])],
        inputs=[0],
        outputs=[1],
        signatures={"square": ({"self": 0}, {"squared": 1})},
    )
    return tflite_model(affine_graph(), square)


def running_sum_tflite():
    """A recurrent cell that adds each input to tensor 4, a variable, and returns the sum."""
    tensors = [
        Tensor("x", [1, 1]),
        Tensor("weights", [1, 1], values=[1]),
        Tensor("recurrent_weights", [1, 1], values=[1]),
        Tensor("bias", [1], values=[0]),
        Tensor("state", [1, 1], variable=True),
        Tensor("sum", [1, 1]),
    ]
    cell = Operator(RNN, [0, 1, 2, 3, 4], [5], options_type=RNN_OPTIONS)
    return tflite_model(Graph(tensors, [cell], [0], [5], {"step": ({"x": 0}, {"sum": 5})}))


def onnx_model(nodes, inputs, outputs, constants=None, dtype=TensorProto.FLOAT, **header):
    """Inputs and outputs map names to shapes, and have one type unless they are given as (type, shape)."""

    def declare(ports):
        typed = {name: port if isinstance(port, tuple) else (dtype, port) for name, port in ports.items()}
        return [helper.make_tensor_value_info(name, *port) for name, port in typed.items()]

    initializers = [numpy_helper.from_array(value, name) for name, value in (constants or {}).items()]
    graph = helper.make_graph(nodes, "main", declare(inputs), declare(outputs), initializers, doc_string="the graph")
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("acme", 1)]
    return helper.make_model(graph, ir_version=8, opset_imports=opsets, **header)


def affine_onnx(**header):
    """The affine model, which also gives out the scaled values."""
    nodes = [helper.make_node("Mul", ["x", "gain"], ["scaled"]), helper.make_node("Add", ["scaled", "b"], ["y"])]
    ports = {"x": ["batch", 2], "b": [2]}, {"y": ["batch", 2], "scaled": [None, 2]}
    return onnx_model(nodes, *ports, {"gain": np.float32([2, 3])}, **header)


def one_node_onnx(op, shape=(3,), dtype=TensorProto.FLOAT, **attributes):
    node = helper.make_node(op, ["x"], ["y"], **attributes)
    return onnx_model([node], {"x": list(shape)}, {"y": list(shape)}, dtype=dtype)


def lookup_onnx():
    """Fails as it runs unless its input, "i", is an index into [10, 20]."""
    nodes = [helper.make_node("Gather", ["table", "i"], ["y"], "lookup")]
    return onnx_model(nodes, {"i": (TensorProto.INT64, [1])}, {"y": [1]}, {"table": np.float32([10, 20])})


def mismatched_onnx():
    """Adds two values to three."""
    nodes = [helper.make_node("Add", ["x", "two"], ["y"], "adder")]
    return onnx_model(nodes, {"x": [3]}, {"y": [3]}, {"two": np.float32([1, 2])})


def counting_onnx():
    """Adds 1 to zero as many times as its input, "trips", says."""

    def scalars(**types):
        return [helper.make_tensor_value_info(name, code, []) for name, code in types.items()]

    inputs = scalars(i=TensorProto.INT64, go=TensorProto.BOOL, total=TensorProto.FLOAT)
    outputs = scalars(go=TensorProto.BOOL, more=TensorProto.FLOAT)
    body = helper.make_graph([helper.make_node("Add", ["total", "one"], ["more"])], "body", inputs, outputs)
    loop = helper.make_node("Loop", ["trips", "", "zero"], ["y"], body=body)
    constants = {"zero": np.array(0, "f4"), "one": np.array(1, "f4")}
    return onnx_model([loop], {"trips": (TensorProto.INT64, [])}, {"y": []}, constants)


def ml_onnx(nodes, inputs, outputs, constants=(), ml_opset=3):
    """Inputs and outputs are ONNX's own descriptions. A node of ai.onnx.ml comes from `ml_node`."""
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("ai.onnx.ml", ml_opset)]
    graph = helper.make_graph(nodes, "main", inputs, outputs, constants)
    return helper.make_model(graph, ir_version=8, opset_imports=opsets)


def ml_node(op, inputs, outputs, **attributes):
    return helper.make_node(op, inputs, outputs, domain="ai.onnx.ml", **attributes)


def classifier_onnx():
    """Says whether "left" or "right" is the larger of each row's two values, which are also its scores."""
    labels = {"classlabels_strings": ["left", "right"]}
    weights = {"coefficients": [1.0, 0.0, 0.0, 1.0], "intercepts": [0.0, 0.0]}
    nodes = [
        ml_node("LinearClassifier", ["x"], ["label", "matrix"], **labels, **weights),
        ml_node("ZipMap", ["matrix"], ["scores"], **labels),
    ]
    scores = helper.make_map_type_proto(TensorProto.STRING, helper.make_tensor_type_proto(TensorProto.FLOAT, None))
    outputs = [
        helper.make_tensor_value_info("label", TensorProto.STRING, ["rows"]),
        helper.make_value_info("scores", helper.make_sequence_type_proto(scores)),
    ]
    return ml_onnx(nodes, [helper.make_tensor_value_info("x", TensorProto.FLOAT, ["rows", 2])], outputs)


def sequence_onnx():
    """Appends the negative of a sequence's first item to it."""
    nodes = [
        helper.make_node("SequenceAt", ["x", "zero"], ["first"]),
        helper.make_node("Neg", ["first"], ["negative"]),
        helper.make_node("SequenceInsert", ["x", "negative"], ["y"]),
    ]
    x, y = (helper.make_tensor_sequence_value_info(name, TensorProto.FLOAT, None) for name in "xy")
    return ml_onnx(nodes, [x], [y], [numpy_helper.from_array(np.int64(0), "zero")])
