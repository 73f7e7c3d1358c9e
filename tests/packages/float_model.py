"""A small convolutional classifier with random weights, from [1, 1, 28, 28] to [1, 10]."""

import numpy as np
import onnx
from onnx import numpy_helper, parser

GRAPH = """
<ir_version: 8, opset_import: ["" : 17]>
classifier (float[1, 1, 28, 28] image) => (float[1, 10] scores) {
  a = Conv<strides = [2, 2]>(image, w1)
  b = Relu(a)
  c = Conv<pads = [1, 1, 1, 1]>(b, w2)
  d = Sigmoid(c)
  e = Mul(c, d)
  f = MaxPool<kernel_shape = [4, 4], strides = [4, 4]>(e)
  g = Flatten(f)
  h = MatMul(g, w3)
  scores = Softmax(h)
}"""


def save_float_model(path):
    model = parser.parse_model(GRAPH)
    random = np.random.default_rng(1)
    for name, shape in {"w1": (8, 1, 3, 3), "w2": (16, 8, 3, 3), "w3": (144, 10)}.items():
        model.graph.initializer.append(numpy_helper.from_array(random.normal(0, 0.2, shape).astype(np.float32), name))
    onnx.save(model, path)
    return path
