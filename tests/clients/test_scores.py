"""The figures of `edgewise eval`, against scikit-learn's and pycocotools' on the same predictions."""

import json
from pathlib import Path

import edgewise
import numpy as np
import pytest
from commands import edgewise_json
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from sample_files import write_model, write_png
from scipy.stats import binomtest
from sklearn import metrics

CLASSES = ["cat", "dog", "hen", "owl"]
BOXES = 130
# Each row of the picture holds a box: four corners, a class and a score, in its red channel.
DETECTOR = f"""m (float[1, {BOXES}, 200, 3] x) => (float[1, {BOXES}, 4] detection_boxes,
    float[1, {BOXES}] detection_classes, float[1, {BOXES}] detection_scores)
    <int64 red = {{0}}, int64[4] corners = {{0, 1, 2, 3}}, int64 kind = {{4}}, int64 score = {{5}},
    float full = {{255}}> {{
    rows = Gather <axis = 3> (x, red)  shares = Div (rows, full)
    detection_boxes = Gather <axis = 2> (shares, corners)
    detection_classes = Gather <axis = 2> (rows, kind)
    detection_scores = Gather <axis = 2> (shares, score) }}"""


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_classification_with_many_ties():
    random = np.random.default_rng(0)
    truth = random.integers(0, 12, 2000)
    scores = np.float32(random.integers(0, 9, (2000, 12)) + 4 * np.eye(12)[truth])
    write_model("m.onnx", "m (float[1, 12] x) => (float[1, 12] y) { y = Identity (x) }")
    (ours,) = edgewise.evaluate("m.onnx", (scores, truth))["models"]
    assert ours["top1"] == metrics.accuracy_score(truth, scores.argmax(1))
    assert ours["top5"] == metrics.top_k_accuracy_score(truth, scores, k=5)
    assert ours["top1_interval"] == pytest.approx(
        binomtest(round(2000 * ours["top1"]), 2000).proportion_ci(method="wilson")
    )
    matrix = np.zeros((12, 12), int)
    for cell in ours["confusion"]:
        matrix[cell["truth_index"], cell["predicted_index"]] = cell["count"]
    np.testing.assert_array_equal(matrix, metrics.confusion_matrix(truth, scores.argmax(1)))


def write_detection_data(random):
    images, annotations = [], []
    for image in random.permutation(25).tolist():
        pixels = np.zeros((BOXES, 200, 3))
        starts = random.integers(0, 100, (BOXES, 2))
        pixels[:, :4, 0] = np.hstack([starts, starts + random.integers(5, 40 if image % 2 else 255, (BOXES, 2))]).clip(
            0, 255
        )
        pixels[:, 4, 0] = random.integers(1, 5, BOXES) if image % 5 else 1  # Some pictures have over 100 of one class.
        pixels[:, 5, 0] = np.sort(random.integers(1, 255, BOXES))[::-1]
        write_png(f"{image}.png", pixels)
        images.append({"id": image, "file_name": f"{image}.png"})
        for top, left, bottom, right, kind in pixels[random.integers(0, 30, image % 13), :5, 0]:
            box = (
                np.array([left, top, right - left, bottom - top])
                * [200, BOXES, 200, BOXES]
                / 255
                * random.uniform(0.9, 1.1, 4)
            )
            annotation = {
                "id": len(annotations) + 1,
                "image_id": image,
                "category_id": 10 * int(kind),
                "bbox": box.tolist(),
            }
            annotations.append(annotation | {"area": 0.8 * box[2] * box[3], "iscrowd": int(random.random() < 0.1)})
    categories = [{"id": 10 * (index + 1), "name": name} for index, name in enumerate([*CLASSES, "yak"])][::-1]
    Path("coco.json").write_text(
        json.dumps({"info": {}, "images": images, "annotations": annotations, "categories": categories})
    )


@pytest.mark.parametrize("seed", range(3))
def test_mean_average_precision(seed):
    write_detection_data(np.random.default_rng(seed))
    write_model("m.onnx", DETECTOR)
    Path("labels.txt").write_text("\n".join(CLASSES))
    flags = ["--normalize", "bytes", "--labels", "labels.txt"]
    detections = [
        {
            "image_id": int(Path(row["input"]).stem),
            "category_id": 10 * (CLASSES.index(box["label"]) + 1),
            "bbox": [box["left"], box["top"], box["right"] - box["left"], box["bottom"] - box["top"]],
            "score": box["score"],
        }
        for row in edgewise_json("run", "m.onnx", ".", "--threshold", 0, *flags)["results"]
        for box in row["outputs"][0]["boxes"]
    ]
    truth = COCO("coco.json")
    theirs = COCOeval(truth, truth.loadRes(detections), "bbox")
    theirs.evaluate()
    theirs.accumulate()
    theirs.summarize()
    ours, twin = edgewise_json("eval", "m.onnx", "m.onnx", "coco.json", *flags)["models"]
    figures = [ours[key] for key in ("map", "map50", "map75", "map_small", "map_medium", "map_large")]
    assert figures == pytest.approx(theirs.stats[:6], abs=1e-12) and 0.02 < min(figures) < max(figures) < 1
    assert twin["agreement"] > 0.99
