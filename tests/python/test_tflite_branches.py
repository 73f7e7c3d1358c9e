"""What edgewise.tflite says, before `invoke`, of outputs that lie behind a branch or a loop."""

import models
import numpy as np
import pytest
from edgewise import tflite
from models import ADD, GATHER, MUL, WHERE, Graph, Operator, Tensor

CONCATENATION, LESS, IF, WHILE = 2, 58, 118, 119
IF_OPTIONS, WHILE_OPTIONS = 92, 93


def rows(name):
    return Tensor(name, [1, 1], signature=[-1, 1])


def twice(code):
    return Graph([rows("a"), rows("b")], [Operator(code, [0, 0], [1])], [0], [1])


def branching(otherwise):
    """y = x + x, or `otherwise` of x and x; and z = y * y."""
    tensors = [rows("x"), Tensor("flag", [1], "bool"), rows("y"), rows("z")]
    operators = [Operator(IF, [1, 0], [2], None, IF_OPTIONS, {0: 1, 1: 2}), Operator(MUL, [2, 2], [3])]
    return models.tflite_model(Graph(tensors, operators, [0, 1], [2, 3]), twice(ADD), twice(otherwise))


def looping(step):
    """Applies `step` to x and x, twice."""
    counter = Tensor("i", [1], "int32")
    one, two = (Tensor("n", [1], "int32", values=[n]) for n in (1, 2))
    tensors = [rows("x"), Tensor("zero", [1], "int32", values=[0]), rows("y"), counter]
    main = Graph(tensors, [Operator(WHILE, [0, 1], [2, 3], None, WHILE_OPTIONS, {0: 1, 1: 2})], [0], [2])
    condition = Graph([rows("x"), counter, two, Tensor("go", [1], "bool")], [Operator(LESS, [1, 2], [3])], [0, 1], [3])
    operators = [Operator(step, [0, 0], [3]), Operator(ADD, [1, 2], [4])]
    body = Graph([rows("x"), counter, one, rows("next"), counter], operators, [0, 1], [3, 4])
    return models.tflite_model(main, condition, body)


def allocated(content, batch=1):
    interpreter = tflite.Interpreter(model_content=content)
    interpreter.resize_tensor_input(0, [batch, 1])
    interpreter.allocate_tensors()
    return interpreter


def shapes(interpreter):
    return [detail["shape"].tolist() for detail in interpreter.get_output_details()]


@pytest.mark.parametrize("batch", [1, 3])
@pytest.mark.parametrize(("content", "result"), [(branching(MUL), 9), (looping(ADD), 12)], ids=["if", "while"])
def test_shapes_that_do_not_depend_on_values_follow_the_inputs(content, result, batch):
    interpreter = allocated(content, batch)
    assert all(shape == [batch, 1] for shape in shapes(interpreter))
    assert interpreter.get_tensor(2).shape == interpreter.tensor(2)().shape == (batch, 1)
    interpreter.set_tensor(0, np.full((batch, 1), 3, "f4"))
    interpreter.invoke()
    assert interpreter.get_tensor(2).tolist() == [[result]] * batch
    interpreter.resize_tensor_input(0, [5, 1])
    interpreter.allocate_tensors()
    assert shapes(interpreter)[0] == [5, 1]


@pytest.mark.parametrize(("make", "length"), [(branching, 6), (looping, 12)])
def test_the_others_are_the_files_until_a_run(make, length):
    interpreter = allocated(make(CONCATENATION), 3)
    assert shapes(interpreter)[0] == [1, 1]
    with pytest.raises(ValueError, match="Run invoke"):
        interpreter.get_tensor(2)
    interpreter.invoke()
    assert shapes(interpreter)[0] == [length, 1]


def test_an_output_beside_one_that_depends_on_values_has_its_shape():
    tensors = [rows("x"), Tensor("places", [1, 2], "int64", [-1, 2]), rows("y")]
    graph = Graph(tensors, [Operator(WHERE, [0], [1]), Operator(ADD, [0, 0], [2])], [0], [1, 2])
    assert shapes(allocated(models.tflite_model(graph), 3)) == [[1, 2], [3, 1]]


def test_a_failed_run_leaves_nothing_to_read():
    tensors = [Tensor("i", [1, 1], "int32"), Tensor("table", [2], values=[10, 20]), rows("y")]
    interpreter = allocated(models.tflite_model(Graph(tensors, [Operator(GATHER, [1, 0], [2])], [0], [2])))
    interpreter.set_tensor(0, np.int32([[2]]))
    with pytest.raises(RuntimeError, match="out of range"):
        interpreter.invoke()
    with pytest.raises(ValueError, match="Run invoke"):
        interpreter.get_tensor(2)
