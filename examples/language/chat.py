#!/usr/bin/env python3
"""Chats with SmolLM2, a line at a time, and streams its answers: chat.py MODEL.onnx

The model is an export by Optimum or ONNX Runtime GenAI, with its tokenizer.json beside it.
Needs `pip install "tokenizers>=1"`.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import edgewise
import numpy as np
from tokenizers import Tokenizer

END_OF_TURN = "<|im_end|>"
MOST_ANSWER_TOKENS = 256


class Chat:
    def __init__(self, model: Path) -> None:
        # The session keeps the keys and values of the whole conversation, so each run is given only the new tokens.
        self.session = edgewise.Session(model, threads=0, carry={"present.*": "past_key_values.*"})
        self.tokenizer = Tokenizer.from_file(str(model.with_name("tokenizer.json"))).compile()
        self.length = 0

    def likeliest_after(self, tokens: list[int]) -> int:
        past, self.length = self.length, self.length + len(tokens)
        feed = {
            "input_ids": np.array([tokens], np.int64),
            "attention_mask": np.ones((1, self.length), np.int64),
            "position_ids": np.arange(past, self.length, dtype=np.int64)[None],
        }
        logits = self.session.run({info.name: feed[info.name] for info in self.session.inputs})[0]
        return int(logits[0, -1].argmax())

    def answer(self, question: str) -> Iterator[str]:
        earlier_turn = f"{END_OF_TURN}\n" if self.length else ""
        prompt = [
            *self.tokenizer.encode(f"{earlier_turn}<|im_start|>user\n").ids,
            *self.tokenizer.encode(question, encode_special_tokens=True).ids,  # What the user types stays text.
            *self.tokenizer.encode(f"{END_OF_TURN}\n<|im_start|>assistant\n").ids,
        ]
        token = self.likeliest_after(prompt)
        stream = self.tokenizer.decode_stream(skip_special_tokens=True)  # It holds back part of a character.
        for _ in range(MOST_ANSWER_TOKENS):
            if token == self.tokenizer.token_to_id(END_OF_TURN):
                return
            yield stream.step(token) or ""
            token = self.likeliest_after([token])


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    chat = Chat(Path(sys.argv[1]))
    for line in sys.stdin:
        for piece in chat.answer(line.strip()):
            print(piece, end="", flush=True)
        print()
