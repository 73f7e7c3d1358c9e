"""A sentence encoder from Hugging Face. Needs huggingface_hub and a download, so it runs only on demand."""

import edgewise.ort
import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download


def model(name):
    return hf_hub_download("Xenova/all-MiniLM-L6-v2", f"onnx/{name}.onnx")


def feeds():
    random = np.random.default_rng(0)
    for batch, length in ((1, 7), (2, 32), (1, 128)):
        tokens = random.integers(1000, 30000, (batch, length))
        mask = np.ones_like(tokens)
        mask[1:, length // 2 :] = 0
        yield {"input_ids": tokens, "attention_mask": mask, "token_type_ids": np.zeros_like(tokens)}


def test_float(assert_agrees):
    assert_agrees(model("model"), feeds())


def test_quantised():
    """A value that rounds the other way is amplified by each later layer, so no two engines agree closely.

    The yardstick is what quantising costs in ONNX Runtime: we must be nearer to it than that, and lose no more.
    """
    sessions = [
        engine.InferenceSession(model(name))
        for engine, name in (
            (edgewise.ort, "model_quantized"),
            (onnxruntime, "model_quantized"),
            (onnxruntime, "model"),
        )
    ]
    for feed in feeds():
        ours, theirs, exact = (session.run(None, feed)[0] for session in sessions)
        cost = np.linalg.norm(theirs - exact)
        assert np.linalg.norm(ours - theirs) < cost
        assert np.linalg.norm(ours - exact) < 1.2 * cost
