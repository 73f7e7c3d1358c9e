"""The WebAssembly build, in Node and in Chromium, beside the native executable.

EDGEWISE_WEB is the folder with edgewise.js and index.html, and EDGEWISE_EXECUTABLE the executable.
"""

import base64
import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from float_model import save_float_model
from playwright.sync_api import expect, sync_playwright

WEB = Path(os.environ["EDGEWISE_WEB"]).resolve()
DIGITS = Path(__file__).parents[2] / "examples/digits"


def native(*words, folder=DIGITS):
    command = [os.environ["EDGEWISE_EXECUTABLE"], *words]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout


def in_node(body):
    """What the body of a function returns, given `edgewise` and `read`."""
    script = f"""
        const read = (name) => require("fs").readFileSync(name);
        require({json.dumps(str(WEB / "edgewise.js"))})().then((edgewise) => {{ {body} }})
            .then((result) => console.log(JSON.stringify(result)));"""
    return json.loads(subprocess.run(["node", "-e", script], cwd=DIGITS, check=True, stdout=subprocess.PIPE).stdout)


@pytest.mark.parametrize(
    ("model", "array", "values", "tolerance"),
    [
        ("digits_int8.tflite", "Int8Array", np.random.default_rng(1).integers(-128, 128, (1, 28, 28, 1), np.int8), 0),
        (None, "Float32Array", np.random.default_rng(1).random((1, 1, 28, 28), np.float32), 1e-5),
    ],
)
def test_a_session_gives_the_native_result(model, array, values, tolerance, tmp_path):
    model = model or save_float_model(tmp_path / "float.onnx")
    np.save(tmp_path / "input.npy", values)
    native("run", model, tmp_path / "input.npy", "--exact", "--output-dir", tmp_path / "out")
    (expected,) = map(np.load, (tmp_path / "out").iterdir())
    shape, data = in_node(f"""
        const session = new edgewise.Session(read("{model}"), {{exact: true}});
        const [output] = session.run({{data: {array}.from({values.ravel().tolist()}), shape: {list(values.shape)}}});
        session.close();
        return [output.shape, Array.from(output.data)];""")
    np.testing.assert_allclose(np.reshape(data, shape), expected, atol=tolerance, rtol=tolerance)


def test_misuse_is_an_error_that_names_the_cause():
    messages = in_node("""
        const failure = (work) => { try { work(); } catch (error) { return error.message; } };
        const model = read("digits_int8.tflite");
        const session = new edgewise.Session(model);
        return [
          failure(() => new edgewise.Session(read("seven.png"))),
          failure(() => new edgewise.Session(model, {exacct: true})),
          failure(() => session.run(new Float32Array(784))),
          failure(() => session.run()),
          failure(() => { session.close(); session.run(new Int8Array(784)); }),
        ];""")
    for message, cause in zip(messages, ["PNG", "exacct", "Int8Array of 784", "takes 1", "closed"], strict=True):
        assert cause in message


def test_a_command_prints_and_writes_what_the_executable_does(tmp_path):
    text, header, failed = in_node("""
        const files = {"digits_int8.tflite": read("digits_int8.tflite"), "seven.png": read("seven.png")};
        const compiled = edgewise.command(["compile", "digits_int8.tflite", "--target=cortex-m7", "-o", "c"], files);
        return [
          edgewise.command(["run", "digits_int8.tflite", "seven.png", "--exact", "--threads=2"], files).stdout,
          Buffer.from(compiled.files["c/digits_int8.h"]).toString(),
          edgewise.command(["run", "digits_int8.tflite"]),
        ];""")
    assert text == native("run", "digits_int8.tflite", "seven.png", "--exact")
    native("compile", "digits_int8.tflite", "--target=cortex-m7", "-o", tmp_path)
    assert header == (tmp_path / "digits_int8.h").read_text()
    assert failed["status"] == 1 and "No such file" in failed["stderr"]


@pytest.fixture
def page():
    """Opened from the disk, with no network."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path="/usr/bin/chromium")
        opened = browser.new_context(offline=True).new_page()
        opened.goto((WEB / "index.html").as_uri())
        yield opened


def drop(page, files):
    page.evaluate(
        """(files) => {
          const dataTransfer = new DataTransfer();
          for (const [name, text] of Object.entries(files)) {
            const bytes = Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
            dataTransfer.items.add(new File([bytes], name, {type: name.endsWith(".png") ? "image/png" : ""}));
          }
          document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true, cancelable: true}));
        }""",
        {name: base64.b64encode(content).decode() for name, content in files.items()},
    )


def test_the_page_runs_what_is_dropped_on_it(page):
    drop(page, {name: (DIGITS / name).read_bytes() for name in ("digits_int8.tflite", "seven.png")})
    expect(page.locator("#profile")).to_be_visible(timeout=60_000)
    expected = native("run", "digits_int8.tflite", "seven.png").replace("seven.png", "input/seven.png")
    assert page.locator("#text").text_content() == expected
    steps = json.loads(native("bench", "digits_int8.tflite", "--profile", "--runs=1", "--json"))["profile"]["steps"]
    assert set(page.locator("#steps td:nth-child(3)").all_text_contents()) == {step["op"] for step in steps}
    assert page.evaluate("picture.naturalWidth") == 140


def test_names_stay_text_and_failures_are_shown(page):
    markup = "<img src=x onerror=alert(1)>"
    drop(page, {f"{markup}.onnx": b"not a model"})
    expect(page.locator("#status.failed")).to_contain_text(markup, timeout=60_000)
    labels = "\n".join(f"{markup}{digit}" for digit in range(10)).encode()
    drop(page, {name: (DIGITS / name).read_bytes() for name in ("digits_int8.tflite", "seven.png")} | {"a.txt": labels})
    expect(page.locator("#text")).to_contain_text(f"{markup}7", timeout=60_000)
    assert page.locator("img").count() == 1
