"""Builds YOLOv3 with random weights, in the form that the ONNX Model Zoo's conversions from Keras have.

The image's size is symbolic. The graph makes its grids with Loop, undoes the letterboxing given the photograph's
`image_shape`, and ends in NonMaxSuppression.
"""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

CLASSES = 80
TINY_ANCHORS = [[(81, 82), (135, 169), (344, 319)], [(23, 27), (37, 58), (81, 82)]]
FULL_ANCHORS = [[(116, 90), (156, 198), (373, 326)], [(30, 61), (62, 45), (59, 119)], [(10, 13), (16, 30), (33, 23)]]

ARANGE_BODY = onnx.parser.parse_graph("""
    arange (int64 step, bool go, int32 value) => (bool go_on, int32 next, int32 item) <int32 one = {1}> {
        go_on = Identity(go)
        next = Add(value, one)
        item = Identity(value)
    }""")


class Builder:
    def __init__(self):
        self.nodes, self.weights = [], []
        self.channels = {"input_1": 3}
        self.random = np.random.default_rng(0)

    def constant(self, values):
        array = np.asarray(values)
        array = array.astype("f4") if array.dtype.kind == "f" else array
        self.weights.append(numpy_helper.from_array(array, f"constant_{len(self.weights)}"))
        return self.weights[-1].name

    def add(self, op, *inputs, outputs=1, name=None, **attributes):
        """Inputs are names or constants. Returns the last output."""
        names = [value if isinstance(value, str) else self.constant(value) for value in inputs]
        results = [name or f"{op}_{len(self.nodes)}_{i}" for i in range(outputs)]
        self.nodes.append(helper.make_node(op, names, results, **attributes))
        self.channels[results[-1]] = self.channels.get(names[0])
        return results[-1]

    def conv(self, x, filters, size, stride=1, gain=1.0, linear=False):
        shape = (filters, self.channels[x], size, size)
        weights = self.random.standard_normal(shape, "f4") * (gain * (2 / np.prod(shape[1:])) ** 0.5)
        if linear:
            return self.add("Conv", x, weights, self.random.normal(-1, 0.5, filters), auto_pad="SAME_UPPER")
        padding = {"pads": [1, 1, 0, 0]} if stride == 2 else {"auto_pad": "SAME_UPPER"}
        x = self.add("Conv", x, weights, strides=[stride, stride], **padding)
        self.channels[x] = filters
        scale, variance = self.random.uniform(0.8, 1.2, (2, filters))
        bias, mean = self.random.normal(0, 0.1, (2, filters))
        return self.add("LeakyRelu", self.add("BatchNormalization", x, scale, bias, mean, variance), alpha=0.1)

    def pool(self, x, stride=2):
        return self.add("MaxPool", x, kernel_shape=[2, 2], strides=[stride, stride], auto_pad="SAME_UPPER")

    def merge(self, coarse, fine, filters):
        grown = self.add(
            "Resize", self.conv(coarse, filters, 1), np.zeros(0), [1.0, 1, 2, 2],
            coordinate_transformation_mode="asymmetric", nearest_mode="floor",
        )  # fmt: skip
        merged = self.add("Concat", grown, fine, axis=1)
        self.channels[merged] = filters + self.channels[fine]
        return merged

    def head(self, x, filters):
        return self.conv(self.conv(x, filters, 3), 3 * (CLASSES + 5), 1, gain=0.3, linear=True)

    def tiny_heads(self):
        x = "input_1"
        for filters in (16, 32, 64, 128):
            x = self.pool(self.conv(x, filters, 3))
        fine = self.conv(x, 256, 3)
        coarse = self.conv(self.conv(self.pool(self.conv(self.pool(fine), 512, 3), stride=1), 1024, 3), 256, 1)
        return [self.head(coarse, 512), self.head(self.merge(coarse, fine, 128), 256)]

    def full_heads(self):
        x, stages, heads = self.conv("input_1", 32, 3), [], []
        for filters, blocks in ((64, 1), (128, 2), (256, 8), (512, 8), (1024, 4)):
            x = self.conv(x, filters, 3, stride=2)
            for _ in range(blocks):
                x = self.add("Add", x, self.conv(self.conv(x, filters // 2, 1), filters, 3, gain=0.2))
            stages.append(x)
        for filters, route in ((512, None), (256, stages[3]), (128, stages[2])):
            x = self.merge(x, route, filters) if route else x
            for size in (1, 3, 1, 3, 1):
                x = self.conv(x, filters * (2 if size == 3 else 1), size)
            heads.append(self.head(x, 2 * filters))
        return heads

    def part(self, x, start, end):
        return self.add("Slice", x, [start], [end], [-1])

    def flip(self, x):
        return self.add("Slice", x, [-1], [-(2**31)], [-1], [-1])

    def floats(self, x):
        return self.add("Cast", x, to=TensorProto.FLOAT)

    def grid(self, size):
        """The x and y of each cell, as [height, width, 1, 2]."""
        height, width = self.part(size, 0, 1), self.part(size, 1, 2)

        def steps(length, shape):
            count = self.add("Squeeze", length, axes=[0])
            return self.add("Reshape", self.add("Loop", count, True, np.int32(0), outputs=2, body=ARANGE_BODY), shape)

        xs = self.add("Tile", steps(width, [1, -1, 1, 1]), self.add("Concat", height, [1, 1, 1], axis=0))
        ys = self.add("Tile", steps(height, [-1, 1, 1, 1]), self.add("Concat", [1], width, [1, 1], axis=0))
        return self.floats(self.add("Concat", xs, ys, axis=3))

    def decode(self, head, anchors):
        """Boxes as y, x, y, x in the photograph's pixels, and their scores."""
        add, part = self.add, self.part
        features = add("Transpose", head, perm=[0, 2, 3, 1])
        size = part(add("Shape", features), 1, 3)
        features = add("Reshape", features, add("Concat", [-1], size, [3, CLASSES + 5], axis=0))
        canvas = self.floats(part(add("Shape", "input_1"), 2, 4))
        centres = add(
            "Div", self.flip(add("Add", add("Sigmoid", part(features, 0, 2)), self.grid(size))), self.floats(size)
        )
        extents = add("Div", self.flip(add("Mul", add("Exp", part(features, 2, 4)), np.array(anchors, "f4"))), canvas)

        photo = add("Squeeze", "image_shape", axes=[0])
        fitted = add("Round", add("Mul", photo, add("ReduceMin", add("Div", canvas, photo), keepdims=0)))
        scale = add("Mul", add("Div", canvas, fitted), photo)
        centres = add(
            "Mul", add("Sub", centres, add("Div", add("Sub", canvas, fitted), add("Mul", canvas, 2.0))), scale
        )
        radii = add("Div", add("Mul", extents, scale), 2.0)
        boxes = add("Concat", add("Sub", centres, radii), add("Add", centres, radii), axis=-1)
        scores = add("Mul", add("Sigmoid", part(features, 4, 5)), add("Sigmoid", part(features, 5, 5 + CLASSES)))
        return add("Reshape", boxes, [-1, 4]), add("Reshape", scores, [-1, CLASSES])


def build(tiny):
    builder = Builder()
    add = builder.add
    heads = builder.tiny_heads() if tiny else builder.full_heads()
    boxes, scores = zip(*map(builder.decode, heads, TINY_ANCHORS if tiny else FULL_ANCHORS), strict=True)
    add("Unsqueeze", add("Concat", *boxes, axis=0), axes=[0], name="boxes")
    add("Unsqueeze", add("Transpose", add("Concat", *scores, axis=0)), axes=[0], name="scores")
    kept = add("NonMaxSuppression", "boxes", "scores", [20], [0.5], [0.3])
    add("Cast", kept, to=TensorProto.INT32, name="indices")

    def port(name, shape, element=TensorProto.FLOAT):
        return helper.make_tensor_value_info(name, element, shape)

    inputs = [port("input_1", ["N", 3, None, None]), port("image_shape", ["N", 2])]
    outputs = [
        port("boxes", [1, None, 4]),
        port("scores", [1, CLASSES, None]),
        port("indices", [None, 3], TensorProto.INT32),
    ]
    graph = helper.make_graph(builder.nodes, "yolov3", inputs, outputs, builder.weights)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 11)], ir_version=6)
