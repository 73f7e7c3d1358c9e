"""Odd paths, full disks and mistyped names."""

import resource
import shutil
import signal
import subprocess

import pytest
from commands import DIGITS, EXECUTABLE, edgewise

SEVEN = DIGITS.with_name("seven.png")
COMMANDS = ["run", "inspect", "bench", "explain", "verify", "compare", "devices", "quantize", "convert", "compile"]


def all_output(*words):
    """benchmark_model uses the streams as its original does, and the others as usual."""
    return subprocess.run([EXECUTABLE, *words], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True).stdout


@pytest.mark.parametrize("name", ["modèle final.TFLITE", "really tflite.onnx", "no extension"])
def test_the_content_decides_whatever_the_path(tmp_path, name):
    (folder := tmp_path / "mes données").mkdir()
    model, picture = shutil.copy(DIGITS, folder / name), shutil.copy(SEVEN, folder / "número 7.JPG")
    assert edgewise("run", model, picture, "--top", "1").stdout.split()[-1] == "7"


@pytest.mark.parametrize(
    "words",
    [
        ["convert", DIGITS, "-o", "out/old.tflite"],
        ["compile", DIGITS, "--target", "cortex-m7", "-o", "out"],
        ["run", DIGITS, SEVEN, "--output-dir", "out"],
    ],
    ids=lambda words: words[0],
)
def test_a_full_disk_is_reported_and_loses_nothing(tmp_path, words):
    def fill_the_disk():
        # With the signal ignored, writing past the limit fails as it does on a full disk.
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    def contents():
        return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    (tmp_path / "out").mkdir()
    subprocess.run([EXECUTABLE, *words], cwd=tmp_path, check=True, capture_output=True)
    before = contents()
    options = {"preexec_fn": fill_the_disk, "capture_output": True, "text": True}
    result = subprocess.run([EXECUTABLE, *words], cwd=tmp_path, **options)
    assert result.returncode == 1 and "cannot write it: File too large" in result.stderr
    assert contents() == before


def test_output_that_is_lost_is_a_failure():
    with open("/dev/full", "w") as full:
        result = subprocess.run([EXECUTABLE, "inspect", DIGITS, "--json"], stdout=full, stderr=subprocess.PIPE)
    assert result.returncode == 1 and b"standard output" in result.stderr


@pytest.mark.parametrize(
    ("words", "meant"),
    [
        (["bnech", DIGITS], "bench"),
        (["bench", DIGITS, "--thread", "2"], "--threads"),
        (["bench", DIGITS, "--backends", "CpuAc"], "CpuAcc"),
        (["compile", DIGITS, "--target", "cortexm7", "-o", "unused"], "cortex-m7"),
        (["benchmark_model", f"--graph={DIGITS}", "--num_thread=2"], "--num_threads"),
    ],
)
def test_a_mistyped_name_gets_a_suggestion(words, meant):
    assert f"did you mean '{meant}'?" in all_output(*words)


@pytest.mark.parametrize("name", [*COMMANDS, "benchmark_model", "onnx_test_runner"])
def test_help_has_an_example(name):
    example = all_output(name, "--help").partition("Example")[2]
    assert name in example
