"""edgewise.tflite. Errors have the types that LiteRT gives them, and its words where scripts may match them."""

import gc
import re
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import models
import numpy as np
import pytest
from edgewise import tflite
from models import Graph, Operator, Tensor
from numpy.testing import assert_array_equal

GAIN, Y, B, SCALED, X = range(5)


@contextmanager
def raises(exception, text):
    with pytest.raises(exception, match=re.escape(text)) as caught:
        yield
    assert caught.type is exception


def allocated(content, **options):
    interpreter = tflite.Interpreter(model_content=content, **options)
    interpreter.allocate_tensors()
    return interpreter


def run(interpreter, x, b=(10, 20)):
    interpreter.set_tensor(X, np.float32(x))
    interpreter.set_tensor(B, np.float32(b))
    interpreter.invoke()
    return interpreter.get_tensor(Y)


@pytest.fixture
def affine():
    return allocated(models.affine_tflite())


def test_runs_from_a_path_with_an_awkward_name(tmp_path):
    path = tmp_path / "mod\u00e8le \udcff.tflite"
    path.write_bytes(models.affine_tflite())
    interpreter = tflite.Interpreter(path, num_threads=2)
    interpreter.allocate_tensors()
    assert_array_equal(run(interpreter, [[1, 2]]), np.float32([[12, 26]]), strict=True)


def test_details_carry_the_files_indices(affine):
    x, b = affine.get_input_details()
    assert [(d["name"], d["index"]) for d in (x, b, *affine.get_output_details())] == [("x", X), ("b", B), ("y", Y)]
    assert_array_equal(x["shape"], np.int32([1, 2]), strict=True)
    assert_array_equal(x["shape_signature"], np.int32([-1, 2]), strict=True)
    assert (x["dtype"], x["quantization"], x["sparsity_parameters"]) == (np.float32, (0.0, 0), {})
    assert [d["name"] for d in affine.get_tensor_details()] == ["gain", "y", "b", "scaled", "x"]
    ops = [(op["op_name"], list(op["inputs"]), list(op["outputs"])) for op in affine._get_ops_details()]
    assert ops == [("MUL", [X, GAIN], [SCALED]), ("ADD", [SCALED, B], [Y])]


def test_details_give_quantisation_and_survive_a_name_that_is_not_utf8():
    tensors = [
        Tensor("x\udcff", [2], "int8", scales=[0.5], zero_points=[-3]),
        Tensor("w", [2], "int8", values=[1, 2], scales=[0.25, 2], zero_points=[0, 0]),
    ]
    x, w = tflite.Interpreter(model_content=models.tflite_model(Graph(tensors, [], [0], [0]))).get_tensor_details()
    assert (x["name"], x["dtype"], x["quantization"], w["quantization"]) == ("x\udcff", np.int8, (0.5, -3), (0.0, 0))
    assert_array_equal(w["quantization_parameters"]["scales"], np.float32([0.25, 2]), strict=True)
    assert_array_equal(w["quantization_parameters"]["zero_points"], np.int32([0, 0]), strict=True)


def test_tensors_are_copied_in_and_out(affine):
    first = run(affine, [[1, 2]])
    run(affine, [[0, 0]])
    assert first.tolist() == [[12, 26]]
    assert affine.get_tensor(np.int32(B)).tolist() == [10, 20]
    assert affine.get_tensor(tensor_index=GAIN).tolist() == [2, 3]


@pytest.mark.parametrize(
    "value",
    [np.float32([[1, 0, 2, 0]])[:, ::2], np.array([[1, 2]], ">f4"), [np.float32([1, 2])]],
    ids=["strided", "big-endian", "list of arrays"],
)
def test_set_tensor_takes_any_layout(affine, value):
    affine.set_tensor(X, value)
    assert affine.get_tensor(X).tolist() == [[1, 2]]


@pytest.mark.parametrize(
    ("index", "value", "text"),
    [
        (X, np.zeros((1, 2)), "Got value of type FLOAT64 but expected type FLOAT32 for input 4, name: x "),
        (X, [[1, 2]], "Got value of type INT64 but expected type FLOAT32"),
        (X, None, "but expected type FLOAT32"),
        (X, np.zeros(2, "f4"), "Cannot set tensor: Dimension mismatch. Got 1 but expected 2 for input 4."),
        (X, np.zeros((3, 2), "f4"), "Dimension mismatch. Got 3 but expected 1 for dimension 0 of input 4."),
        (GAIN, np.zeros(2, "f4"), "neither an input nor a variable"),
        (5, np.zeros(2, "f4"), "Invalid tensor index 5 exceeds max tensor index 5"),
        (-1, np.zeros(2, "f4"), "Invalid tensor index -1"),
    ],
)
def test_set_tensor_refuses(affine, index, value, text):
    with raises(ValueError, text):
        affine.set_tensor(index, value)


def test_use_before_allocation_is_refused():
    interpreter = tflite.Interpreter(model_content=models.affine_tflite())
    with raises(ValueError, "Tensor is unallocated. Try calling allocate_tensors() first"):
        interpreter.set_tensor(B, np.float32([1, 2]))
    with raises(ValueError, "Tensor data is null. Run allocate_tensors() first"):
        interpreter.tensor(Y)()
    with raises(RuntimeError, "Invoke called on model that is not ready."):
        interpreter.invoke()


def test_resizing_takes_effect_on_allocation(affine):
    affine.resize_tensor_input(X, (2, 2), strict=True)
    assert affine.get_input_details()[0]["shape"].tolist() == [2, 2]
    with raises(RuntimeError, "not ready"):
        affine.invoke()
    affine.allocate_tensors()
    assert affine.get_output_details()[0]["shape"].tolist() == [2, 2]
    assert run(affine, [[1, 2], [3, 4]]).tolist() == [[12, 26], [16, 32]]


def test_a_fixed_dimension_can_be_resized_unless_strict(affine):
    with raises(RuntimeError, "Attempting to resize dimension 0 of tensor 2 with value 2 to 1."):
        affine.resize_tensor_input(B, [1], strict=True)
    affine.resize_tensor_input(B, [1])
    affine.allocate_tensors()
    assert run(affine, [[1, 2]], [5]).tolist() == [[7, 11]]


@pytest.mark.parametrize(
    ("index", "shape", "exception", "text"),
    [
        (X, [[1, 2]], ValueError, "Shape should be 1D instead of 2."),
        (X, [-1, 2], RuntimeError, "negative"),
        (99, [1], RuntimeError, "tensor 99"),
        (X, [1, 3], RuntimeError, "MUL"),
        (X, [2**30, 2**30], RuntimeError, "input 'x'"),
    ],
)
def test_a_bad_size_is_refused_and_does_no_harm(affine, index, shape, exception, text):
    with raises(exception, text):
        affine.resize_tensor_input(index, shape)
        affine.allocate_tensors()
    affine.resize_tensor_input(X, [1, 2])
    affine.allocate_tensors()
    assert run(affine, [[1, 2]]).tolist() == [[12, 26]]


def test_views_reach_the_interpreters_own_memory(affine):
    x, y = affine.tensor(X), affine.tensor(Y)
    x()[0] = [1, 2]
    affine.invoke()
    assert y().tolist() == [[2, 6]]
    assert np.shares_memory(y(), y())
    assert not affine.tensor(GAIN)().flags.writeable


def test_a_view_blocks_whatever_could_move_it(affine):
    row = affine.tensor(X)()[0]
    signature = affine.get_signature_runner()
    for action in (
        affine.invoke,
        affine.allocate_tensors,
        affine.reset_all_variables,
        lambda: affine.resize_tensor_input(X, [9, 2]),
        lambda: signature(values=np.ones((9, 2), "f4"), offset=np.ones(2, "f4")),
    ):
        with raises(RuntimeError, "There is at least 1 reference to internal data"):
            action()
    del row
    assert run(affine, [[1, 2]]).tolist() == [[12, 26]]


def test_a_view_keeps_its_interpreter_alive_and_no_longer():
    interpreter = allocated(models.affine_tflite())
    run(interpreter, [[1, 2]])
    view, alive = interpreter.tensor(Y)(), weakref.ref(interpreter)
    del interpreter
    gc.collect()
    assert alive() is not None
    assert view.tolist() == [[12, 26]]
    del view
    assert alive() is None


def test_inner_tensors_are_kept_on_request(affine):
    run(affine, [[1, 2]])
    with raises(ValueError, "experimental_preserve_all_tensors"):
        affine.get_tensor(SCALED)
    keeping = allocated(models.affine_tflite(), experimental_preserve_all_tensors=True)
    run(keeping, [[1, 2]])
    assert keeping.get_tensor(SCALED).tolist() == [[2, 6]]


def test_an_output_whose_shape_depends_on_values():
    tensors = [Tensor("x", [4]), Tensor("places", [1, 1], "int64", [-1, 1])]
    interpreter = allocated(models.tflite_model(Graph(tensors, [Operator(models.WHERE, [0], [1])], [0], [1])))
    for x, places in ([0, 1, 0, 1], [[1], [3]]), ([0, 0, 0, 0], []):
        interpreter.set_tensor(0, np.float32(x))
        interpreter.invoke()
        assert interpreter.get_tensor(1).tolist() == places
        assert interpreter.get_output_details()[0]["shape"].tolist() == [len(places), 1]


def test_signatures_resize_and_allocate_by_themselves():
    interpreter = tflite.Interpreter(model_content=models.two_signatures_tflite())
    assert interpreter.num_subgraphs() == 2
    assert interpreter.get_signature_list() == {
        "affine": {"inputs": ["offset", "values"], "outputs": ["result"]},
        "square": {"inputs": ["self"], "outputs": ["squared"]},
    }
    square, affine = map(interpreter.get_signature_runner, ["square", "affine"])
    assert square(self=np.int32([2, 3, 4]))["squared"].tolist() == [4, 9, 16]
    assert affine(offset=np.float32([1, 1]), values=np.ones((2, 2), "f4"))["result"].tolist() == [[3, 4], [3, 4]]
    assert square.get_input_details()["self"]["shape"].tolist() == [3]
    assert square.get_output_details()["squared"]["name"] == "n2"
    assert interpreter.get_tensor(1, subgraph_index=1).tolist() == [4, 9, 16]


def test_signatures_refuse_wrong_names():
    interpreter = tflite.Interpreter(model_content=models.two_signatures_tflite())
    with raises(ValueError, "signature_key is None and model has 2 Signatures"):
        interpreter.get_signature_runner()
    with raises(ValueError, 'Invalid signature_key provided: "cube".'):
        interpreter.get_signature_runner("cube")
    with raises(ValueError, "expected 1 vs provided 0"):
        interpreter.get_signature_runner("square")()
    with raises(ValueError, "Invalid Input name (m) for SignatureDef"):
        interpreter.get_signature_runner("square")(m=np.int32([1]))


def test_variables_last_and_can_be_read_set_and_reset():
    interpreter = allocated(models.running_sum_tflite())
    state = 4

    def step(x):
        return interpreter.get_signature_runner()(x=np.float32([[x]]))["sum"].item()

    assert interpreter.get_tensor(state).tolist() == [[0]]
    assert [step(1), step(2), interpreter.get_tensor(state).item()] == [1, 3, 3]
    interpreter.set_tensor(state, np.float32([[100]]))
    assert step(1) == 101
    interpreter.reset_all_variables()
    assert step(1) == 1


def test_a_model_with_an_unknown_operator_is_described_but_not_allocated():
    graph = Graph([Tensor("x", [1]), Tensor("y", [1])], [Operator(models.CUSTOM, [0], [1], "Mystery")], [0], [1])
    interpreter = tflite.Interpreter(model_content=models.tflite_model(graph))
    assert interpreter.get_input_details()[0]["name"] == "x"
    with raises(RuntimeError, "Mystery"):
        interpreter.allocate_tensors()


def test_a_failed_run_raises_and_the_next_one_works():
    tensors = [Tensor("table", [2], values=[5, 6]), Tensor("index", [1], "int32"), Tensor("y", [1])]
    interpreter = allocated(models.tflite_model(Graph(tensors, [Operator(models.GATHER, [0, 1], [2])], [1], [2])))
    interpreter.set_tensor(1, np.int32([7]))
    with raises(RuntimeError, "GATHER"):
        interpreter.invoke()
    interpreter.set_tensor(1, np.int32([1]))
    interpreter.invoke()
    assert interpreter.get_tensor(2).tolist() == [6]


@pytest.mark.parametrize(
    ("arguments", "text"),
    [
        ({}, "`model_path` or `model_content` must be specified."),
        ({"model_path": "a", "model_content": b"b"}, "Can't both provide"),
        ({"model_path": "absent.tflite"}, "Could not open 'absent.tflite'."),
        ({"model_content": models.affine_tflite()[:99]}, "damaged"),
        ({"model_content": models.affine_onnx().SerializeToString()}, "not TFLite"),
        ({"model_path": "a", "num_threads": 0}, "num_threads should >= 1"),
        ({"model_path": "a", "num_threads": 1.5}, "type of num_threads should be int"),
        ({"model_path": "a", "experimental_op_resolver_type": 7}, "Unrecognized passed in op resolver type: 7"),
        ({"model_path": "a", "experimental_delegates": [object()]}, "takes one delegate"),
    ],
)
def test_the_constructor_refuses(arguments, text):
    with raises(ValueError, text):
        tflite.Interpreter(**arguments)


def test_load_delegate_fails_as_for_an_absent_library_or_accelerator():
    with raises(OSError, "libabsent.so"):
        tflite.load_delegate("libabsent.so")
    with raises(ValueError, "Failed to load delegate from libm.so.6\n"):
        tflite.load_delegate("libm.so.6")


def test_threads_that_misuse_one_interpreter_get_errors_and_whole_signature_calls(affine):
    signature = affine.get_signature_runner()

    def misuse(worker):
        for turn in range(200):
            rows = 1 + (worker * 200 + turn) % 7 * 300
            with suppress(RuntimeError, ValueError):
                affine.resize_tensor_input(X, [rows, 2])
                affine.allocate_tensors()
                affine.tensor(X)().fill(worker)
                affine.invoke()
            with suppress(RuntimeError):
                result = signature(values=np.full((rows, 2), worker, "f4"), offset=np.float32([0, 1]))["result"]
                assert_array_equal(result, np.tile([2 * worker, 3 * worker + 1], (rows, 1)))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(misuse, range(4)))
    assert signature(values=np.ones((1, 2), "f4"), offset=np.float32([0, 1]))["result"].tolist() == [[2, 4]]
