"""Nothing about an input is guessed: not a picture's scaling, nor which files are data."""

import json
from pathlib import Path

import edgewise as engine
import numpy as np
import pytest
from commands import BRIEFLY, edgewise, edgewise_json
from sample_files import write_model, write_png, write_wav

PICTURE_MODEL = "m (float[1, 2, 2, 3] x) => (float[1, 2, 2, 3] y) { y = Add(x, x) }"
SOUND_MODEL = "m (float[B, N] x) => (float[B, N] y) { y = Add(x, x) }"
RGB = np.array([10, 120, 255])
MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
IMAGENET = (RGB / 255 - MEAN) / STD
OFFER = "--normalize bytes|unit|signed|imagenet|caffe"


@pytest.fixture(autouse=True)
def with_a_model_and_a_picture(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_model("m.onnx", PICTURE_MODEL)
    write_png("a.png", [[RGB] * 2] * 2)
    Path("data").mkdir()


def fed(*flags, model="m.onnx", source="a.png"):
    """What the model was given."""
    return np.array(edgewise_json("run", model, source, *flags)["outputs"][0]["values"]) / 2


def calibrate(*flags, model="m.onnx"):
    return edgewise_json("quantize", model, "--calibration", "data", "-o", "q.tflite", *flags)


def refusal(*words, status=2):
    (line,) = edgewise(*words, status=status).stderr.splitlines()
    return line


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("bytes", RGB),
        ("unit", RGB / 255),
        ("signed", RGB / 127.5 - 1),
        ("imagenet", IMAGENET),
        ("imagenet --bgr", IMAGENET[::-1]),
        ("caffe", RGB[::-1] - [103.939, 116.779, 123.68]),
        ("caffe --bgr", RGB[::-1] - [103.939, 116.779, 123.68]),
    ],
)
def test_named_scalings(flags, expected):
    np.testing.assert_allclose(fed("--normalize", *flags.split())[:3], expected, rtol=1e-6)


def test_an_unknown_scaling_is_refused_where_it_would_change_an_answer():
    write_png("data/a.png", [[RGB] * 2] * 2)
    Path("data/README.txt").write_text("Pictures")
    Path("config.json").write_text('{"mean": 3, "model_type": "resnet"}')
    assert OFFER in refusal("run", "m.onnx", "a.png")
    assert OFFER in refusal("quantize", "m.onnx", "--calibration", "data", "-o", "q.tflite")
    assert OFFER in refusal("convert", "m.onnx", "--input", "x=a.png", "-o", "q.tflite")
    assert OFFER in refusal("compile", "m.onnx", "a.png", "--target", "cortex-m7", "--measure")
    assert not Path("q.tflite").exists()
    for words in (["bench", *BRIEFLY], ["explain"], ["verify"], ["compare", *BRIEFLY, "--rounds", "2"]):
        edgewise(*words, "m.onnx", "--input", "x=a.png")


def test_flags_that_conflict_or_do_nothing():
    assert "choose one" in refusal("run", "m.onnx", "a.png", "--normalize", "unit", "--mean", "1")
    assert "not 'torch'" in refusal("run", "m.onnx", "a.png", "--normalize", "torch")
    assert "apply to images" in refusal("convert", "m.onnx", "--normalize", "unit", "-o", "q.tflite")


PROCESSOR = "preprocessor_config.json"
HALVES = {"image_mean": 0.5, "image_std": 0.5}


@pytest.mark.parametrize(
    ("name", "config", "expected"),
    [
        (PROCESSOR, {"do_normalize": True, "image_mean": MEAN, "image_std": STD, "size": 224}, IMAGENET),
        (PROCESSOR, HALVES, RGB / 127.5 - 1),
        (PROCESSOR, HALVES | {"do_normalize": False}, RGB / 255),
        (PROCESSOR, HALVES | {"do_rescale": False, "rescale_factor": 0.1}, (RGB - 0.5) / 0.5),
        (PROCESSOR, {"do_rescale": False, "do_normalize": False}, RGB),
        (PROCESSOR, {"do_rescale": True, "rescale_factor": 0.25, "do_flip_channel_order": True}, RGB[::-1] / 4),
        (PROCESSOR, {"do_flip_channels": True}, RGB[::-1] / 255),
        (PROCESSOR, HALVES | {"rescale_offset": True, "include_top": True}, (RGB / 255 - 1.5) * 4),
        ("config.json", {"architecture": "resnet18", "pretrained_cfg": {"mean": MEAN, "std": STD}}, IMAGENET),
        ("config.json", {"architecture": "resnet18", "mean": [0, 0, 0], "std": [1, 1, 1]}, RGB / 255),
    ],
)
def test_a_configuration_beside_the_model(name, config, expected):
    Path(name).write_text(json.dumps(config))
    np.testing.assert_allclose(fed()[:3], expected, rtol=1e-6)
    assert sorted(fed("--normalize", "bytes")[:3]) == list(RGB)


def test_the_configuration_is_the_models_and_not_the_working_folders():
    Path("hub/onnx").mkdir(parents=True)
    Path("hub/onnx/model.onnx").symlink_to("../../m.onnx")
    Path("hub", PROCESSOR).write_text(json.dumps(HALVES))
    np.testing.assert_allclose(fed(model="hub/onnx/model.onnx")[:3], RGB / 127.5 - 1, rtol=1e-6)
    Path("hub", PROCESSOR).rename(PROCESSOR)
    write_model("hub/other.onnx", PICTURE_MODEL)
    assert OFFER in refusal("run", "hub/other.onnx", "a.png")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("{", "not JSON"),
        ('{"do_normalize": true}', "image_"),
        ('{"do_rescale": "no"}', "do_rescale"),
        ("{}", "not say"),
    ],
)
def test_a_configuration_that_does_not_say(text, cause):
    Path(PROCESSOR).write_text(text)
    line = refusal("run", "m.onnx", "a.png")
    assert cause in line and OFFER in line
    assert list(fed("--normalize", "bytes")[:3]) == list(RGB)


def test_onnx_metadata_comes_first_and_survives_conversion():
    write_model(
        "m.onnx", PICTURE_MODEL, {"Image.NominalPixelRange": "Normalized_0_1", "image.bitmappixelformat": "BGR8"}
    )
    Path(PROCESSOR).write_text(json.dumps(HALVES))
    edgewise("convert", "m.onnx", "-o", "m.tflite")
    for model in ("m.onnx", "m.tflite"):
        np.testing.assert_allclose(fed(model=model)[:3], RGB[::-1] / 255, rtol=1e-6)


def test_a_quantised_range_speaks_only_if_it_is_a_usual_one():
    write_png("data/a.png", [[[0] * 3, [255] * 3]] * 2)
    calibrate("--normalize", "signed")
    np.testing.assert_allclose(fed(model="q.tflite")[:3], RGB / 127.5 - 1, atol=2 / 255)
    assert calibrate("--normalize", "imagenet")["inputs"][0]["quantization"]["scales"] == pytest.approx(
        [((1 - MEAN[2]) / STD[2] + MEAN[0] / STD[0]) / 255]
    )
    assert OFFER in refusal("run", "q.tflite", "a.png")


def test_pictures_as_bytes_are_not_taken_for_scaled_values():
    pixels = np.zeros((1, 2, 2, 3), np.uint8)
    np.save("pixels.npy", pixels)
    assert "give floats" in refusal("run", "m.onnx", "pixels.npy", status=1)
    edgewise("bench", "m.onnx", "pixels.npy", *BRIEFLY)
    with pytest.raises(engine.Error, match="give floats"):
        engine.quantize("m.onnx", pixels)


def test_a_sounds_configuration():
    write_model("m.onnx", SOUND_MODEL)
    write_wav("a.wav", [0.5, 0.25, 0.5, 0.25], rate=8000)
    Path(PROCESSOR).write_text('{"sampling_rate": 16000}')
    assert len(fed(source="a.wav")) == 8
    Path(PROCESSOR).write_text('{"sampling_rate": 8000, "do_normalize": true}')
    np.testing.assert_allclose(fed(source="a.wav"), [1, -1, 1, -1], rtol=1e-5)


def test_raw_input_must_be_meant():
    values = np.arange(12, dtype="f4")
    Path("a.csv").write_text("0.5," * 12)
    Path("a.mp3").write_bytes(b"\xff\xfb\x90\x00" * 12)
    for name in ("a.raw", "a.bin", "a.f32", "a"):
        values.tofile(name)
    for name in ("a.csv", "a.mp3", "a"):
        assert "--raw" in refusal("run", "m.onnx", name, status=1)
    for name, *flags in (["a.raw"], ["a.bin"], ["a.f32"], ["a", "--raw"]):
        assert list(fed(*flags, source=name)) == list(values)


def test_strays_among_sounds():
    write_model("m.onnx", SOUND_MODEL)
    for name in "xyz":
        write_wav(f"data/{name}.wav", [0.5, -0.5] * 4)
    Path("data/README.txt").write_text("Sixteen letters\n")
    Path("data/index.bin").write_bytes(bytes(12))
    write_png("data/cover.png", [[RGB] * 2] * 2)
    np.save("data/labels.npy", np.arange(3))
    report = calibrate()
    assert (report["samples"], report["inputs"][0]["shape"], len(report["skipped"])) == (3, [1, 8], 4)
    write_wav("data/w.wav", [0.5] * 22, rate=44100)
    assert "--sample-rate" in refusal("quantize", "m.onnx", "--calibration", "data", "-o", "q.tflite")
    assert calibrate("--sample-rate", 16000)["samples"] == 4


def test_annotations_and_broken_files_take_no_samples_place():
    for number in range(20):
        write_png(f"data/{number:02}.png", [[RGB] * 2] * 2)
        Path(f"data/{number:02}.json").write_text("{}")
    assert calibrate("--normalize", "unit", "--samples", 20)["samples"] == 20
    for number in range(0, 20, 2):
        Path(f"data/{number:02}.png").write_bytes(b"\x89PNG\r\n\x1a\n")
    assert calibrate("--normalize", "unit", "--samples", 10)["samples"] == 10


def test_raw_calibration_data_beside_text():
    np.arange(12, dtype="f4").tofile("data/sample")
    Path("data/README").write_text("text" * 12)
    assert "none of its files" in refusal("quantize", "m.onnx", "--calibration", "data", "-o", "q.tflite", status=1)
    assert calibrate("--raw")["samples"] == 1


def test_compile_does_not_guess_a_free_size():
    write_model("m.onnx", SOUND_MODEL)
    assert "--shape" in refusal("compile", "m.onnx", "--target", "generic", "-o", "out", status=1)
    edgewise("compile", "m.onnx", "--target", "generic", "-o", "out", "--shape", "1,8")
