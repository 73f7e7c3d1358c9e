import numpy as np
import pytest
import yolo


@pytest.mark.parametrize(
    ("tiny", "sizes"), [(True, [(416, 416), (224, 320), (416, 416)]), (False, [(128, 160), (96, 96)])]
)
def test_yolo_agrees_at_each_size(assert_agrees, tiny, sizes):
    random = np.random.default_rng(1)
    feeds = [
        {"input_1": random.random((1, 3, *size), "f4"), "image_shape": random.integers(300, 900, (1, 2)).astype("f4")}
        for size in sizes
    ]
    _, scores, indices = assert_agrees(yolo.build(tiny), feeds)
    assert 0 < len(indices) < np.count_nonzero(scores > 0.3), "the test should keep some boxes and suppress others"
