"""Whatever a .tflite file says that no lowering reads is refused by name."""

import edgewise
import numpy as np
import pytest
from flatbuffers import flexbuffers
from micro_net import Net, byte


def dense(net):
    net.add("FULLY_CONNECTED", [net.input(1, 2), net.tensor([1, 2], values=[2, 3])], [1, 1], {0: byte(1)})


def relu(net):
    net.add("RELU", [net.input(1, 2)], [1, 2])


def mirror_pad(net):
    net.add("MIRROR_PAD", [net.input(3), net.integers([[1, 1]])], [5], {0: byte(1)})


def pack(net):
    net.add("PACK", [net.input(2)] * 2, [2, 2], {0: 2})


def shape(net):
    net.add("SHAPE", [net.input(2)], [1], dtype="int32")


def lstm(net):
    net.lstm(net.input(1, 2, 2), 2, False)


def rotation(net):
    net.add("CUSTOM", [net.input(1, 2)], [1, 2], custom="aeq.hadamard_rotation")
    custom()(net)


def operator(fields):
    return lambda net: net.operators[0].update(fields)


def option(slot, value):
    return lambda net: net.operators[0][4].update({slot: value})


def custom(**keys):
    return operator({5: np.frombuffer(flexbuffers.Dumps({"hadamard_size": 2} | keys), np.uint8)})


def tensor(fields):
    return lambda net: net.tensors[1].update(fields)


def operand(side, index):
    def change(net):
        ids = [*net.operators[0][side], *[-1] * (index + 1 - len(net.operators[0][side]))]
        ids[index] = net.tensor([2], name="extra", values=[1, 2] if side == 1 else None)
        net.operators[0][side] = np.int32(ids)

    return change


def initial_state(net):
    net.buffers.append({0: np.float32([1, 1]).view(np.uint8)})
    net.tensors[net.operators[0][1][18]][2] = len(net.buffers) - 1


def run(build, change=None):
    net = Net("float32")
    build(net)
    if change:
        change(net)
    session = edgewise.Session(net.bytes())
    return session.run(*(np.ones(info.shape, info.dtype) for info in session.inputs))[0].tolist()


@pytest.mark.parametrize(
    ("build", "change", "message"),
    [
        (dense, option(5, np.uint8([1])), "the option quant_spec"),
        (dense, option(6, 1), "field 6 of FullyConnectedOptions"),
        (dense, option(1, byte(2)), "weights_format 2"),
        (dense, operator({3: byte(11)}), "field 0 of AddOptions, which is another operator's"),
        (dense, operator({14: 1}), "field 14 of Operator"),
        (dense, operator({5: np.uint8([1])}), "custom_options on a builtin"),
        (dense, operand(1, 3), r"input 3 \('extra'\)"),
        (dense, tensor({11: 1}), "tensor 't1': field 11 of Tensor"),
        (dense, tensor({4: {4: byte(1), 5: {0: np.uint8([1])}}}), "CustomQuantization"),
        (dense, tensor({4: {4: byte(2), 5: {2: 2, 3: np.int32([2, 2])}}}), r"block_shape \[2, 2\]"),
        (relu, operator({3: byte(200), 4: {0: 1}}), "field 0 of table 200 of BuiltinOptions"),
        (relu, operator({11: byte(99), 12: {2: 1}}), "field 2 of table 99 of BuiltinOptions2"),
        (relu, operand(1, 1), "input 1"),
        (relu, operand(2, 1), "output 1"),
        (mirror_pad, option(0, byte(2)), "mode 2"),
        (pack, option(0, 3), "values_count is 3"),
        (shape, operator({3: byte(55), 4: {0: byte(4)}}), "out_type"),
        (lstm, operand(1, 10), "input 10 .* without the output gate's peephole"),
        (lstm, operand(1, 17), "input 17 .* without a projection"),
        (lstm, operand(1, 23), "input 23 .* normalisation"),
        (lstm, initial_state, "a variable with initial values"),
        (rotation, custom(scale=2), "the option 'scale'"),
        (rotation, custom(random_binary_vector=[1, -1]), "random_binary_vector"),
    ],
)
def test_it_is_refused(build, change, message):
    run(build)
    with pytest.raises(edgewise.Error, match=message):
        run(build, change)


@pytest.mark.parametrize(
    ("build", "change"),
    [
        (dense, option(5, np.uint8([]))),
        (dense, operator({1: np.int32([0, 1, -1, -1]), 13: 4})),
        (relu, operator({3: byte(11), 4: {}})),
        (shape, operator({3: byte(55), 4: {0: byte(2)}})),
        (rotation, custom(random_binary_vector=[1, 1], _output_quantized=True)),
    ],
)
def test_what_says_nothing_is_accepted(build, change):
    assert run(build, change) == run(build)


def test_convert_does_not_drop_it_from_a_layer_that_it_copies():
    net = Net("float32")
    lstm(net)
    option(6, 1)(net)
    with pytest.raises(edgewise.Error, match="field 6 of UnidirectionalSequenceLSTMOptions"):
        edgewise.convert(net.bytes())


def test_a_negative_index_fails_as_in_litert():
    net = Net("float32")
    net.add("GATHER", [net.tensor([2], values=[10, 20]), net.input(1, dtype="int32")], [1])
    session = edgewise.Session(net.bytes())
    assert session.run([1])[0].tolist() == [20]
    with pytest.raises(edgewise.Error, match="the index -1 is out of range"):
        session.run([-1])
