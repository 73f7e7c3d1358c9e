"""`edgewise eval` and `edgewise.evaluate`. tests/clients checks the figures against scikit-learn and pycocotools."""

import html
import subprocess
import unicodedata
from pathlib import Path

import edgewise
import numpy as np
import onnx
import pytest
from commands import EXECUTABLE, edgewise_json
from commands import edgewise as run_edgewise
from models import classifier_onnx
from sample_files import write_model, write_png, write_wav

NAMES = ["rosé", "green tea", "<blue>"]
COLOURS = np.eye(3) * 200
# Each picture's class, and the colour that it really has.
PICTURES = [(0, 0), (0, 0), (0, 1), (1, 1), (1, 1), (1, 1), (2, 2), (2, 1)]
FLAGS = ["--normalize", "unit", "--labels", "labels.txt"]


@pytest.fixture(autouse=True)
def colours(tmp_path, monkeypatch):
    """m.onnx names a picture's strongest channel, and shy.onnx never says the second."""
    monkeypatch.chdir(tmp_path)
    for name, gains in {"m": "1, 1, 1", "shy": "1.1, -1, 1"}.items():
        body = "c = ReduceMean <axes = [1, 2], keepdims = 0> (x) y = Mul (c, gains)"
        write_model(
            f"{name}.onnx", f"m (float[1, 4, 4, 3] x) => (float[1, 3] y) <float[3] gains = {{{gains}}}> {{ {body} }}"
        )
    Path("labels.txt").write_text("\n".join(NAMES))
    write_folder("clean", NAMES)


def write_folder(top, classes, extension="png"):
    paths = [Path(top, classes[label], f"{i}é.{extension}") for i, (label, _) in enumerate(PICTURES)]
    for path, (_, colour) in zip(paths, PICTURES, strict=True):
        path.parent.mkdir(parents=True, exist_ok=True)
        write_png(path, np.tile(COLOURS[colour], (4, 4, 1)))
    return paths


def scores(data, *flags):
    result = edgewise_json("eval", "m.onnx", data, *(flags or FLAGS))
    (model,) = result["models"]
    return (
        result["inputs"],
        model["top1"],
        {(c["truth_index"], c["predicted_index"]): c["count"] for c in model["confusion"]},
    )


CLEAN = (8, 0.75, {(0, 0): 2, (0, 1): 1, (1, 1): 3, (2, 2): 1, (2, 1): 1})


def test_models_side_by_side():
    result = edgewise_json("eval", "m.onnx", "shy.onnx", "clean", *FLAGS, "--html", "page.html")
    first, second = result["models"]
    assert (first["top1"], first["top5"], second["top1"], second["agreement"]) == (0.75, 1, 0.5, 0.375)
    assert first["top1_interval"] == pytest.approx([0.4093, 0.9285], abs=1e-4)
    assert first["latency_ms"] > 0 and first["file_bytes"] == Path("m.onnx").stat().st_size
    assert {(entry["truth"], entry["predicted"]) for entry in first["worst"]} == {
        ("rosé", "green tea"),
        ("<blue>", "green tea"),
    }
    assert result["disagreement_count"] == 5 and result["disagreements"][0]["predicted"] == ["green tea", "rosé"]
    page = Path("page.html").read_text()
    assert "<blue>" in html.unescape(page) and "<blue>" not in page and page.count("<img") == 2 + 4


def test_a_folder_as_people_save_it():
    paths = write_folder("real", [unicodedata.normalize("NFD", "Rosé"), "green_tea", "<BLUE>"], "PNG")
    for stray in ["README.md", "green_tea/Thumbs.db", "green_tea/notes.txt", ".DS_Store", "__MACOSX/green_tea/._1.PNG"]:
        Path("real", stray).parent.mkdir(parents=True, exist_ok=True)
        Path("real", stray).write_bytes(b"\x00\x05\x16\x07 stray")
    Path("real/preview.png").write_bytes(paths[0].read_bytes())
    Path("real/green_tea/cut.png").write_bytes(paths[0].read_bytes()[:40])
    write_wav("real/green_tea/memo.wav", [0.1] * 48)
    assert scores("real") == scores("real/") == scores("clean") == CLEAN
    assert (
        "skipped real/green_tea/cut.png: the image is truncated"
        in run_edgewise("eval", "m.onnx", "real", *FLAGS).stderr
    )


TABLES = {
    "plain": ("", "{path},{name}\n"),
    "excel": ("\ufeffDatei;Klasse\r\n", "{windows};{name}\r\n"),
    "titled": ("sep=;\nMy pictures\n\nlabel;note;file\n", '"{name}";"a; b";"{path}"\n'),
    "pandas": (",image,kind\n", "{row},{path},{number}.0\n"),
    "numpy": ("", "{path} {number}.000e+00\n"),
    "tabs": ("class\tpath\n", "{number}\t{shouted}\n"),
    "spaced": ("file, label\n", "{decomposed}, {name} ,,\n"),
}


@pytest.mark.parametrize("form", TABLES)
def test_a_table_as_people_save_it(form):
    header, row = TABLES[form]
    rows = []
    for i, (path, (label, _)) in enumerate(zip(map(str, write_folder("set/pics", "abc")), PICTURES, strict=True)):
        path = path.removeprefix("set/")
        spellings = {
            "windows": path.replace("/", "\\"),
            "shouted": path.upper(),
            "decomposed": unicodedata.normalize("NFD", path),
        }
        rows.append(row.format(path=path, name=NAMES[label], number=label, row=i, **spellings))
    Path("set/list.csv").write_text(header + "".join(rows), newline="")
    assert scores("set/list.csv") == CLEAN


def test_a_missing_file_on_the_first_line_is_no_header():
    Path("list.csv").write_text("gone.png,0\nclean/rosé/0é.png,0\nclean/rosé/1é.png,\n")
    result = edgewise_json("eval", "m.onnx", "list.csv", *FLAGS)
    assert result["inputs"] == 1 and sorted(reason.split(":")[0] for reason in result["skipped"]) == [
        "gone.png",
        "line 3",
    ]


def test_classes_without_labels_go_by_number_or_in_sorted_order():
    write_folder("numbers", "012")
    write_folder("words", ["ant", "bee", "cow"])
    assert scores("numbers", "--normalize", "unit") == scores("words", "--normalize", "unit") == CLEAN


@pytest.mark.parametrize(
    ("classes", "flags", "cause"),
    [
        ("123", [], "has class 3, but the model's 3 count from 0"),
        (["a", "a", "b"], [], "the data has 2 classes"),
        (["rose", "green tea", "<blue>"], FLAGS[2:], "'rose' is none of the model's labels"),
        (["train", "val", "test"], [], "splits, not classes"),
        (["", "", ""], [], "second model"),
    ],
)
def test_classes_that_could_be_misread_are_refused(classes, flags, cause):
    write_folder("odd", classes)
    assert cause in run_edgewise("eval", "m.onnx", "odd", "--normalize", "unit", *flags, status=1).stderr


def test_an_unknown_scaling_is_asked_for():
    assert "--normalize" in run_edgewise("eval", "m.onnx", "clean", status=2).stderr


def test_arrays_and_python():
    x = np.float32([np.tile(COLOURS[colour] / 255, (4, 4, 1)) for _, colour in PICTURES])
    y = np.array([label for label, _ in PICTURES])
    np.savez("named.npz", labels=np.eye(3)[y], images=x)
    np.savez("unnamed.npz", x, y)
    assert scores("named.npz", "--threads", 1) == scores("unnamed.npz", "--threads", 1) == CLEAN
    seen = []
    for data, options in [
        ((x, y), {"progress": lambda *counts: seen.append(counts)}),
        ("clean", {"normalize": "unit", "labels": NAMES, "crop": True}),
    ]:
        result = edgewise.evaluate([edgewise.Model("m.onnx"), Path("shy.onnx")], data, **options)
        assert [model["top1"] for model in result["models"]] == [0.75, 0.5]
    assert all(total == 8 for _, total in seen)
    assert edgewise.evaluate(["m.onnx", "shy.onnx"], x)["models"][1]["agreement"] == 0.375
    with pytest.raises(edgewise.Error, match="--crap"):
        edgewise.evaluate("m.onnx", (x, y), crap=True)


def test_a_classifiers_own_label_and_a_single_probability():
    onnx.save(classifier_onnx(), "words.onnx")
    write_model(
        "one.onnx",
        "m (float[1, 2] x) => (float[1, 1] y) <float[2, 1] w = {-1, 1}> { z = MatMul (x, w) y = Sigmoid (z) }",
    )
    result = edgewise.evaluate(["words.onnx", "one.onnx"], (np.float32([[1, 2], [4, 3], [0, 5], [0, 1]]), [1, 0, 0, 1]))
    assert [model["top1"] for model in result["models"]] == [0.75, 0.75]


def test_the_gate():
    arguments = ["eval", "m.onnx", "shy.onnx", "clean", *FLAGS, "--fail-below"]
    run_edgewise(*arguments, "50%")
    assert run_edgewise(*arguments, "0.75", status=1).stderr == "edgewise: shy.onnx scores 50.00%, below 75%\n"
    assert "scores 37.50%" in run_edgewise(*arguments, "40%", "--no-labels", status=1).stderr
    assert "percentage" in run_edgewise(*arguments, "1", status=2).stderr


def complete_in_bash(*words):
    script = (
        'source <("$1" completion bash); COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _edgewise; echo "${COMPREPLY[@]}"'
    )
    return subprocess.run(
        ["bash", "-c", script, "bash", EXECUTABLE, *words], capture_output=True, text=True
    ).stdout.split()


def complete_in_zsh(*words):
    script = """compdef() { :; }; _files() { :; }; _describe() { print -l -- ${(M)${${(P)2}%%:*}:#$PREFIX*}; }
                source <("$1" completion zsh); words=("$@"); CURRENT=$#; PREFIX=$words[-1]; _edgewise"""
    return subprocess.run(
        ["zsh", "-fc", script, "zsh", EXECUTABLE, *words], capture_output=True, text=True
    ).stdout.split()


@pytest.mark.parametrize("complete", [complete_in_bash, complete_in_zsh])
def test_completion(complete):
    assert complete("e") == ["eval", "explain"]
    assert complete("eval", "--fa") == ["--fail-below"]
    assert "--output" in complete("quantize", "--o")
    assert complete("run", "--normalize", "s") == ["signed"]
    assert complete("run", "--labels", "") == []
