"""Runs the commands and the C of "Replacing a Glow bundle" as docs/vendor_projects.md has them."""

import os
import re
import subprocess
from pathlib import Path
from typing import Any

import edgewise
import numpy as np
import pytest
from micro_net import Net
from models import onnx_model
from numpy.typing import NDArray
from onnx import helper

ROOT = Path(__file__).parents[2]
EXECUTABLE = Path(os.getenv("EDGEWISE_EXECUTABLE", ROOT / "build/release/edgewise")).absolute()
SECTION = (ROOT / "docs/vendor_projects.md").read_text().split("## Replacing a Glow bundle")[1]
AS_IT_WAS, QUANTISED, APPLICATION = re.findall(r"```\w+\n(.*?)```", SECTION, re.DOTALL)
MAIN = """
int main(void) {
  if (fread(image, sizeof(image), 1, stdin) != 1 || classify() != GLOW_SUCCESS) return 1;
  return fwrite(scores, sizeof(scores), 1, stdout) != 1;
}
"""


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)


def shell(commands: str) -> None:
    subprocess.run(["bash", "-ec", f'edgewise() {{ "$0" "$@"; }}\n{commands}', EXECUTABLE], check=True)


def classify(image: NDArray[Any]) -> NDArray[Any]:
    """By an application whose arrays have the image's type."""
    element = "float" if image.dtype == np.float32 else "int8_t"
    arrays = f"#include <stdint.h>\n#include <stdio.h>\n{element} image[{image.size}], scores[10];\n"
    Path("main.c").write_text(arrays + APPLICATION + MAIN)
    sources = ["main.c", "bundle/lenet.c", "bundle/lenet_weights.c"]
    subprocess.run(["cc", "-Wall", "-Werror", "-Ibundle", *sources, "-lm", "-o", "app"], check=True)
    return np.frombuffer(subprocess.check_output(["./app"], input=image.tobytes()), image.dtype)


def write_tflite(dtype: str, output: str = "softmax") -> NDArray[Any]:
    """Returns an input for it."""
    net = Net(dtype, 1)
    net.tensors[net.softmax(net.dense(net.input(1, 30, name="data"), 10))][3] = output
    Path("lenet.tflite").write_bytes(net.bytes())
    return np.asarray(
        net.random.random((1, 30), "f4") if dtype == "float32" else net.random.integers(0, 256, (1, 30))
    ).astype(dtype)


def on_the_host(image: NDArray[Any]) -> NDArray[Any]:
    return np.ravel(edgewise.Session("lenet.tflite", exact=True).run(image)[0])


def test_a_model_that_glow_quantised_keeps_float_inputs_and_outputs() -> None:
    random = np.random.default_rng(0)
    nodes = [
        helper.make_node("Conv", ["data", "w"], ["a"]),
        helper.make_node("Flatten", ["a"], ["b"]),
        helper.make_node("MatMul", ["b", "m"], ["c"]),
        helper.make_node("Softmax", ["c"], ["softmax"]),
    ]
    weights = {
        "w": random.normal(0, 0.3, (4, 3, 3, 3)).astype("f4"),
        "m": random.normal(0, 0.1, (144, 10)).astype("f4"),
    }
    model = onnx_model(nodes, {"data": [1, 3, 8, 8]}, {"softmax": [1, 10]}, weights)
    Path("lenet.onnx").write_bytes(model.SerializeToString())
    samples = random.random((20, 3, 8, 8), "f4")
    np.save("samples.npy", samples)
    shell(QUANTISED)
    np.testing.assert_allclose(classify(samples[0]), edgewise.Session("lenet.onnx").run(samples[:1])[0][0], atol=0.02)

    shell(QUANTISED.replace("float32", "int8"))
    with pytest.raises(subprocess.CalledProcessError, match="'cc'"):
        classify(samples[0])


@pytest.mark.parametrize("dtype", ["float32", "int8"])
def test_a_model_keeps_its_types(dtype: str) -> None:
    image = write_tflite(dtype)
    shell(AS_IT_WAS)
    np.testing.assert_allclose(classify(image), on_the_host(image), atol=1e-5)


def test_a_uint8_model_takes_and_gives_int8() -> None:
    image = write_tflite("uint8")
    shell(AS_IT_WAS)
    np.testing.assert_array_equal(
        classify((image.astype(int) - 128).astype("i1")), on_the_host(image).astype(int) - 128
    )


def test_a_tensor_that_is_named_by_a_number() -> None:
    write_tflite("int8", output="495")
    shell(AS_IT_WAS)
    assert "#define LENET_A495 " in Path("bundle/lenet.h").read_text()
