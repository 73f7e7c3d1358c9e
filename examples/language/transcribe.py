#!/usr/bin/env python3
"""Writes down English speech with Whisper: transcribe.py ENCODER.onnx MERGED_DECODER.onnx TOKENIZER.json SPEECH.wav

The recording is 16-bit mono at 16 kHz. Needs `pip install "tokenizers>=1"`.
"""

import sys
import wave
from collections.abc import Iterator

import edgewise
import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

RATE, WINDOW, HOP, BANDS = 16000, 400, 160, 80
CLIP = 30 * RATE  # What the encoder hears at once.
PROMPT = ["<|startoftranscript|>", "<|en|>", "<|transcribe|>", "<|notimestamps|>"]
MOST_TOKENS = 224


def read_samples(path: str) -> NDArray[np.float64]:
    with wave.open(path) as file:
        if (file.getnchannels(), file.getsampwidth(), file.getframerate()) != (1, 2, RATE):
            sys.exit(f"{path} is not 16-bit mono at 16 kHz")
        return np.frombuffer(file.readframes(file.getnframes()), "<i2").astype(np.float64) / 32768


def log_mel_spectrogram(clip: NDArray[np.float64]) -> NDArray[np.float32]:
    padded = np.pad(np.pad(clip, (0, CLIP - len(clip))), WINDOW // 2, "reflect")
    frames = np.lib.stride_tricks.sliding_window_view(padded, WINDOW)[:CLIP:HOP]
    power = np.abs(np.fft.rfft(frames * np.hanning(WINDOW + 1)[:-1])) ** 2

    # Triangles of equal area on Slaney's mel scale, which is linear up to 1 kHz and then logarithmic.
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(RATE / 2000) / step, BANDS + 2)
    edges = np.where(mels < 15, mels * 200 / 3, 1000 * np.exp(step * (mels - 15)))
    hertz = np.fft.rfftfreq(WINDOW, 1 / RATE)
    filters = [np.interp(hertz, edges[i : i + 3], [0, 2 / (edges[i + 2] - edges[i]), 0]) for i in range(BANDS)]

    levels = np.log10(np.maximum(filters @ power.T, 1e-10))
    return np.array([np.maximum(levels, levels.max() - 8) / 4 + 1], np.float32)


def decode(decoder: edgewise.Session, audio: NDArray[np.float32], prompt: list[int], end: int) -> Iterator[int]:
    """The likeliest token at each step. Timestamps and the other special tokens come after `end`."""
    shapes = {info.name: info.shape for info in decoder.inputs if info.name.startswith("past_key_values")}
    past = {name: np.zeros((1, shape[1], 0, shape[3]), np.float32) for name, shape in shapes.items() if shape}
    names, tokens = [info.name.replace("present", "past_key_values") for info in decoder.outputs], prompt
    for step in range(MOST_TOKENS):
        feed = {
            "input_ids": np.array([tokens]),
            "encoder_hidden_states": audio,
            "use_cache_branch": np.array([step > 0]),
        }
        results = dict(zip(names, decoder.run(feed | past), strict=True))
        # The encoder's keys and values come from the first step. Later steps give placeholders for them.
        past |= {name: results[name] for name in past if step == 0 or ".decoder." in name}
        tokens = [int(results["logits"][0, -1, : end + 1].argmax())]
        if tokens == [end]:
            return
        yield tokens[0]


def main(encoder_path: str, decoder_path: str, tokenizer_path: str, recording: str) -> None:
    encoder, decoder = (edgewise.Session(path, threads=0) for path in (encoder_path, decoder_path))
    tokenizer = Tokenizer.from_file(tokenizer_path).compile()
    *prompt, end = map(tokenizer.token_to_id, [*PROMPT, "<|endoftext|>"])
    samples = read_samples(recording)
    for start in range(0, len(samples), CLIP):
        audio = encoder.run(log_mel_spectrogram(samples[start : start + CLIP]))[0]
        print(tokenizer.decode(list(decode(decoder, audio, prompt, end))).strip())


if __name__ == "__main__":
    if len(sys.argv) != 5:
        sys.exit(__doc__)
    main(*sys.argv[1:])
