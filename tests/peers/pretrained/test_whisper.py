"""examples/language/transcribe.py on Whisper tiny. Needs huggingface_hub, tokenizers and a download."""

import os
import runpy
from pathlib import Path

import edgewise
import onnxruntime
import pytest
from huggingface_hub import hf_hub_download

EXAMPLE = Path(__file__).parents[3] / "examples/language/transcribe.py"
SPEECH = Path(os.getenv("EDGEWISE_SHARED", "../shared")) / "inputs/speech.wav"


class PeerSession:
    """ONNX Runtime behind as much of `edgewise.Session` as the example uses."""

    def __init__(self, path, threads):
        model = edgewise.Model(path)
        self.inputs, self.outputs, self.peer = model.inputs, model.outputs, onnxruntime.InferenceSession(path)

    def run(self, feed):
        return self.peer.run(None, feed if isinstance(feed, dict) else {self.inputs[0].name: feed})


@pytest.mark.parametrize("suffix", ["", "_quantized"])
def test_the_words_are_those_of_onnx_runtime(suffix, capsys, monkeypatch):
    names = [f"onnx/encoder_model{suffix}.onnx", f"onnx/decoder_model_merged{suffix}.onnx", "tokenizer.json"]
    arguments = [*(hf_hub_download("Xenova/whisper-tiny", name) for name in names), str(SPEECH)]
    transcribe = runpy.run_path(str(EXAMPLE))["main"]
    transcribe(*arguments)
    monkeypatch.setattr(edgewise, "Session", PeerSession)
    transcribe(*arguments)
    ours, theirs = capsys.readouterr().out.splitlines()
    assert "home late tomorrow" in ours
    assert ours == theirs
