"""The interpreter of micro/, built by the host's C compiler. tests/micro runs it on Cortex-M."""

import ctypes

import edgewise
import flatbuffers
import micro_models
import numpy as np
import pytest
import tflm_cases
from micro_builds import address, built_interpreter, case_name, check_bundle, check_interpreter, guarded, needs_of
from micro_net import Net, byte
from models import write_table


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(("make", "dtype"), micro_models.INTERPRETED, ids=case_name)
def test_it_gives_the_hosts_answers_in_the_arena_that_inspect_states(make, dtype):
    check_interpreter(make(dtype, 0))


@pytest.mark.parametrize("dtype", tflm_cases.DTYPES)
def test_every_operator_of_tflite_micro(dtype):
    for name, (own, _) in tflm_cases.CASES.items():
        if own == dtype:
            check_interpreter(tflm_cases.build(name).bytes())
    check_interpreter(tflm_cases.every_operator(dtype, 1))


def test_an_arena_that_is_too_small_is_left_alone():
    content = micro_models.residual_blocks("int8", 0)
    size, operators = needs_of(content)
    arena = guarded(size)
    message = built_interpreter().start(content, len(content), operators, address(arena), size - 1).decode()
    assert message == f"the arena is too small: it has {size - 1} bytes, and the model needs {size}"
    assert (arena == 0xA5).all()


def test_an_index_out_of_range_stops_the_run():
    net = Net("float32")
    net.add("GATHER", [net.constant(4, 2), net.input(1, dtype="int32")], [1, 2], {0: 0})
    content, arena, interpreter = net.bytes(), guarded(1024), built_interpreter()
    assert interpreter.start(content, len(content), b" ew_gather ", address(arena), 1024) == b""
    for index, fails in ((4, True), (3, False), (-1, True)):
        arena[interpreter.input_at(0) :][:4].view(np.int32)[0] = index
        assert (interpreter.run() != 0) == fails


def test_an_offline_plan_is_followed_where_it_is_tighter():
    def chain(offsets):
        net = Net("float32")
        x = net.input(1, 1000)
        for size in (1000, 2000, 1000):
            x = net.add(
                "PAD",
                [
                    net.add("SLICE", [x, net.integers([0, 0]), net.integers([1, 900])], [1, 900]),
                    net.integers([[0, 0], [0, size - 900]]),
                ],
                [1, size],
            )
        if offsets:
            places = [
                0 if net.shape(i) == [1, 900] else 3600 if not tensor[2] else -1 for i, tensor in enumerate(net.tensors)
            ]
            net.add_metadata("OfflineMemoryAllocation", np.int32([1, 0, len(places), *places]).tobytes())
        return net.bytes()

    assert check_interpreter(chain(offsets=True)) <= min(check_interpreter(chain(offsets=False)), 11600 + 600)


def test_weights_that_the_metadata_says_are_compressed():
    def dense(compressed):
        net = Net()
        codes, tables = net.random.integers(0, 4, (3, 8)), np.int8(net.random.integers(-127, 127, (3, 4)))
        weights = net.tensor(
            [3, 8], scale=[0.01, 0.02, 0.03], zero_point=0, values=np.take_along_axis(tables, codes, 1)
        )
        net.add("FULLY_CONNECTED", [net.input(1, 8), weights, -1], [1, 3], {0: byte(0)}, scale=0.3)
        if compressed:
            net.buffers[-1] = {0: tflm_cases.packed(codes.reshape(-1), 2)}
            net.buffers.append({0: tables.reshape(-1).view(np.uint8)})
            builder = flatbuffers.Builder()
            builder.Finish(write_table(builder, {0: 1, 1: [{0: [{0: weights, 1: len(net.buffers) - 1, 2: byte(2)}]}]}))
            net.add_metadata("COMPRESSION_METADATA", builder.Output())
        return net.bytes()

    values = np.int8([np.arange(-60, 60, 15)])
    plain, compressed = (edgewise.Session(dense(choice)).run(values)[0] for choice in (False, True))
    assert plain.tolist() == compressed.tolist()
    check_interpreter(dense(compressed=True))
    check_bundle(dense(compressed=True))


def test_it_names_what_it_refuses_and_profiles_what_it_runs():
    interpreter = built_interpreter()
    net = Net()
    net.softmax(net.dense(net.input(1, 8), 4))
    content, arena = net.bytes(), guarded(1024)
    _, operators = needs_of(content)
    assert operators == b" ew_fully_connected_int8 ew_softmax_int8 "

    def start(data, names=operators, offset=0):
        return interpreter.start(data, len(data), names, address(arena[offset:]), 1000).decode()

    assert start(content, b" ew_fully_connected_int8 ew_softmax_float32 ") == (
        "node 1 (builtin operator 25 on type 9): it is not in the list of operators"
    )
    assert start(content, offset=4) == "the arena is not aligned to 8 bytes"
    assert start(b"not a model") == "this is no .tflite file"
    assert "damaged or cut short" in start(content[:200])
    net.tensors[-1][0] = np.int32([1, 5])
    assert start(net.bytes()) == "node 1 (SOFTMAX): its tensors' shapes do not fit"
    assert start(content) == ""
    interpreter.profile.restype = ctypes.c_char_p
    assert interpreter.profile() == b"<0 FULLY_CONNECTED><1 SOFTMAX>"
