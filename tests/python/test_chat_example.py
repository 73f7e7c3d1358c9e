"""examples/language/chat.py, with a small decoder and a token for each character."""

import string
import subprocess
import sys
from pathlib import Path

import numpy as np
from decoders import WORDS, decoder, expected_logits
from tokenizers import Tokenizer, decoders, models

CHAT = Path(__file__).parents[2] / "examples/language/chat.py"
START, END = "<|im_start|>", "<|im_end|>"
CHARACTERS = (string.ascii_lowercase + "\n " + string.digits)[: WORDS - 2]
VOCABULARY = [*CHARACTERS, START, END]


def answer_after(text):
    """Appends the likeliest tokens to the text, and returns them as they are shown."""
    begin = len(text)
    while len(text) < begin + 256:
        token = VOCABULARY[expected_logits(np.array([list(map(VOCABULARY.index, text))]))[0, -1].argmax()]
        if token == END:
            break
        text.append(token)
    return "".join(text[begin:]).replace(START, "")


def test_each_answer_follows_from_the_whole_conversation(tmp_path):
    tokenizer = Tokenizer(models.BPE({character: index for index, character in enumerate(CHARACTERS)}, []))
    tokenizer.add_special_tokens([START, END])
    tokenizer.decoder = decoders.Fuse()
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    (tmp_path / "model.onnx").write_bytes(decoder())

    text, expected = [], ""
    for question in ("hello", "and then"):
        text += [END, "\n"] * bool(text) + [START, *f"user\n{question}", END, "\n", START, *"assistant\n"]
        expected += answer_after(text) + "\n"
    command = [sys.executable, CHAT, tmp_path / "model.onnx"]
    assert subprocess.check_output(command, input="hello\nand then\n", text=True) == expected
    assert len(expected) > 10
