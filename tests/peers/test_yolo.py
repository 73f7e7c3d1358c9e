import numpy as np
import onnx
import onnxruntime
import pytest
import yolo

SUPPRESSION = onnx.parser.parse_model("""
    <ir_version: 6, opset_import: ["" : 11]>
    suppression (float[1, N, 4] boxes, float[1, C, N] scores) => (int64[K, 3] kept)
    <int64[1] limit = {20}, float[1] overlap = {0.5}, float[1] score = {0.3}> {
        kept = NonMaxSuppression(boxes, scores, limit, overlap, score)
    }""")


@pytest.mark.parametrize(
    ("tiny", "sizes"), [(True, [(416, 416), (224, 320), (416, 416)]), (False, [(128, 160), (96, 96)])]
)
def test_yolo_agrees_at_each_size(assert_agrees, tiny, sizes):
    random = np.random.default_rng(1)
    feeds = [
        {"input_1": random.random((1, 3, *size), "f4"), "image_shape": random.integers(300, 900, (1, 2)).astype("f4")}
        for size in sizes
    ]
    # The last bit of a score can decide between two boxes, so the peer's suppression is given our boxes and scores.
    peer = onnxruntime.InferenceSession(SUPPRESSION.SerializeToString())
    for boxes, scores, indices in assert_agrees(yolo.build(tiny), feeds, first=2):
        np.testing.assert_array_equal(indices, peer.run(None, {"boxes": boxes, "scores": scores})[0])
        assert 0 < len(indices) < np.count_nonzero(scores > 0.3), "the test should keep some boxes and suppress others"
