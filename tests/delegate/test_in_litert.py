"""libedgewise_delegate.so in an unmodified LiteRT."""

import re
import subprocess
from concurrent.futures import ThreadPoolExecutor

import edgewise
import edgewise.tflite
import micro_models
import models
import numpy as np
import pytest
from hosts import assert_close, litert, random_inputs, run
from models import ADD, MUL, WHERE, Graph, Operator, Tensor

DEQUANTIZE, WITHOUT_XNNPACK = 6, litert.OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES


def load(**options):
    return litert.load_delegate(edgewise.delegate_path(), {k.replace("_", "-"): v for k, v in options.items()})


def hosted(model, delegate=None, **details):
    delegate = delegate or load(logging_severity="info")
    return litert.Interpreter(model_content=model, experimental_delegates=[delegate], **details)


def plain(model):
    return litert.Interpreter(model_content=model, experimental_op_resolver_type=WITHOUT_XNNPACK)


def with_a_node_for_the_host():
    """Its weights are decoded for nodes on either side of a large CUMSUM, which only CpuRef has."""
    net = micro_models.Net("float32")
    x = net.input(1, 48, 48, 8)
    weights = net.add("DEQUANTIZE", [net.constant(8, 1, 1, 8, dtype="int8")], [8, 1, 1, 8])
    conv = {1: 1, 2: 1, 4: 1, 5: 1}
    x = net.add("CONV_2D", [x, weights, net.constant(8)], net.shape(x), conv)
    x = net.add("CUMSUM", [x, net.integers(3)], net.shape(x), {0: micro_models.byte(1)})
    net.add("CONV_2D", [x, weights, net.constant(8)], net.shape(x), conv)
    return net.bytes()


def test_copying_over_the_file_changes_no_answer(tmp_path):
    def content(value):
        rows = {"shape": [1, 100_000]}
        tensors = [Tensor("x", **rows), Tensor("addend", **rows, values=[value] * 100_000), Tensor("y", **rows)]
        return models.tflite_model(Graph(tensors, [Operator(ADD, [0, 1], [2])], [0], [2]))

    (path := tmp_path / "model.tflite").write_bytes(content(1))
    interpreter = litert.Interpreter(str(path), experimental_delegates=[load()])
    path.write_bytes(content(5))
    for batch in (1, 2):
        assert (run(interpreter, [np.ones((batch, 100_000))])[0] == 2).all()


def test_it_exports_only_its_entry_points_and_needs_nothing_of_tensorflow():
    def symbols(kind):
        listing = subprocess.check_output(["nm", "-D", kind, edgewise.delegate_path()], text=True)
        return [line.split()[-1] for line in listing.splitlines()]

    assert symbols("--defined-only") == ["tflite_plugin_create_delegate", "tflite_plugin_destroy_delegate"]
    assert not [name for name in symbols("--undefined-only") if re.search("tflite|tensorflow", name, re.IGNORECASE)]


def test_a_script_for_arm_nn_changes_only_the_path(capfd):
    options = {"Enable-Fast-Math": True, "number-of-threads": 2, "BACKENDS": "EthosNAcc, cpuacc,CpuRef"}
    options |= {"reduce-fp32-to-fp16": False, "logging-severity": "INFO"}
    interpreter = hosted(models.affine_tflite(), litert.load_delegate(edgewise.delegate_path(), options))
    assert run(interpreter, [[[1, 2]], [10, 20]])[0].tolist() == [[12, 26]]
    log = capfd.readouterr().err
    for line in (
        "warning: the option 'enable-fast-math' has no meaning",
        "warning: the delegate has no backend 'EthosNAcc'",
        r"info: created the delegate of Edgewise .*, for CpuAcc,CpuRef",
        "info: claiming 2 of 2 node",
        r"info: partition 1: set-up time: [\d.]+ ms, for 2 thread",
        r"info: partition 1: 2 node.* on CpuAcc",
        r"info: partition 1: execution time: [\d.]+ ms",
    ):
        assert re.search(line, log), log


def test_it_is_silent_by_default(capfd):
    run(hosted(models.affine_tflite(), load()), [[[1, 2]], [10, 20]])
    assert "edgewise" not in capfd.readouterr().err


@pytest.mark.parametrize(
    ("options", "text"),
    [
        ({"Colour": "red"}, "there is no option 'Colour'"),
        ({"logging_severity": "loud"}, "'logging-severity' takes trace, .* not 'loud'"),
        ({"number_of_threads": "2.5"}, "'number-of-threads' takes a number"),
        ({"reduce_fp32_to_fp16": "maybe"}, "takes true, false, 1 or 0"),
        ({"backends": "Npu,Tpu"}, "'backends' takes GpuAcc"),
    ],
)
def test_a_bad_option_is_named(options, text):
    with pytest.raises(ValueError, match=text):
        load(**options)


def test_the_thread_count_is_the_hosts(capfd):
    hosted(models.affine_tflite(), num_threads=3).allocate_tensors()
    assert "for 3 thread" in capfd.readouterr().err


def test_inputs_may_be_resized():
    interpreter = hosted(models.affine_tflite())
    for rows in (1, 5, 2, 5):
        x = np.arange(2 * rows).reshape(rows, 2)
        np.testing.assert_array_equal(run(interpreter, [x, [10, 20]])[0], x * [2, 3] + [10, 20])


def test_shapes_that_do_not_fit_are_an_error_of_the_host_and_it_recovers():
    interpreter = hosted(models.affine_tflite())
    with pytest.raises(RuntimeError, match=r"node 'scaled' \(MUL\)"):
        run(interpreter, [np.ones((1, 3)), [10, 20]])
    assert run(interpreter, [[[1, 2]], [10, 20]])[0].tolist() == [[12, 26]]


def test_a_result_whose_shape_depends_on_values(capfd):
    tensors = [Tensor("x", [4]), Tensor("squares", [4]), Tensor("where", [1, 1], "int64")]
    model = models.tflite_model(Graph(tensors, [Operator(MUL, [0, 0], [1]), Operator(WHERE, [1], [2])], [0], [2]))
    interpreter = hosted(model)
    for x in ([0, 1, 0, 2], [0, 0, 3, 0], [1, 1, 1, 1]):
        np.testing.assert_array_equal(run(interpreter, [x])[0], np.argwhere(x))
    assert "claiming 2 of 2" in capfd.readouterr().err


def test_the_host_keeps_and_resets_recurrent_state(capfd):
    interpreter = hosted(models.running_sum_tflite())
    interpreter.allocate_tensors()
    interpreter.set_tensor(0, np.float32([[2]]))

    def step():
        interpreter.invoke()
        return interpreter.get_tensor(5).item()

    assert [step(), step(), step()] == [2, 4, 6]
    interpreter.reset_all_variables()
    assert step() == 2
    assert "claiming 1 of 1" in capfd.readouterr().err


def test_one_delegate_serves_interpreters_on_several_threads():
    delegate = load()

    def work(seed):
        model = micro_models.residual_blocks("float32", seed)
        alone = edgewise.tflite.Interpreter(model_content=model)
        inputs = random_inputs(alone, seed)
        assert_close(run(hosted(model, delegate, num_threads=2), inputs), run(alone, inputs))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(12)))


def test_what_it_would_run_slowly_stays_with_the_host(capfd):
    model = with_a_node_for_the_host()
    inputs = random_inputs(plain(model))
    assert_close(run(hosted(model), inputs), run(plain(model), inputs))
    log = capfd.readouterr().err
    assert "claiming 3 of 4" in log
    assert "left to the host: 1 x CUMSUM: it would run on CpuRef; CpuAcc: " in log
    assert re.search(r"partition 2: 2 node\(s\), 147456 multiply-adds, 1 step\(s\) on CpuAcc\n", log), log


def test_decoded_weights_that_are_an_output_are_computed():
    weights = Tensor("weights", [2], "int8", values=[2, -4], scales=[0.5], zero_points=[0])
    tensors = [weights, Tensor("decoded", [2]), Tensor("x", [2]), Tensor("y", [2])]
    operators = [Operator(DEQUANTIZE, [0], [1]), Operator(ADD, [1, 2], [3])]
    decoded, y = run(hosted(models.tflite_model(Graph(tensors, operators, [2], [1, 3]))), [[10, 20]])
    assert (decoded.tolist(), y.tolist()) == ([1, -2], [11, 18])


def test_fallback_can_be_forbidden(capfd):
    delegate = load(disable_tflite_runtime_fallback=True, logging_severity="info")
    hosted(with_a_node_for_the_host(), delegate)
    assert "claiming 4 of 4" in capfd.readouterr().err
    with pytest.raises((ValueError, RuntimeError), match=r"Edgewise leaves .*VAR_HANDLE: "):
        hosted(micro_models.streaming("float32", 0), delegate)
