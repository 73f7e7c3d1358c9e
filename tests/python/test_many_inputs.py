"""`run` on folders, on many files and on standard input, and the formats that come through libraries."""

import csv
import io
import json
import subprocess
from pathlib import Path

import numpy as np
import pytest
import soundfile
from commands import EXECUTABLE, edgewise, edgewise_json
from PIL import Image
from sample_files import write_model, write_png, write_wav

RED, GREEN = (np.tile(np.uint8(colour), (2, 2, 1)) for colour in ([200, 0, 0], [0, 100, 0]))
COLOUR = ["run", "colour.onnx", "--normalize", "bytes", "--labels", "labels.txt"]
SUM = ["run", "sum.onnx", "--window", "4", "--hop", "2", "--carry", "total=before", "--sample-rate", "16000"]


@pytest.fixture(autouse=True)
def models(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_model(
        "colour.onnx", "m (float[1, 2, 2, 3] x) => (float[1, 3] y) { y = ReduceMean <axes = [1, 2], keepdims = 0> (x) }"
    )
    body = "s = ReduceSum (x) total = Add (s, before) y = Neg (total)"
    write_model(
        "sum.onnx",
        f"m (float[1, 4] x, float[1, 1] before) => (float[1, 1] y, float[1, 1] total) {{ {body} }}",
    )
    write_model("same.onnx", "m (float[1, n] x) => (float[1, n] y) { y = Identity (x) }")
    Path("labels.txt").write_text("=red()\ngreen\nblue\n")


def piped(content, *arguments, status=0):
    result = subprocess.run([EXECUTABLE, *arguments, "-"], input=content, capture_output=True, timeout=60)
    assert result.returncode == status, result.stderr
    return result


def test_a_bad_file_spoils_only_its_row():
    Path("in").mkdir()
    Path("in/a.jpg").write_bytes(b"")
    write_png('in/b, "1".PNG', RED)
    write_wav("in/c.wav", [0.5] * 4)
    write_png("in/d.png", GREEN)
    Path("in/README").write_text("stray")
    rows = list(csv.DictReader(io.StringIO(edgewise(*COLOUR, "in", "--csv", status=1).stdout)))
    assert [(row["input"], row["label"], row["score"], bool(row["error"])) for row in rows] == [
        ("in/a.jpg", "", "", True),
        ('in/b, "1".PNG', "'=red()", "200", False),
        ("in/c.wav", "", "", True),
        ("in/d.png", "green", "100", False),
    ]
    results = edgewise_json(*COLOUR, "in/d.png", "gone.png", "in/d.png", status=1)["results"]
    assert results[0]["outputs"] == results[2]["outputs"] and "No such file" in results[1]["error"]
    assert edgewise(*COLOUR, "in/d.png", "in/d.png", "--top", 1).stdout == "in/d.png  100.0000 green\n" * 2


def test_a_fault_of_the_flags_is_said_once():
    write_png("a.png", RED)
    Path("labels.txt").write_text("one\ntwo\nthree\nfour\nfive\n")
    for arguments, status in [(COLOUR, 1), (COLOUR[:2], 2)]:
        result = edgewise(*arguments, "a.png", "a.png", status=status)
        assert result.stdout == "" and len(result.stderr.splitlines()) == 1


@pytest.mark.parametrize(("header", "flags"), [(b"P6\n# made by hand\n2 2\n255\n", []), (b"", ["--frames", "2x2"])])
def test_frames_on_standard_input(header, flags):
    video = b"".join(header + frame.tobytes() for frame in (RED, GREEN, RED))
    rows = map(json.loads, piped(video, *COLOUR, "--json", *flags).stdout.splitlines())
    assert [(row["frame"], row["outputs"][0]["classes"][0]["index"]) for row in rows] == [(0, 0), (1, 1), (2, 0)]
    cut = piped(video[:-1], *COLOUR, *flags, status=1)
    assert len(cut.stdout.splitlines()) == 2 and b"ends 11 bytes into a frame" in cut.stderr


def test_a_row_comes_before_the_next_frame_does():
    with subprocess.Popen(
        [EXECUTABLE, *COLOUR, "--frames=2x2", "-"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as process:
        process.stdin.write(GREEN.tobytes())
        process.stdin.flush()
        assert b"100.0000 green" in process.stdout.readline()


def test_samples_on_standard_input_give_a_files_windows():
    write_wav("a.wav", [0.125, 0.125, 0.25, 0.25, 0.5, 0, 0.5])
    sound = Path("a.wav").read_bytes()
    endless = sound[:40] + b"\xff\xff\xff\xff" + sound[44:]
    outputs = [
        edgewise(*SUM, "a.wav", "--csv").stdout,
        *(piped(content, *SUM, "--csv").stdout.decode() for content in (sound + b"LIST....", endless)),
    ]
    for output in outputs:
        assert [float(row["result"]) for row in csv.DictReader(io.StringIO(output))] == [-0.25, -1, -2]
    write_wav("a.wav", [0] * 8, rate=8000)
    assert b"at 8000 Hz, but the model takes 16000" in piped(Path("a.wav").read_bytes(), *SUM, status=1).stderr
    assert b"it takes PPM" in piped(b"\xff\xd8\xff", *COLOUR, status=1).stderr


def test_webp():
    Image.fromarray(np.dstack([RED, np.full((2, 2), 51, np.uint8)])).save("a.webp", lossless=True)
    assert [entry["score"] for entry in edgewise_json(*COLOUR, "a.webp")["outputs"][0]["classes"]] == [244, 204, 204]
    Path("a.webp").write_bytes(Path("a.webp").read_bytes()[:26])
    assert "truncated" in edgewise(*COLOUR, "a.webp", status=1).stderr


@pytest.mark.parametrize(("extension", "tolerance"), [("flac", 2**-15), ("mp3", 0.03), ("ogg", 0.03)])
def test_compressed_sound(extension, tolerance):
    tone = 0.5 * np.sin(np.arange(16000) * 0.2) * np.hanning(16000)
    soundfile.write(f"a.{extension}", np.stack([1.5 * tone, 0.5 * tone], 1), 16000)
    edgewise("run", "same.onnx", f"a.{extension}", "--output-dir", "out")
    np.testing.assert_allclose(np.load("out/y.npy")[0], tone, atol=tolerance)


def test_a_truncated_flac_file_is_refused():
    soundfile.write("a.flac", np.random.default_rng(0).uniform(-1, 1, 16000), 16000)
    Path("a.flac").write_bytes(Path("a.flac").read_bytes()[:20000])
    assert "truncated" in edgewise("run", "same.onnx", "a.flac", status=1).stderr
