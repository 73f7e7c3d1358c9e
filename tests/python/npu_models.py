"""The stand-in for a vendor's delegate (tests/tools/vendor_delegate.cpp), and models for it."""

from pathlib import Path

import edgewise
import flatbuffers
import numpy as np
from micro_models import Net, byte
from models import write_table

VENDOR = str(Path(edgewise.delegate_path()).resolve().with_name("libedgewise_test_vendor.so"))


def half_supported(dtype="int8"):
    """PAD, CONV_2D, RELU6, MAX_POOL_2D, CONV_2D, ADD. The passes would fuse the first three."""
    net = Net(dtype)
    x = net.moved("PAD", [net.input(1, 6, 6, 4), net.integers([[0, 0], [1, 1], [1, 1], [0, 0]])], [1, 8, 8, 4])
    x = net.conv(x, 8, same=False)
    x = net.moved("RELU6", [x], net.shape(x))
    x = net.moved("MAX_POOL_2D", [x], [1, 3, 3, 8], {0: byte(1), 1: 2, 2: 2, 3: 2, 4: 2})
    net.binary("ADD", x, net.conv(x, 8, same=True))
    return net.bytes()


def compiled(with_offsets=True):
    """Two programs with scratch tensors, and a RELU between them: relu(x + [1, 2, 3] + 20) + [1, 2, 3] + 50."""
    net = Net()
    plain = {"scale": 1, "zero_point": 0}

    def program(x):
        y = net.add("CUSTOM", [x, net.tensor([3], **plain)], [3], custom="test-npu", **plain)
        net.operators[-1][5] = np.uint8([1, 2, 3])
        return y

    program(net.moved("RELU", [program(net.input(3, **plain))], [3]))
    net.buffers.append({0: np.uint8([0, 10, 20, 30, 40, 50])})
    metadata = [{0: "Offsets", 1: len(net.buffers) - 1}] if with_offsets else None
    builder = flatbuffers.Builder()
    builder.Finish(write_table(builder, {0: 3, 1: net.codes, 2: [net.graph()], 4: net.buffers, 6: metadata}), b"TFL3")
    return bytes(builder.Output())


COMPILED_INPUT, COMPILED_OUTPUT = np.int8([-100, 0, 5]), [51, 74, 81]
