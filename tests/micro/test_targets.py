"""Bundles and the interpreter on emulated cores. Needs the tools that .ci/stages/micro.sh installs."""

import subprocess
from pathlib import Path

import numpy as np
import pytest
from firmware import EXECUTABLE, ROOT, SHARED, WARNINGS, edgewise, models, tflm_cases

CORES = ["cortex-m4", "cortex-m7", "cortex-m55"]
MLPERF = [f"mlperf_{name}_int8" for name in ("kws", "vww", "resnet8", "anomaly")]
TFLM = [f"tflm_{name}_int8" for name in ("hello_world", "micro_speech", "mnist_lstm", "person_detect")]


def check_both_ways(model, target):
    result = edgewise("compare", model, "--target", target)
    for way in ("compiled", "interpreted"):
        assert result[way]["matches_host"] and result[way]["stack_bytes"] < 4096
        by_layer = sum(layer[way] or 0 for layer in result["layers"])
        assert by_layer == pytest.approx(result[way]["instructions"], rel=0.05, abs=500)
    return result


def written(make, dtype, seed):
    Path("net.model").write_bytes(make(dtype, seed))
    return "net.model"


def case_name(value):
    return getattr(value, "__name__", value)


# bench/microcontrollers.py checks the MLPerf models on the other two cores.
@pytest.mark.parametrize(
    ("name", "target"),
    [(name, "cortex-m4") for name in MLPERF]
    + [(name, core) for name in [*TFLM, "tflm_mnist_lstm_float"] for core in CORES]
    + [
        ("mlperf_kws_int8", "cortex-m33"),
        ("tflm_audio_preprocessor_int8", "cortex-m7"),
        ("kws_ds_cnn_int16x8", "cortex-m7"),
    ],
)
def test_published_models(name, target):
    check_both_ways(SHARED / f"models/tflite/{name}.tflite", target)


@pytest.mark.parametrize("target", ["cortex-m7", "cortex-m55"])
@pytest.mark.parametrize(
    ("make", "dtype", "seed"),
    [
        *((models.layers, dtype, seed) for seed, dtype in enumerate(["int8", "int8", "int16", "float32"], 1)),
        (models.residual_blocks, "int8", 1),
        (models.small_operators, "int8", 1),
    ],
    ids=case_name,
)
def test_random_shapes(make, dtype, seed, target):
    check_both_ways(written(make, dtype, seed), target)


@pytest.mark.parametrize("target", ["cortex-m0plus", "rv32imc", "generic"])
@pytest.mark.parametrize("make", [models.layers, models.wide_layers], ids=case_name)
def test_each_form_of_plain_c(make, target):
    check_both_ways(written(make, "int8", 2), target)


@pytest.mark.parametrize(
    ("dtype", "target"),
    [("int8", "cortex-m7"), ("int8", "cortex-m55"), ("int16", "cortex-m7"), ("float32", "cortex-m7")],
)
def test_every_operator_of_tflite_micro(dtype, target):
    result = edgewise("compare", written(tflm_cases.every_operator, dtype, 2), "--target", target)
    assert result["compiled"]["matches_host"] and result["interpreted"]["matches_host"]


@pytest.mark.parametrize(
    ("seed", "target"), list(enumerate(["cortex-m7", "cortex-m55", "cortex-m85", "cortex-m0plus"]))
)
def test_layers_that_run_by_rows(seed, target):
    model = written(models.wide_layers, "int8", seed)
    result = edgewise("compile", model, "--target", target, "--ram", "least", "--measure")
    assert result["matches_host"] and any("by rows" in layer["op"] for layer in result["layers"])


@pytest.mark.parametrize("model", sorted((SHARED / "faults/micro").glob("*.tflite")), ids=lambda path: path.stem)
def test_published_faults(model):
    result = check_both_ways(model, "cortex-m55")
    assert result["compiled"]["instructions"] <= result["interpreted"]["instructions"]


@pytest.mark.parametrize("target", ["cortex-m4", "cortex-m55"])
def test_onnx_rounding(target):
    assert edgewise("compile", written(models.onnx_network, "uint8", 1), "--target", target, "--measure")[
        "matches_host"
    ]


def test_an_onnx_model_is_converted_for_the_interpreter():
    check_both_ways(SHARED / "models/onnx/mnist_8.onnx", "cortex-m7")


def test_a_picture_gives_its_digit():
    digits = ROOT / "examples/digits"
    result = edgewise(
        "compile", digits / "digits_int8.tflite", digits / "seven.png", "--target", "cortex-m55", "--measure"
    )
    assert result["outputs"][0]["classes"][0]["index"] == 7 and "not cycles" in result["note"]


def test_a_bundle_refuses_a_core_without_its_instructions():
    edgewise("compile", written(models.residual_blocks, "int8", 0), "--target", "cortex-m7", "-o", ".")
    command = ["arm-none-eabi-gcc", "-mcpu=cortex-m0", "-mthumb", *WARNINGS, "-fsyntax-only", "net.c"]
    assert "This bundle is for cortex-m7" in subprocess.run(command, capture_output=True, text=True).stderr
    subprocess.run([*command, "-DEW_PLAIN_C"], check=True)


def test_the_example_firmware():
    flags = ["-GNinja", "--toolchain", "cortex-m7.cmake", f"-DEDGEWISE={EXECUTABLE}"]
    subprocess.run(["cmake", "-S", ROOT / "examples/firmware", "-B", ".", *flags], check=True)
    result = subprocess.run(["cmake", "--build", ".", "--target", "run"], capture_output=True, text=True, timeout=120)
    assert result.returncode == 0 and "self-test passed\ncompiled: 7\ninterpreted: 7\n" in result.stderr
    symbols = subprocess.check_output(["arm-none-eabi-nm", "firmware"], text=True)
    assert (
        "ew_conv_s8" in symbols and "ew_conv_f32" not in symbols and "lstm" not in symbols and "malloc" not in symbols
    )


def test_the_keyword_firmware_hears_each_word_once():
    words = ["silence", "yes", "silence", "no", "silence", "yes", "silence"]
    np.concatenate([np.fromfile(SHARED / f"inputs/{word}_1000ms.wav", np.int16)[22:] for word in words]).tofile(
        "talk.raw"
    )
    files = {
        "FRONT_END": SHARED / "models/tflite/tflm_audio_preprocessor_int8.tflite",
        "CLASSIFIER": SHARED / "models/tflite/tflm_micro_speech_int8.tflite",
        "SOUND": Path("talk.raw").absolute(),
        "EDGEWISE": EXECUTABLE,
    }
    flags = [
        "-GNinja",
        "--toolchain",
        "../firmware/cortex-m7.cmake",
        *(f"-D{name}={path}" for name, path in files.items()),
    ]
    subprocess.run(["cmake", "-S", ROOT / "examples/keywords", "-B", ".", *flags], check=True)
    result = subprocess.run(["cmake", "--build", ".", "--target", "run"], capture_output=True, text=True, timeout=120)
    heard = [line for line in result.stderr.splitlines() if line in words]
    assert result.returncode == 0 and heard == ["yes", "no", "yes"]
