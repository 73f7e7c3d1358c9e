"""What `compile --package` and `--interpreter` write, built with the host's compilers."""

import json
import re
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from micro_builds import CC, compile_model
from micro_net import Net


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def classifier():
    net = Net()
    net.softmax(net.dense(net.input(1, 8), 4))
    return net.bytes()


def named_sources(kind):
    """As the package's own manifest gives them."""
    if kind == "arduino":
        return {str(path.relative_to("out")) for path in Path("out/src").rglob("*.c*")}
    if kind == "cmsis-pack":
        files = ElementTree.parse("out/Edgewise.net.pdsc").iter("file")
        return {file.get("name") for file in files if file.get("category") != "include" and not file.get("attr")}
    return set(re.findall(r"src/[\w/]+\.c(?:pp)?", Path("out/CMakeLists.txt").read_text()))


@pytest.mark.parametrize(
    ("kind", "example", "start"),
    [
        ("zephyr", "samples/net/src/main.c", ""),
        ("esp-idf", "examples/net/main/main.c", "int main(void) { app_main(); }"),
        ("cmsis-pack", "example/main.c", ""),
        ("pico", "example/main.c", "void stdio_init_all(void) {}"),
        ("arduino", "examples/net_example/net_example.ino", "int main(void) { setup(); loop(); }"),
    ],
)
def test_a_packages_example_runs(kind, example, start):
    compile_model(classifier(), "--package", kind)
    compile_model(classifier(), "--package", kind)  # It may replace its own files.
    Path("pico").mkdir()
    Path("pico/stdlib.h").write_text("void stdio_init_all(void);\n")
    arduino = """#include <stdio.h>
        static void put(const char* text) { printf("%s", text); }
        static void delay(int amount) { (void)amount; }
        static const struct { void (*print)(const char*), (*begin)(int); } Serial = {put, delay};
        """
    Path("main.c").write_text(f'{arduino * (kind == "arduino")}\n#include "out/{example}"\n{start}\n')
    sources = [f"out/{name}" for name in named_sources(kind)]
    subprocess.run([*CC, "-I.", "-Iout/src", "main.c", *sources, "-lm", "-o", "example"], check=True)
    assert "net: self-test passed" in subprocess.check_output(["./example"], text=True)


def test_a_package_leaves_a_projects_own_files():
    Path("out").mkdir()
    Path("out/CMakeLists.txt").write_text("project(mine)\n")
    assert "will not replace it" in compile_model(classifier(), "--package", "pico", status=1)
    assert [path.name for path in Path("out").iterdir()] == ["CMakeLists.txt"]
    assert "choose from zephyr" in compile_model(classifier(), "--package", "mbed", status=2)


def test_the_interpreter_serves_its_example_and_an_application_of_tflite_micros():
    report = json.loads(compile_model(classifier(), "--interpreter", "--package", "cmsis-pack", "--json"))
    assert report["operators"] == ["ew_fully_connected_int8", "ew_softmax_int8"]
    sources = [f"out/{name}" for name in named_sources("cmsis-pack")]
    subprocess.run([*CC, "-Iout/src", "-c", *(name for name in sources if name.endswith(".c"))], check=True)
    objects = list(Path().glob("*.o"))
    subprocess.run([*CC, "-Iout/src", "out/example/main.c", *objects, "-lm", "-o", "example"], check=True)
    assert subprocess.check_output(["./example"], text=True) == "net: ran\n"

    flags = ["-std=c++11", "-Wall", "-Wextra", "-Werror", "-fno-exceptions", "-fno-rtti", "-Iout/src"]
    own = [Path(__file__).with_name("tflm_application.cpp"), *(name for name in sources if name.endswith(".cpp"))]
    subprocess.run(["c++", *flags, *own, *objects, "-o", "application"], check=True)
    net = Net("float32")
    counted = net.add_many(
        "CUSTOM", [net.input(1, 3)], [net.tensor([1, 3])], custom="Count", custom_options=np.uint8([10])
    )
    net.add("NEG", counted, [1, 3])
    Path("counting.tflite").write_bytes(net.bytes())

    def run(arena_bytes):
        return subprocess.run(["./application", "counting.tflite", str(arena_bytes)], capture_output=True, text=True)

    lines = run(2000).stderr.splitlines()
    assert lines[:3] == ["-11.5", "-12.5", "-11.5"] and lines[4:6] == ["Count, 15", "NEG, 15"]
    for size in range(0, 600, 40):
        result = run(size)
        assert result.returncode == 1 and "arena is too small" in result.stderr
