"""Chats with SmolLM2-135M-Instruct on the GPU. docs/chat.md says how to get the model.

python examples/chat.py MODEL.tflite tokenizer.json
"""

from __future__ import annotations

import argparse
import sys
from collections.abc import Iterator, Sequence

import glinfer
import numpy as np
from numpy.typing import NDArray
from tokenizers import CompiledTokenizer, Tokenizer

SYSTEM = "You are a helpful AI assistant named SmolLM, trained by Hugging Face"
START, END = "<|im_start|>", "<|im_end|>"


class Decoder:
    """A language model whose cache stays on the GPU, and holds all the tokens that it has read."""

    def __init__(self, path: str) -> None:
        self.decode = glinfer.Model(path, "decode")
        self.prefill = self.decode.signature(next(key for key in self.decode.signatures if key.startswith("prefill")))
        self.chunk = next(x.shape[-1] for x in self.prefill.inputs if x.name == "tokens")
        self.prefill.carry()
        self.decode.carry()
        self.capacity = max(self.decode.states[0].shape)
        self.length = 0

    def read(self, tokens: Sequence[int]) -> int:
        """Reads more tokens, and returns the likeliest next one."""
        if self.length + len(tokens) > self.capacity:
            raise OverflowError(f"the conversation is past the model's {self.capacity} tokens")
        *earlier, last = tokens
        while earlier:
            # What a short chunk's padding leaves in the cache is masked, and later overwritten.
            fits = self.length + self.chunk <= self.capacity
            model, size = (self.prefill, self.chunk) if fits else (self.decode, 1)
            self._run(model, earlier[:size], size)
            del earlier[:size]
        (logits,) = self._run(self.decode, [last], 1)
        return int(logits.argmax())

    def _run(self, model: glinfer.Model, tokens: list[int], size: int) -> list[NDArray[np.float32]]:
        positions = self.length + np.arange(size)
        inputs = {"tokens": np.pad(tokens, (0, size - len(tokens))), "input_pos": positions}
        if any(x.name == "mask" for x in model.inputs):
            inputs["mask"] = np.where(np.arange(self.capacity) <= positions[:, None], 0, -np.inf)
        outputs = model(**inputs)
        self.length += len(tokens)
        return outputs


class Chat:
    """A conversation in the form that the model was trained on."""

    def __init__(self, decoder: Decoder, tokenizer: CompiledTokenizer, most_tokens: int) -> None:
        self.decoder, self.tokenizer, self.most_tokens = decoder, tokenizer, most_tokens
        self.start, self.end = tokenizer.encode(START + END, add_special_tokens=False).ids
        self.unread = [self.start, *self._encode(f"system\n{SYSTEM}")]

    def reply(self, message: str) -> Iterator[str]:
        """Yields the answer piece by piece."""
        next_turn = [self.end, *self._encode("\n"), self.start]
        self.unread += [*next_turn, *self._encode(f"user\n{message}"), *next_turn, *self._encode("assistant\n")]
        stream = self.tokenizer.decode_stream(skip_special_tokens=True)
        for _ in range(self.most_tokens):
            token = self.decoder.read(self.unread)
            self.unread = [] if token == self.end else [token]
            if token == self.end:
                return
            yield stream.step(token) or ""  # A character may take several tokens.

    def _encode(self, text: str) -> list[int]:
        """Takes even a marker that the user types as plain text."""
        return list(self.tokenizer.encode(text, add_special_tokens=False, encode_special_tokens=True).ids)


def main() -> None:
    parser = argparse.ArgumentParser(description="Answers each line of the input.")
    parser.add_argument("model", help="a .tflite or .litertlm file with prefill and decode signatures")
    parser.add_argument("tokenizer", help="the checkpoint's tokenizer.json")
    parser.add_argument("--most-tokens", type=int, default=256, help="in one answer")
    arguments = parser.parse_args()
    try:
        tokenizer = Tokenizer.from_file(arguments.tokenizer).compile()
        chat = Chat(Decoder(arguments.model), tokenizer, arguments.most_tokens)
        while True:
            for piece in chat.reply(input("> " if sys.stdin.isatty() else "")):
                print(piece, end="", flush=True)
            print()
    except (EOFError, KeyboardInterrupt):
        pass
    except (glinfer.Error, OSError, OverflowError) as error:
        sys.exit(f"\n{error}")


if __name__ == "__main__":
    main()
