"""edgewise.ort. Wrong arguments get the exceptions and the words of ONNX Runtime."""

import itertools
import queue
import re
import types
from concurrent.futures import ThreadPoolExecutor

import models
import numpy as np
import onnx
import pytest
from edgewise import ort
from edgewise.ort.capi import onnxruntime_pybind11_state as state
from numpy.testing import assert_array_equal
from onnx import helper

AFFINE = models.affine_onnx().SerializeToString()
X, B, Y = np.float32([[1, 2]]), np.float32([10, 20]), [[12, 26]]
FEED = {"x": X, "b": B}


@pytest.fixture
def affine():
    return ort.InferenceSession(AFFINE)


def lists(arrays):
    return [array.tolist() for array in arrays]


def test_runs_from_a_path_with_external_data(tmp_path):
    onnx.save(models.affine_onnx(), tmp_path / "a.onnx", save_as_external_data=True, location="w", size_threshold=0)
    assert lists(ort.InferenceSession(tmp_path / "a.onnx").run(["y"], FEED)) == [Y]


def test_outputs_come_in_the_order_asked_for(affine):
    assert lists(affine.run(None, FEED)) == lists(affine.run([], FEED)) == [Y, [[2, 6]]]
    assert lists(affine.run(("scaled", "y", "y"), types.MappingProxyType(FEED))) == [[[2, 6]], Y, Y]
    with pytest.raises(TypeError):
        affine.run("y", FEED)


def test_only_the_outputs_asked_for_are_computed():
    floats = onnx.TensorProto.FLOAT
    nodes = [helper.make_node(op, ["x"], [op]) for op in ("Neg", "Abs", "Relu")]
    nodes.append(helper.make_node("Gather", ["x", "at"], ["Gather"]))
    inputs = [
        helper.make_tensor_value_info("x", floats, [2]),
        helper.make_tensor_value_info("at", onnx.TensorProto.INT64, [1]),
    ]
    outputs = [helper.make_tensor_value_info(node.op_type, floats, None) for node in nodes]
    model = helper.make_model(
        helper.make_graph(nodes, "g", inputs, outputs), opset_imports=[helper.make_opsetid("", 17)]
    )
    session = ort.InferenceSession(model.SerializeToString())
    feed = {"x": np.float32([-1, 2]), "at": np.int64([7])}
    with pytest.raises(Exception, match="7"):
        session.run(None, feed)
    assert lists(session.run(["Relu", "Neg", "Relu"], feed)) == [[0, 2], [1, -2], [0, 2]]

    feed["at"] = np.int64([1])
    expected = {"Neg": [1, -2], "Abs": [1, 2], "Relu": [0, 2], "Gather": [2]}
    for names in itertools.permutations(expected, 2):
        assert lists(session.run(names, feed)) == [expected[name] for name in names]


def test_shapes_may_change_and_earlier_results_stay(affine):
    results = [affine.run(["y"], {"x": np.ones((rows, 2), "f4"), "b": B * rows})[0] for rows in (1, 3, 0, 1)]
    assert lists(results) == [[[12, 23]], [[32, 63]] * 3, [], [[12, 23]]]


def test_lists_take_the_inputs_type_and_arrays_any_layout(affine):
    assert lists(affine.run(["y"], {"x": [[1, 2]], "b": np.float32([20, 10])[::-1]})) == [Y]
    columns = np.asfortranarray(np.float32([[1, 2], [3, 4]]))
    assert lists(affine.run(["scaled"], {"x": columns, "b": B})) == [[[2, 6], [6, 12]]]


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "q", "?"])
@pytest.mark.parametrize("shape", [(), (2, 3)])
def test_every_type_passes_through(dtype, shape):
    x = np.arange(1, np.prod(shape) + 1).reshape(shape).astype(dtype)
    model = models.one_node_onnx("Identity", shape, helper.np_dtype_to_tensor_dtype(x.dtype))
    assert_array_equal(ort.InferenceSession(model.SerializeToString()).run(None, {"x": x})[0], x, strict=True)


def test_inputs_and_outputs_are_described(affine):
    assert [str(arg) for arg in affine.get_inputs()] == [
        "NodeArg(name='x', type='tensor(float)', shape=['batch', 2])",
        "NodeArg(name='b', type='tensor(float)', shape=[2])",
    ]
    assert [(arg.name, arg.shape) for arg in affine.get_outputs()] == [("y", ["batch", 2]), ("scaled", ["batch", 2])]


def test_metadata():
    model = models.affine_onnx(producer_name="maker", domain="org.example", model_version=7, doc_string="caf\u00e9")
    helper.set_model_props(model, {"stride": "32"})
    assert vars(ort.InferenceSession(model.SerializeToString()).get_modelmeta()) == {
        "producer_name": "maker",
        "graph_name": "main",
        "graph_description": "the graph",
        "domain": "org.example",
        "description": "caf\u00e9",
        "version": 7,
        "custom_metadata_map": {"stride": "32"},
    }


@pytest.mark.parametrize(
    ("outputs", "feed", "text"),
    [
        (None, {"x": X.astype("f8"), "b": B}, "Unexpected input data type. Actual: (tensor(double)) , expected: "),
        (None, {"x": X[0], "b": B}, "Invalid rank for input: x Got: 1 Expected: 2"),
        (None, {"x": X[:, :1], "b": B}, "Got invalid dimensions for input: x for the following indices\n index: 1 "),
        (None, {**FEED, "c": B}, "Invalid input name: c"),
        (["z"], FEED, "Invalid output name:z"),
    ],
)
def test_wrong_arguments(affine, outputs, feed, text):
    with pytest.raises(state.InvalidArgument, match=re.escape(f"[ONNXRuntimeError] : 2 : INVALID_ARGUMENT : {text}")):
        affine.run(outputs, feed)
    assert lists(affine.run(["y"], FEED)) == [Y]


def test_a_missing_input(affine):
    with pytest.raises(ValueError, match=re.escape("Required inputs (['b']) are missing from input feed (['x']).")):
        affine.run(None, {"x": X})


@pytest.mark.parametrize(
    ("source", "exception", "text"),
    [
        ("absent.onnx", state.NoSuchFile, "3 : NO_SUCHFILE : Load model from absent.onnx failed"),
        (b"not a model", state.InvalidProtobuf, "7 : INVALID_PROTOBUF"),
        (AFFINE[:40], state.InvalidProtobuf, "7 : INVALID_PROTOBUF"),
        (models.affine_tflite(), state.InvalidProtobuf, "not ONNX"),
        (models.one_node_onnx("Mystery", domain="acme").SerializeToString(), state.NotImplemented, "Mystery"),
        (models.mismatched_onnx().SerializeToString(), state.Fail, "adder"),
        (3, TypeError, "Unable to load from type"),
    ],
    ids=["absent", "text", "truncated", "tflite", "unknown operator", "mismatch", "number"],
)
def test_models_that_cannot_be_loaded(source, exception, text):
    with pytest.raises(exception, match=text):
        ort.InferenceSession(source)


def test_session_options():
    options = ort.SessionOptions()
    options.intra_op_num_threads = 2
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.add_free_dimension_override_by_name("batch", 1)
    session = ort.InferenceSession(AFFINE, sess_options=options)
    assert session.get_session_options().get_session_config_entry("session.intra_op.allow_spinning") == "0"
    assert session.get_inputs()[0].shape == [1, 2]
    assert lists(session.run(["y"], FEED)) == [Y]
    assert ort.SessionOptions().intra_op_num_threads == 0
    with pytest.raises(AttributeError):
        options.intra_op_threads = 2


def test_a_terminated_run_does_not_start(affine):
    options = ort.RunOptions()
    options.terminate = True
    with pytest.raises(state.Fail, match="terminate flag"):
        affine.run(None, FEED, options)


def test_an_absent_provider_warns_and_falls_back(monkeypatch):
    monkeypatch.setattr(ort._providers, "has_gpu", lambda: False)
    with pytest.warns(UserWarning, match="'CUDAExecutionProvider' is not in available provider names") as warnings:
        session = ort.InferenceSession(AFFINE, providers=[("CUDAExecutionProvider", {"device_id": 0})])
    assert warnings[0].filename == __file__
    assert session.get_providers() == ort.get_available_providers() == ["CPUExecutionProvider"]


def test_gpu_providers_mean_gpu_acc(monkeypatch):
    monkeypatch.setattr(ort._providers, "has_gpu", lambda: True)
    providers = ["TensorrtExecutionProvider", "CUDAExecutionProvider", "CPUExecutionProvider"]
    session = ort.InferenceSession(AFFINE, providers=providers)
    assert session.get_providers() == providers
    assert session._runner.backends == ["GpuAcc", "CpuAcc", "CpuRef"]
    assert lists(session.run(["y"], FEED)) == [Y]


def test_backends_are_providers(affine):
    affine.set_providers(["cpuref"])
    assert affine.get_provider_options() == {"CpuRef": {}, "CPUExecutionProvider": {}}
    assert affine._runner.backends == ["CpuRef"]
    assert lists(affine.run(["y"], FEED)) == [Y]


def test_io_binding_reads_inputs_late_and_fills_bound_values(affine):
    x, scaled = ort.OrtValue.ortvalue_from_numpy(X * 0), ort.OrtValue.ortvalue_from_shape_and_type([1, 2], np.float32)
    binding = affine.io_binding()
    binding.bind_ortvalue_input("x", x)
    binding.bind_cpu_input("b", B)
    binding.bind_ortvalue_output("scaled", scaled)
    binding.bind_output("y")
    x.update_inplace(X)
    affine.run_with_iobinding(binding)
    assert scaled.numpy().tolist() == [[2, 6]]
    assert lists(binding.copy_outputs_to_cpu()) == [[[2, 6]], Y]
    (y,) = affine.run_with_ort_values(["y"], {"x": x, "b": ort.OrtValue.ortvalue_from_numpy(B)})
    assert y.numpy().tolist() == Y


def test_run_async_reports_results_and_errors(affine):
    replies = queue.Queue()
    affine.run_async(["y"], FEED, lambda results, data, error: replies.put((lists(results), data, error)), "mine")
    assert replies.get(timeout=60) == ([Y], "mine", "")
    affine.run_async(["z"], FEED, lambda results, data, error: replies.put(error), None)
    assert "Invalid output name:z" in replies.get(timeout=60)


@pytest.mark.parametrize("threads", [0, 1])
def test_threads_share_a_session(threads):
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    session = ort.InferenceSession(AFFINE, options)

    def check(n):
        (y,) = session.run(["y"], {"x": np.full((n % 5 * 2000 + 1, 2), n, "f4"), "b": B})
        assert_array_equal(y, np.tile([2 * n + 10, 3 * n + 20], (n % 5 * 2000 + 1, 1)))

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(check, range(300)))


def test_a_run_that_fails_on_its_values():
    session = ort.InferenceSession(models.lookup_onnx().SerializeToString())
    with pytest.raises(state.InvalidArgument, match="lookup"):
        session.run(None, {"i": [2]})
    assert lists(session.run(None, {"i": [1]})) == [[20]]


def test_the_optimized_model_replaces_a_stale_one(tmp_path):
    options = ort.SessionOptions()
    options.optimized_model_filepath = str(tmp_path / "optimized.onnx")
    for op in ("Abs", "Neg"):
        ort.InferenceSession(models.one_node_onnx(op).SerializeToString(), options)
    saved = ort.InferenceSession(tmp_path / "optimized.onnx")
    assert saved.run(None, {"x": np.float32([1, 2, 3])})[0].tolist() == [-1, -2, -3]


@pytest.mark.parametrize(
    ("target", "data_folder", "message"),
    [("a.ort", "", "ORT format"), ("other/a.onnx", "", "must lie beside"), ("", "other", "the model's own folder")],
)
def test_options_that_name_files_are_not_passed_over(tmp_path, monkeypatch, target, data_folder, message):
    monkeypatch.chdir(tmp_path)
    onnx.save(models.affine_onnx(), "a.onnx", save_as_external_data=True, size_threshold=0)
    options = ort.SessionOptions()
    options.optimized_model_filepath = target
    options.add_session_config_entry("session.model_external_initializers_file_folder_path", data_folder)
    with pytest.raises(Exception, match=f"NOT_IMPLEMENTED.*{message}"):
        ort.InferenceSession("a.onnx", options)
