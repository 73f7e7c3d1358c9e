"""`edgewise run` gives the answers that LiteRT and ONNX Runtime gave on real pictures and sound.

The expected figures are read from inputs/ANSWERS.md in the folder that EDGEWISE_SHARED names, and every row of it
must have a recipe here. Scores may move a little, since our JPEG decoder is not the one that made the table.
"""

import json
import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

import edgewise
import numpy as np
import onnxruntime
import pytest
from PIL import Image

SHARED = Path(os.environ["EDGEWISE_SHARED"])
EXECUTABLE = os.environ["EDGEWISE_EXECUTABLE"]
INPUTS = SHARED / "inputs"


@dataclass
class Row:
    model: str
    source: str
    answers: list[str]  # The default peer's, and then that of TFLite's reference kernels if there is one.

    def figures(self):
        """Each answer's numbers, leaving out those inside words such as x1."""
        return [[float(number) for number in re.findall(r"\b\d+(?:\.\d+)?", answer)] for answer in self.answers]


def read_rows():
    rows = []
    for line in (INPUTS / "ANSWERS.md").read_text().splitlines():
        cells = [cell.strip() for cell in line.split("|")[1:-1]]
        if cells and re.search(r"\.(tflite|onnx)", cells[0]):
            answers = [cell for cell in cells[3:] if cell not in ("", "n/a")]
            rows.append(Row(cells[0].split()[0], cells[1].removeprefix("x = "), answers))
    return rows


class Run:
    def __init__(self, row, flags, folder):
        self.row, self.folder = row, folder
        self.model = SHARED / "models" / Path(row.model).suffix[1:] / row.model
        command = [EXECUTABLE, "run", self.model, row.source, *flags.split(), "--output-dir", folder, "--json"]
        done = subprocess.run(command, cwd=INPUTS, capture_output=True, text=True, check=False)
        assert (done.returncode, done.stderr) == (0, "")
        self.result = json.loads(done.stdout)

    def output(self, index=0):
        return self.result["outputs"][index]

    def array(self, name):
        return np.load(self.folder / f"{name}.npy").squeeze()

    def expect(self, *got, tolerance=0.02):
        """Each figure lies between the peers' answers, or within `tolerance` of them. Indices must be equal."""
        expected = np.array(self.row.figures())
        assert expected.shape[1] == len(got)
        assert np.all((expected.min(0) - tolerance <= got) & (got <= expected.max(0) + tolerance)), (got, expected)

    def expect_label(self, label):
        assert self.row.answers[0].startswith(label.split(",")[0] + " ")


def top_class(run):
    best = run.output()["classes"][0]
    run.expect(best["index"], best["score"])


def labelled_class(run):
    top_class(run)
    run.expect_label(run.output()["classes"][0]["label"])


def unsaturated_logit(run):
    """The table's logits come from sums that ONNX Runtime saturates on AVX2, so ask it again for exact ones."""
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.x64quantprecision", "1")
    with Image.open(INPUTS / run.row.source) as image:
        pixels = np.array(image.convert("L"), np.float32)[None, None]
    (logits,) = onnxruntime.InferenceSession(run.model, options).run(None, {"Input3": pixels})
    best = run.output()["classes"][0]
    assert best["index"] == run.row.figures()[0][0]
    assert best["score"] == pytest.approx(logits.max(), abs=0.01)


def one_number(run):
    run.expect(*run.output()["values"], tolerance=1e-4)


def class_shares(run):
    shares = [entry for entry in run.output()["classes"] if entry["share"] > 0.001]
    assert [entry["label"] for entry in shares] == re.findall(r"(\w+) \d", run.row.answers[0])
    run.expect(*(100 * entry["share"] for entry in shares), tolerance=0.2)


def mask_share(run):
    share = next(entry["share"] for entry in run.output()["classes"] if entry["index"] == 1)
    run.expect(100 * share, 0.5, tolerance=0.2)


def boxes(run):
    with Image.open(INPUTS / run.row.source) as image:
        width, height = image.size
    figures = []
    for box in run.output()["boxes"][:2]:
        run.expect_label(box["label"])
        figures += [
            box["score"],
            box["top"] / height,
            box["left"] / width,
            box["bottom"] / height,
            box["right"] / width,
        ]
    run.expect(*figures)


def speech_windows(run):
    (activity,) = run.result["activity"]
    run.expect(activity["highest"], activity["windows_above"], len(run.result["windows"]), 0.5, tolerance=1e-3)


def blazeface(run):
    run.expect(run.output(1)["max_at"][1], run.output(1)["max"])


def movenet(run):
    """For exact mode. A step in a few pixels moves LiteRT's own score from 0.25 to 0.75, and so may any rounding."""
    assert run.output()["values"][:3] == pytest.approx(run.row.figures()[-1], abs=1e-3)


def yolox(run):
    rows = run.array("PartitionedCall_0")
    scores = rows[:, 4:5] * rows[:, 5:]
    row, best_class = np.unravel_index(scores.argmax(), scores.shape)
    run.expect(scores.max(), best_class, scores.shape[1], row)


def ultraface(run):
    scores = run.array("scores")[:, 1]
    run.expect(scores.max(), scores.argmax(), *run.array("boxes")[scores.argmax()], tolerance=2e-3)


def yunet(run):
    scores = np.sqrt(run.array("cls_16") * run.array("obj_16"))
    run.expect(16, scores.argmax(), scores.max(), tolerance=2e-3)


SIGNED = "--normalize signed"
UNSCALED = "--normalize bytes"
UNIT = "--normalize unit"
IMAGENET = "--labels imagenet_labels.txt"

# By the start of the model's name. A model that has metadata, or takes 8-bit pixels, needs no flags.
RECIPES = {
    "blazeface": (SIGNED, blazeface),
    "deeplab": ("", class_shares),
    "mlperf_resnet8_float": (UNSCALED, top_class),
    "mlperf_vww_float": (UNIT, top_class),
    "mlperf_vww_int8_qdq": (UNIT, top_class),
    "mlperf": ("", top_class),
    "mobilenet_v1_025": (f"{SIGNED} {IMAGENET}", labelled_class),
    "mobilenet": ("", labelled_class),
    "movenet": ("--exact", movenet),
    "selfie": (UNIT, mask_share),
    "ssd": ("", boxes),
    "tflm_hello_world": ("", one_number),
    "tflm_person_detect": ("--raw-pixels", top_class),
    "tflm_mnist_lstm_float": (UNIT, top_class),
    "tflm": ("", top_class),
    "yamnet": ("", labelled_class),
    "yolox": (f"{UNSCALED} --bgr", yolox),
    "mnist_12": (f"{UNSCALED} --top 1", unsaturated_logit),
    "mnist_8": (f"{UNIT} --top 1", top_class),
    "silero": ("--input sr=16000 --window 576 --hop 512 --carry stateN=state", speech_windows),
    "squeezenet": (f"{UNSCALED} --bgr {IMAGENET}", labelled_class),
    "ultraface": ("--mean 127 --std 128", ultraface),
    "yunet": (f"{UNSCALED} --bgr --shape input=1,3,320,320", yunet),
}


def test_the_table_was_read():
    assert len(read_rows()) >= 50


@pytest.mark.parametrize("row", read_rows(), ids=lambda row: f"{row.model}-{row.source}")
def test_answer(row, tmp_path):
    flags, check = next(recipe for start, recipe in RECIPES.items() if row.model.startswith(start))
    check(Run(row, flags, tmp_path))


def test_movenet_by_default_has_the_exact_answer_on_average():
    picture = np.array(Image.open(INPUTS / "astronaut.png").convert("RGB").resize((192, 192), Image.BILINEAR))
    noise = np.random.default_rng(0).choice([-1, 0, 1], (200, 1, *picture.shape), p=[0.005, 0.99, 0.005])
    copies = np.clip(picture + noise, 0, 255).astype(np.uint8)

    def nose_and_score(exact):
        session = edgewise.Session(SHARED / "models/tflite/movenet_lightning_int8.tflite", exact=exact)
        keypoints = np.mean([session.run(copy)[0][0, 0] for copy in copies], axis=0)
        return (*keypoints[0, :2], keypoints[:, 2].mean())

    assert nose_and_score(exact=False) == pytest.approx(nose_and_score(exact=True), abs=0.02)
