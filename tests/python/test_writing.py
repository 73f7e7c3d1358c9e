import importlib.util
import json
import subprocess
from pathlib import Path

import edgewise
import numpy as np
import onnx
import pytest
from models import two_signatures_tflite

RANDOM = np.random.default_rng(0)
A, B = RANDOM.standard_normal((2, 20, 4), "f4")


def model_of(graph):
    return onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["" : 17]> {graph}').SerializeToString()


ONE_INPUT = model_of("one (float[N, 4] a) => (float[N, 4] y) { t = Tanh(a) y = Add(t, a) }")
TWO_INPUTS = model_of("two (float[N, 4] a, float[N, 4] b) => (float[N, 4] y) { y = Mul(a, b) }")


def test_convert_returns_and_writes_the_file(tmp_path):
    content = edgewise.convert(TWO_INPUTS, tmp_path / "a.tflite", shapes={"a": (3, 4)}, fixed_inputs={"b": B[:1]})
    assert content == (tmp_path / "a.tflite").read_bytes()
    np.testing.assert_array_equal(edgewise.Session(content).run(A[:3])[0], A[:3] * B[0])


@pytest.mark.parametrize(
    "calibration",
    [A, A[:, None], list(A), A.tolist(), A.astype("f8"), {"a": A}, [{"a": A[:7]}, (A[7:],)], ([x[None]] for x in A)],
)
def test_calibration_takes_arrays_in_any_arrangement(calibration):
    assert edgewise.quantize(ONE_INPUT, calibration) == edgewise.quantize(ONE_INPUT, A)


@pytest.mark.parametrize(
    "calibration", [(A[:15], B[:15]), {"b": B[:15], "a": A[:15]}, list(zip(A, B, strict=True))[:15]]
)
def test_calibration_of_two_inputs(calibration):
    """They are too few to hold any back, so the errors are on them."""
    result = edgewise.quantize(TWO_INPUTS, calibration, input_type=np.float32, output_type="float32")
    np.testing.assert_allclose(edgewise.Session(result).run(A[:1], B[:1])[0], A[:1] * B[:1], atol=0.06)
    assert [layer.name for layer in result.layers if layer.operator == "Mul"] == ["y"]
    assert 0 < result.outputs[0].error < 0.03


def test_progress_may_stop_it(tmp_path):
    def stop(stage, done, total):
        raise KeyboardInterrupt(f"{done} of {total}")

    with pytest.raises(KeyboardInterrupt, match="1 of 20"):
        edgewise.quantize(ONE_INPUT, A, tmp_path / "a.tflite", progress=stop)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("model", "calibration", "options", "cause"),
    [
        (ONE_INPUT, [], {}, "no sample"),
        (ONE_INPUT, A[:, :3], {}, r"shape \[20, 3\] is not one or more of input 'a'"),
        (ONE_INPUT, [A[0], A[1] * np.nan], {}, "sample 1: input 'a' has the value -?nan"),
        (ONE_INPUT, A, {"ranges": "kl"}, "not 'kl'"),
        (ONE_INPUT, A, {"input_type": "int16"}, "not 'int16'"),
        (TWO_INPUTS, {"a": A}, {}, "no array is named after input 'b'"),
        (TWO_INPUTS, (A, B[:5]), {}, "20 samples of input 'a', but 5 of 'b'"),
    ],
)
def test_bad_calibration_is_named(model, calibration, options, cause):
    with pytest.raises(edgewise.Error, match=cause):
        edgewise.quantize(model, calibration, **options)


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_the_command_reads_numpys_archives(tmp_path, save):
    source, data, target = tmp_path / "a.onnx", tmp_path / "data.npz", tmp_path / "a.tflite"
    source.write_bytes(ONE_INPUT)
    save(data, features=A, labels=np.arange(21))
    executable = Path(edgewise.__file__).parents[2] / "edgewise"
    command = [executable, "quantize", source, "--calibration", data, "-o", target, "--json"]
    report = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert "'labels'" in report["skipped"][0]
    assert target.read_bytes() == edgewise.quantize(ONE_INPUT, A)


@pytest.mark.skipif(importlib.util.find_spec("torch") is not None, reason="PyTorch is installed")
def test_from_torch_says_what_to_install():
    with pytest.raises(ImportError, match="pip install torch"):
        edgewise.from_torch(None, ())


def test_quantize_drops_no_signature_unasked() -> None:
    samples = A[:1, :2], B[0, :2]
    with pytest.raises(edgewise.Error, match="--signature chooses from 'affine', 'square'"):
        edgewise.quantize(two_signatures_tflite(), samples)
    assert edgewise.quantize(two_signatures_tflite(), samples, signature="affine").outputs[0].error < 0.05
