"""`edgewise onnx_test_runner`, on cases that ONNX's own library writes."""

import re
import subprocess
from pathlib import Path

import models
import numpy as np
import onnx
import pytest
from commands import EXECUTABLE
from onnx import helper, numpy_helper

X = np.float32([1, -2, 100])


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_case(folder, model, *data_sets):
    """A data set is its inputs and its outputs. Each is a list of arrays, or a dict if the tensors have names."""
    Path(folder).mkdir(parents=True)
    onnx.save(model, f"{folder}/model.onnx")
    for number, data_set in enumerate(data_sets):
        place = Path(folder, f"test_data_set_{number}")
        place.mkdir()
        for side, arrays in zip(("input", "output"), data_set, strict=True):
            for index, item in enumerate(arrays):
                tensor = (arrays[item], item) if isinstance(arrays, dict) else (item,)
                onnx.save_tensor(numpy_helper.from_array(*tensor), place / f"{side}_{index}.pb")


def write_negation(folder, expected=-X):
    write_case(folder, models.one_node_onnx("Neg"), ([X], [expected]))


def run(*arguments, command=(EXECUTABLE, "onnx_test_runner")):
    return subprocess.run([*command, *arguments], capture_output=True, text=True, timeout=60)


def count(result, label):
    return int(re.search(rf"\t{label}: ?(\d+)\n", result.stdout)[1])


def test_the_usual_command_line():
    write_negation("tiny-yolov3")
    result = run("-j", "1", "-c", "1", "-r", "1", "-e", "cpu", "./tiny-yolov3/")
    assert result.returncode == 0
    assert result.stdout == (
        "Load Test Case: tiny-yolov3 in ./tiny-yolov3/\n"
        "result: \n\tModels: 1\n\tTotal test cases: 1\n\t\tSucceeded: 1\n\t\tNot implemented: 0\n\t\tFailed: 0\n"
        "\tStats by Operator type:\n\t\tNot implemented(0): \n\t\tFailed:\nFailed Test Cases:\n"
    )
    assert re.fullmatch(r"Test tiny-yolov3 finished in \S+ seconds, took \S+ for each input\n", result.stderr)


def test_a_link_with_the_tools_name_is_the_tool():
    write_negation("case")
    Path("onnx_test_runner").symlink_to(EXECUTABLE)
    assert count(run("case", command=["./onnx_test_runner"]), "Succeeded") == 1


def test_each_kind_of_failure_is_counted():
    write_case("all/test_some_differ", models.one_node_onnx("Neg"), ([X], [-X]), ([X], [X]), ([X], [-X[:2]]))
    write_case("all/deep/test_unknown", models.one_node_onnx("Mystery", domain="acme"), ([X], [X]))
    write_case("all/no_input", models.one_node_onnx("Abs"), ([], [X]))
    write_case("all/mismatch", models.mismatched_onnx(), ([X], [X]))
    write_case("all/out_of_range", models.lookup_onnx(), ([np.int64([3])], [X[:1]]))
    write_negation("all/damaged")
    Path("all/damaged/model.onnx").write_text("not a model")

    result = run("-j3", "-c", "2", "-r", "2", "all")
    assert result.returncode == 255
    assert result.stdout[result.stdout.index("result:") :] == (
        "result: \n\tModels: 6\n\tTotal test cases: 8\n\t\tSucceeded: 1\n\t\tNot implemented: 1\n\t\tFailed: 6\n"
        "\t\t\tGraph is invalid:1\n\t\t\tGot exception while loading model: 1\n\t\t\tGot exception while running: 1\n"
        "\t\t\tResult differs: 2\n\t\t\tOther reason:1\n"
        "\tStats by Operator type:\n\t\tNot implemented(1): acme.Mystery\n\t\tFailed:Abs, Add, Gather, Neg\n"
        "Failed Test Cases:damaged, mismatch, no_input, out_of_range, some_differ\n"
    )
    assert "test_data_set_1: output 'y': 3 of 3 values differ; at index 0, expected 1, got -1\n" in result.stderr
    assert "test_data_set_2: output 'y': expected float32 [2], got float32 [3]\n" in result.stderr
    assert result.stderr.endswith("test some_differ failed, please fix it\n")
    assert run("-n", "unknown", "all").returncode == 0


def test_checking_nothing_is_no_success():
    write_case("unchecked", models.one_node_onnx("Neg"), ([X], []))
    result = run("unchecked")
    assert (result.returncode, count(result, "Succeeded"), count(result, "Failed")) == (255, 0, 1)
    assert "for each input" in result.stderr
    write_negation("case")
    Path("empty").mkdir()
    for arguments, cause in ((["empty"], "no .onnx file"), (["-n", "csae", "case"], "no case 'csae'")):
        result = run(*arguments)
        assert result.returncode == 255 and cause in result.stderr


def test_a_sequence_output_is_compared():
    model = models.one_node_onnx("SplitToSequence")
    model.graph.output[0].CopyFrom(helper.make_tensor_sequence_value_info("y", onnx.TensorProto.FLOAT, None))
    write_case("case", model, ([X], []))
    sequence = numpy_helper.from_list(np.split(X, 3), "y")
    Path("case/test_data_set_0/output_0.pb").write_bytes(sequence.SerializeToString())
    assert count(run("case"), "Succeeded") == 1
    sequence = numpy_helper.from_list(np.split(X, [1]), "y")
    Path("case/test_data_set_0/output_0.pb").write_bytes(sequence.SerializeToString())
    assert count(run("case"), "Failed") == 1


def test_a_tensors_name_binds_it_and_otherwise_its_number():
    x, b = np.float32([[1, 2]]), np.float32([10, 20])
    y, scaled = np.float32([[12, 26]]), np.float32([[2, 6]])
    write_case("case", models.affine_onnx(), ([x, b], [y, scaled]), ({"b": b, "x": x}, {"scaled": scaled, "y": y}))
    Path("case/test_data_set_1").rename("case/any name")
    assert count(run("case"), "Succeeded") == 2


def test_the_search_skips_hidden_files_models_without_data_and_circles():
    write_negation("all/good")
    write_negation("all/.hidden", X)
    write_case("all/bare", models.one_node_onnx("Neg"))
    Path("all/good/._model.onnx").write_text("a resource fork")
    Path("all/again").symlink_to(".")
    result = run("all")
    assert (result.returncode, count(result, "Models"), count(result, "Succeeded")) == (0, 1, 1)
    assert "Skip test case:: all/bare/model.onnx" in result.stderr


@pytest.mark.parametrize(
    ("error", "arguments", "files", "passes"),
    [
        ([0.0015, 0, 0.1], [], {}, True),
        ([0.0025, 0, 0], [], {}, False),
        ([0, 0, 0.11], [], {}, False),
        ([0.4, 0, 0], ["-a", "0.5"], {}, True),
        ([0, 0, 0.05], ["-a", "0.001"], {}, False),
        ([0, 0, 5], ["-t", "0.1"], {}, True),
        ([0.4, 0, 0], ["-a", "0"], {"case/config.txt": "\ufeffper_sample_tolerance: 0.5\r\n"}, True),
        ([0, 0, 0.05], [], {"case/config.txt": "relative_per_sample_tolerance: 1e-6"}, False),
        ([1, 0, 100], [], {"case/config.txt": "post_processing: true"}, True),
        ([0, 0, 0], [], {"case/config.txt": "per_sample_tolerance: loose"}, False),
        ([0.4, 0, 0], [], {"overrides": '{// why\n"atol_default": 0, "atol_overrides": {"case": 0.5}}'}, True),
        ([0, 0, 0.05], [], {"overrides": '{"rtol_default": 1e-6}'}, False),
    ],
)
def test_tolerances(error, arguments, files, passes):
    write_negation("case", np.float32(error) - X)
    Path("testdata").mkdir()
    for name, text in files.items():
        path = "testdata/onnx_backend_test_series_overrides.jsonc" if name == "overrides" else name
        Path(path).write_bytes(text.encode())
    assert count(run(*arguments, "case"), "Succeeded") == passes


@pytest.mark.parametrize(
    ("got", "want", "passes"),
    [
        (np.float32([np.nan, np.inf]), np.float32([np.nan, np.inf]), True),
        (np.float32([np.nan, 0]), np.float32([0, 0]), False),
        (np.float32([0, 0]), np.float32([np.nan, 0]), False),
        (np.float32([-np.inf, 0]), np.float32([np.inf, 0]), False),
        (np.float16([1, 2]), np.float16([1.001, 2]), True),
        (np.int64([2**60, 0]), np.int64([2**60 + 1, 0]), False),
        (np.int32([1, 2]), np.int64([1, 2]), False),
    ],
)
def test_special_values_and_integers(got, want, passes):
    model = models.one_node_onnx("Identity", [2], helper.np_dtype_to_tensor_dtype(got.dtype))
    write_case("case", model, ([got], [want]))
    assert count(run("case"), "Succeeded") == passes


@pytest.mark.parametrize(
    ("provider", "warning"),
    [("xnnpack", None), ("cpuref", None), ("vsi_npu", "Npu"), ("GpuAcc,CpuRef", None)],
)
def test_providers_map_onto_backends(provider, warning):
    write_negation("case")
    result = run("case", "-e", provider, "-AMx", "-o", "99", "-i", "a|b c|d")
    assert count(result, "Succeeded") == 1
    assert re.findall(r"warning: (Npu) cannot run here", result.stderr) == ([warning] if warning else [])


@pytest.mark.parametrize(
    ("arguments", "text"),
    [
        (["absent"], "cannot read the folder absent: No such file or directory"),
        ([], "no folder"),
        (["-e", "abacus", "."], "no provider 'abacus'"),
        (["-j", "0", "."], "-j takes a whole number of 1 or more, not '0'"),
        (["-a", "nan", "."], "-a takes a number"),
        (["-C", "key", "."], "KEY|VALUE"),
        (["-q", "."], "no option -q"),
        (["--quiet", "."], "no option --quiet"),
        ([".", "-r"], "-r needs a value"),
    ],
)
def test_a_wrong_command_line_gets_one_line(arguments, text):
    result = run(*arguments)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (255, "", 1)
    assert text in result.stderr
