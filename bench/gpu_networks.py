"""Standard networks with random weights, as ONNX files, and the same graphs as PyTorch functions."""

from collections.abc import Callable
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper


class Network:
    """A graph in the making. Its methods take and give the names of tensors."""

    def __init__(self, shape: list[int]) -> None:
        self.shape = shape
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self.random = np.random.default_rng(0)

    def add(self, op: str, *inputs: str, **attributes: Any) -> str:
        name = f"t{len(self.nodes)}"
        self.nodes.append(helper.make_node(op, inputs, [name], name, **attributes))
        return name

    def constant(self, values: Any) -> str:
        name = f"c{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(values), name))
        return name

    def weights(self, shape: list[int], depth: int) -> str:
        return self.constant(self.random.normal(0, depth**-0.5, shape).astype(np.float32))

    def conv(self, x: str, inputs: int, outputs: int, size: int = 1, stride: int = 1, groups: int = 1) -> str:
        weights = self.weights([outputs, inputs // groups, size, size], inputs // groups * size * size)
        window = {"kernel_shape": [size] * 2, "strides": [stride] * 2, "pads": [size // 2] * 4}
        return self.add("Conv", x, weights, self.weights([outputs], 10), group=groups, **window)

    def dense(self, x: str, inputs: int, outputs: int) -> str:
        return self.add(
            "Add", self.add("MatMul", x, self.weights([inputs, outputs], inputs)), self.weights([outputs], 10)
        )

    def classifier(self, x: str, channels: int) -> Any:
        return self.model(self.dense(self.add("Flatten", self.add("GlobalAveragePool", x)), channels, 1000), [1, 1000])

    def model(self, y: str, shape: list[int]) -> Any:
        ports = [[helper.make_tensor_value_info(*port)] for port in (("x", 1, self.shape), (y, 1, shape))]
        graph = helper.make_graph(self.nodes, "network", *ports, self.constants)
        return helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])


def mobilenet_v2() -> Any:
    net = Network([1, 3, 224, 224])
    limits = [net.constant(np.float32(limit)) for limit in (0, 6)]
    x, channels = net.add("Clip", net.conv("x", 3, 32, 3, 2), *limits), 32
    stages = [(1, 16, 1, 1), (6, 24, 2, 2), (6, 32, 3, 2), (6, 64, 4, 2), (6, 96, 3, 1), (6, 160, 3, 2), (6, 320, 1, 1)]
    for expansion, outputs, repeats, stride in stages:
        for block in range(repeats):
            wide = channels * expansion
            y = net.add("Clip", net.conv(x, channels, wide), *limits) if expansion > 1 else x
            y = net.add("Clip", net.conv(y, wide, wide, 3, 1 if block else stride, wide), *limits)
            y = net.conv(y, wide, outputs)
            x, channels = net.add("Add", x, y) if block else y, outputs
    return net.classifier(net.add("Clip", net.conv(x, 320, 1280), *limits), 1280)


def resnet18() -> Any:
    net = Network([1, 3, 224, 224])
    x = net.add("Relu", net.conv("x", 3, 64, 7, 2))
    x, channels = net.add("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4), 64
    for outputs in (64, 64, 128, 128, 256, 256, 512, 512):
        stride = outputs // channels
        y = net.conv(net.add("Relu", net.conv(x, channels, outputs, 3, stride)), outputs, outputs, 3)
        x = net.add("Relu", net.add("Add", y, x if stride == 1 else net.conv(x, channels, outputs, 1, stride)))
        channels = outputs
    return net.classifier(x, 512)


def transformer() -> Any:
    """An encoder of MiniLM's size, on 128 tokens."""
    tokens, heads, width = 128, 12, 384
    net, x = Network([1, tokens, width]), "x"

    def split_heads(order: list[int]) -> str:
        split = net.add("Reshape", net.dense(x, width, width), net.constant([1, tokens, heads, width // heads]))
        return net.add("Transpose", split, perm=order)

    def normalised(y: str) -> str:
        gain = net.constant(np.ones(width, np.float32))
        return net.add("LayerNormalization", net.add("Add", x, y), gain, net.weights([width], 10), axis=-1)

    for _ in range(6):
        scores = net.add("MatMul", split_heads([0, 2, 1, 3]), split_heads([0, 2, 3, 1]))
        shares = net.add("Softmax", net.add("Mul", scores, net.constant(np.float32((width // heads) ** -0.5))), axis=-1)
        y = net.add("Transpose", net.add("MatMul", shares, split_heads([0, 2, 1, 3])), perm=[0, 2, 1, 3])
        x = normalised(net.dense(net.add("Reshape", y, net.constant([1, tokens, width])), width, width))
        x = normalised(net.dense(net.add("Relu", net.dense(x, width, 4 * width)), 4 * width, width))
    return net.model(x, [1, tokens, width])


NETWORKS = {"mobilenet_v2": mobilenet_v2, "resnet18": resnet18, "transformer": transformer}


def as_torch(model: Any, device: str, dtype: Any) -> Callable[[Any], Any]:
    """For the operators above only."""
    import torch

    functional = torch.nn.functional
    operators: dict[str, Callable[..., Any]] = {
        "Add": torch.add,
        "Clip": functional.hardtanh,
        "Conv": lambda x, w, b, *, strides, pads, group, **_: functional.conv2d(x, w, b, strides, pads[:2], 1, group),
        "Flatten": lambda x: x.flatten(1),
        "GlobalAveragePool": lambda x: x.mean((2, 3), keepdim=True),
        "LayerNormalization": lambda x, gain, bias, **_: functional.layer_norm(x, gain.shape, gain, bias),
        "MatMul": torch.matmul,
        "MaxPool": lambda x, *, kernel_shape, strides, pads: functional.max_pool2d(x, kernel_shape, strides, pads[:2]),
        "Mul": torch.mul,
        "Relu": torch.relu,
        "Reshape": torch.reshape,
        "Softmax": lambda x, *, axis: x.softmax(axis),
        "Transpose": lambda x, *, perm: x.permute(perm),
    }
    values: dict[str, Any] = {}
    for constant in model.graph.initializer:
        array = numpy_helper.to_array(constant)
        is_tensor = array.ndim > 0 and array.dtype == np.float32
        values[constant.name] = torch.tensor(array, device=device, dtype=dtype) if is_tensor else array.tolist()

    def run(x: Any) -> Any:
        values["x"] = x
        for node in model.graph.node:
            attributes = {item.name: onnx.helper.get_attribute_value(item) for item in node.attribute}
            values[node.name] = operators[node.op_type](*(values[name] for name in node.input), **attributes)
        return values[model.graph.output[0].name]

    return run
