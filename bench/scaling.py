#!/usr/bin/env python3
"""Time and memory to load and first run ONNX graphs of 2,000 and 20,000 nodes, beside ONNX Runtime."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
from onnx.helper import make_graph, make_model, make_node, make_opsetid, make_tensor_value_info

WIDTH = 16
PATIENCE = 30  # seconds
MEASURE = """
import importlib, json, re, sys, time
import numpy as np
def peak(): return int(re.search(r"VmHWM:\\s+(\\d+)", open("/proc/self/status").read())[1]) / 1024
engine = importlib.import_module(sys.argv[1])
before, began = peak(), time.perf_counter()
engine.InferenceSession(sys.argv[2]).run(None, {"t0": np.ones((1, int(sys.argv[3])), "f4")})
print(json.dumps([time.perf_counter() - began, peak() - before]))
"""


def layers(count: int) -> list[onnx.NodeProto]:
    """Dense layers, each with weights of its own and a residual connection."""
    forms = [("MatMul", ["t{0}", "w{0}"]), ("Relu", ["t{0}"]), ("Add", ["t{0}", "t{1}"]), ("Tanh", ["t{0}"])]
    return [
        make_node(forms[i % 4][0], [name.format(i, i - 2) for name in forms[i % 4][1]], [f"t{i + 1}"])
        for i in range(count)
    ]


def branches(count: int) -> list[onnx.NodeProto]:
    """Branches that are all alive at once."""
    nodes = [make_node("MatMul", ["t0", f"w{i}"], [f"t{i}"]) for i in range(1, count)]
    return [*nodes, make_node("Concat", [node.output[0] for node in nodes], [f"t{count}"], axis=1)]


def write_model(path: Path, shape: Callable[[int], list[onnx.NodeProto]], count: int) -> None:
    nodes, random = shape(count), np.random.default_rng(0)
    names = [node.input[1] for node in nodes if node.op_type == "MatMul"]
    weights = [onnx.numpy_helper.from_array(random.random((WIDTH, WIDTH), np.float32), name) for name in names]
    first = make_tensor_value_info("t0", onnx.TensorProto.FLOAT, [1, WIDTH])
    last = make_tensor_value_info(f"t{count}", onnx.TensorProto.FLOAT, None)
    graph = make_graph(nodes, "scaling", [first], [last], weights)
    onnx.save(make_model(graph, ir_version=8, opset_imports=[make_opsetid("", 17)]), path)


def measure(engine: str, path: Path) -> str:
    """The best of three fresh processes."""
    command = [sys.executable, "-c", MEASURE, engine, str(path), str(WIDTH)]
    try:
        seconds, memory = min(json.loads(subprocess.check_output(command, timeout=PATIENCE)) for _ in range(3))
    except subprocess.TimeoutExpired:
        return f" over {PATIENCE}"
    return f"{seconds:8.3f}{memory:7.1f}"


def main() -> None:
    print(f"{'graph':10}{'nodes':>7}  {'engine':14}{'seconds':>8}{'MiB':>7}")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.onnx")
        for shape in (layers, branches):
            for count in (2000, 20000):
                write_model(path, shape, count)
                for engine in ("edgewise.ort", "onnxruntime"):
                    print(f"{shape.__name__:10}{count:7}  {engine:14}{measure(engine, path)}", flush=True)


if __name__ == "__main__":
    main()
