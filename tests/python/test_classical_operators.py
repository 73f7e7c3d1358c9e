"""ai.onnx.ml, and values that are no tensors of numbers. tests/clients runs real exports against ONNX Runtime."""

import edgewise
import numpy as np
import onnx
import pytest
from commands import edgewise as run_edgewise
from edgewise import ort
from models import classifier_onnx, ml_node, ml_onnx, sequence_onnx
from numpy.testing import assert_allclose, assert_array_equal
from onnx import TensorProto, helper, numpy_helper

NAN = float("nan")
TESTS = {
    "LEQ": np.less_equal,
    "LT": np.less,
    "GTE": np.greater_equal,
    "GT": np.greater,
    "EQ": np.equal,
    "NEQ": np.not_equal,
}


def run_nodes(nodes, x, constants=(), **options):
    x_info = helper.make_tensor_value_info("x", helper.np_dtype_to_tensor_dtype(x.dtype), None)
    model = ml_onnx(
        nodes, [x_info], [helper.make_empty_tensor_value_info(name) for name in nodes[-1].output], constants
    )
    return edgewise.Session(model.SerializeToString(), **options).run(x)


def stump(**changes):
    columns = {"nodes_treeids": [0] * 3, "nodes_nodeids": [0, 1, 2], "nodes_featureids": [0] * 3}
    columns |= {"nodes_modes": ["BRANCH_LEQ", "LEAF", "LEAF"], "nodes_values": [0.0] * 3}
    columns |= {"nodes_truenodeids": [1, 0, 0], "nodes_falsenodeids": [2, 0, 0], "n_targets": 1}
    columns |= {"target_treeids": [0, 0], "target_nodeids": [1, 2], "target_ids": [0, 0], "target_weights": [1.0, 2.0]}
    return ml_node("TreeEnsembleRegressor", ["x"], ["y"], **columns | changes)


@pytest.mark.parametrize("seed", range(12))
def test_random_forests_against_a_plain_walk(seed):
    random = np.random.default_rng(seed)
    trees, size, function = int(random.integers(1, 12)), 15, ["SUM", "AVERAGE", "MIN", "MAX"][seed % 4]
    modes = random.choice(list(TESTS), (trees, size))
    is_leaf = (np.arange(size) >= size // 2) | (random.random((trees, size)) < 0.2)
    features, missing = random.integers(0, 3, (trees, size)), random.integers(0, 2, (trees, size))
    thresholds = random.choice([-1, 0, 1, np.inf, -np.inf], (trees, size))
    weights = random.normal(size=(trees, size)).astype(np.float32)
    rows = random.choice([-1, -0.5, 0, 1, 2, NAN, np.inf], (int(random.integers(1, 600)), 3)).astype(
        ["f4", "f8"][seed % 2]
    )

    def walk(tree, row, node=0):
        if is_leaf[tree, node]:
            return weights[tree, node]
        value = row[features[tree, node]]
        passes = TESTS[modes[tree, node]](value, thresholds[tree, node]) or (np.isnan(value) and missing[tree, node])
        return walk(tree, row, 2 * node + (1 if passes else 2))

    tree_ids, node_ids = (ids.ravel() for ids in np.indices((trees, size)))
    leaves = is_leaf.ravel()
    node = stump(
        nodes_treeids=tree_ids,
        nodes_nodeids=node_ids,
        nodes_featureids=features.ravel(),
        nodes_modes=np.where(leaves, "LEAF", np.char.add("BRANCH_", modes.ravel())).tolist(),
        nodes_values=thresholds.ravel(),
        nodes_truenodeids=2 * node_ids + 1,
        nodes_falsenodeids=2 * node_ids + 2,
        nodes_missing_value_tracks_true=missing.ravel(),
        target_treeids=tree_ids[leaves],
        target_nodeids=node_ids[leaves],
        target_ids=[0] * leaves.sum(),
        target_weights=weights.ravel()[leaves].tolist(),
        aggregate_function=function,
    )
    combine = {"SUM": np.sum, "AVERAGE": np.mean, "MIN": np.min, "MAX": np.max}[function]
    expected = [[combine([walk(tree, row) for tree in range(trees)])] for row in rows]
    assert_allclose(run_nodes([node], rows)[0], expected, atol=1e-5)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"nodes_truenodeids": [0, 0, 0]}, "cycle"),
        ({"nodes_falsenodeids": [7, 0, 0]}, "tree 0 has no node 7"),
        ({"nodes_nodeids": [0, 1, 1]}, "twice"),
        ({"nodes_featureids": [5, 0, 0]}, "rows of 6 features"),
        ({"nodes_featureids": [-1, 0, 0]}, "feature -1"),
        ({"nodes_values": [0.0]}, "'nodes_values' has 1 values"),
        ({"target_ids": [0, 3]}, "output 3 of 1"),
        ({"post_transform": "SOFTMAX"}, "single score"),
    ],
)
def test_a_faulty_tree_is_refused(changes, cause):
    with pytest.raises(edgewise.Error, match=cause):
        run_nodes([stump(**changes)], np.float32([[1]]))


def test_encoders_and_the_imputer():
    encoder = ml_node(
        "LabelEncoder", ["x"], ["y"], keys_floats=[3, NAN, -1.0], values_int64s=[30, 99, 10], default_int64=7
    )
    assert_array_equal(run_nodes([encoder], np.float32([NAN, -1, 3, 4]))[0], [99, 10, 30, 7])
    words = ml_node("LabelEncoder", ["x"], ["y"], keys_int64s=[2**53, 2**53 + 1], values_strings=["a", "b"])
    assert run_nodes([words], np.int64([2**53 + 1, 2**53, 0]))[0].tolist() == ["b", "a", "_Unused"]
    strict = ml_node("OneHotEncoder", ["x"], ["y"], cats_int64s=[5, 1], zeros=0)
    assert_array_equal(run_nodes([strict], np.int64([1, 5]))[0], [[0, 1], [1, 0]])
    with pytest.raises(edgewise.Error, match="2 is none of the known categories"):
        run_nodes([strict], np.int64([2]))
    imputer = ml_node("Imputer", ["x"], ["y"], imputed_value_int64s=[8, 9], replaced_value_int64=-1)
    assert_array_equal(run_nodes([imputer], np.int64([[-1, 2], [3, -1]]))[0], [[8, 2], [3, 9]])


def test_labels_and_maps():
    rows, content = np.float32([[1, 2], [4, 3]]), classifier_onnx().SerializeToString()
    session = ort.InferenceSession(content)
    assert [arg.type for arg in session.get_outputs()] == ["tensor(string)", "seq(map(string,tensor(float)))"]
    for labels, scores in (session.run(None, {"x": rows}), edgewise.Session(content).run(rows)):
        assert labels.tolist() == ["right", "left"] and scores == [{"left": 1, "right": 2}, {"left": 4, "right": 3}]
    assert session.run(["scores"], {"x": rows[:0]}) == [[]]


def test_the_command_line_names_the_class(tmp_path):
    onnx.save(classifier_onnx(), tmp_path / "m.onnx")
    label, scores = run_edgewise("run", tmp_path / "m.onnx", "1,2").stdout.split("Output 'scores'")
    assert "right" in label and "left" not in label and "left" in scores


def test_other_uses_of_strings_are_refused_by_name():
    words = [helper.make_tensor("words", TensorProto.STRING, [2], [b"a", b"b"])]
    picked = helper.make_node("Gather", ["words", "x"], ["picked"])
    assert run_nodes([picked], np.int64([1, 1, 0]), words)[0].tolist() == ["b", "b", "a"]
    with pytest.raises(edgewise.Error, match=r"'parser' \(Cast\).*reads 'picked'.*strings"):
        run_nodes([picked, helper.make_node("Cast", ["picked"], ["y"], "parser", to=1)], np.int64([0]), words)
    with pytest.raises(edgewise.Error, match="input 'x': string tensors"):
        run_nodes([helper.make_node("Identity", ["x"], ["y"])], np.array(["a"], object))


def test_sequences_enter_and_leave():
    session = ort.InferenceSession(sequence_onnx().SerializeToString())
    assert [(arg.name, arg.type, arg.shape) for arg in session.get_inputs()] == [("x", "seq(tensor(float))", [])]
    for items in ([np.float32([1, 2]), np.ones((2, 0), np.float32)], [np.float32(3)]):
        for got, expected in zip(session.run(["y"], {"x": items})[0], [*items, -items[0]], strict=True):
            assert_array_equal(got, expected, strict=True)
    with pytest.raises(TypeError, match="arrays of float32, not int64"):
        session.run(None, {"x": [np.int64([1])]})


def test_the_test_runner_reads_sequences_and_labels(tmp_path):
    first = np.float32([1, 2])
    cases = {
        "sequence": (sequence_onnx(), numpy_helper.from_list([first]), numpy_helper.from_list([first, -first])),
        "label": (
            classifier_onnx(),
            numpy_helper.from_array(first[None]),
            numpy_helper.from_array(np.array(["right"], object)),
        ),
    }
    for name, (model, given, expected) in cases.items():
        (tmp_path / name / "set").mkdir(parents=True)
        onnx.save(model, tmp_path / name / "model.onnx")
        (tmp_path / name / "set/input_0.pb").write_bytes(given.SerializeToString())
        (tmp_path / name / "set/output_0.pb").write_bytes(expected.SerializeToString())
    assert "Succeeded: 2" in run_edgewise("onnx_test_runner", tmp_path).stdout
