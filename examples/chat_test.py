"""The chat example, on a language model of one attention layer with random weights."""

import os
import subprocess
import sys

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

from python.conftest import installed  # noqa: F401
from testing.bundles import litertlm
from testing.engines import ROOT
from testing.net import Net
from testing.tensors import const, f32, i32

WORDS = ["<|im_start|>", "<|im_end|>", "?", "system", "user", "assistant", *"abcdefghij"]
CAPACITY, WIDTH = 64, 8
SYSTEM = [0, 3, *[2] * 12]


def add_signature(net, key, length):
    rng = np.random.default_rng(3)  # Both signatures get the same weights.

    def weights(rows):
        return f32().const(rng.standard_normal((rows, WIDTH)))

    inputs = {"tokens": i32(length), "input_pos": i32(length), "mask": f32(length, CAPACITY)}
    inputs = {name: net.add(x) for name, x in (inputs | dict.fromkeys("kv", f32(CAPACITY, WIDTH))).items()}
    words = net.op("GATHER", [weights(len(WORDS)), inputs["tokens"]])
    x = net.op("ADD", [words, net.op("GATHER", [weights(CAPACITY), inputs["input_pos"]])])
    start = net.op("PAD", [net.op("SLICE", [inputs["input_pos"], const([0]), const([1])]), const([[0, 1]])])
    rows = {name: net.op("FULLY_CONNECTED", [x, weights(WIDTH), None]) for name in "kv"}
    outputs = {name: net.op("DYNAMIC_UPDATE_SLICE", [inputs[name], rows[name], start]) for name in "kv"}
    if key == "decode":
        scores = net.op("ADD", [net.op("BATCH_MATMUL", [x, outputs["k"]], adj_y=True), inputs["mask"]])
        mixed = net.op("BATCH_MATMUL", [net.op("SOFTMAX", [scores], beta=0.1), outputs["v"]])
        outputs["logits"] = net.op("FULLY_CONNECTED", [mixed, weights(len(WORDS)), None])
    net.signature(key, inputs, outputs)


def language_model():
    net = Net()
    add_signature(net, "prefill_8", 8)
    add_signature(Net(parent=net), "decode", 1)
    return net.build()


def cpu_answers(model, messages, most):
    """Reads the whole conversation one token at a time."""
    decode = Interpreter(model_content=model).get_signature_runner("decode")
    caches = {name: np.zeros((CAPACITY, WIDTH), np.float32) for name in "kv"}
    text, read = list(SYSTEM), 0
    for message in messages:
        text += [1, 0, 4, *map(WORDS.index, message.split()), 1, 0, 5]
        first = len(text)
        while len(text) < first + most:
            for position in range(read, read := len(text)):
                mask = np.where(np.arange(CAPACITY) <= position, 0, -np.inf).astype(np.float32)[None]
                caches = decode(tokens=np.int32([text[position]]), input_pos=np.int32([position]), mask=mask, **caches)
                token = caches.pop("logits").argmax()
            if token == 1:
                break
            text.append(token)
        yield [WORDS[token] for token in text[first:] if token > 1]


@pytest.fixture
def chat(installed, tmp_path):  # noqa: F811
    tokenizer = Tokenizer(models.WordLevel({word: i for i, word in enumerate(WORDS)}, unk_token="?"))
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.WhitespaceSplit(), decoders.WordPiece(cleanup=False)
    tokenizer.add_special_tokens(WORDS[:2])
    tokenizer.save(str(tmp_path / "tokenizer.json"))

    def run(model, messages):
        (tmp_path / "model").write_bytes(model)
        command = [sys.executable, ROOT / "examples/chat.py", "model", "tokenizer.json", "--most-tokens=6"]
        environment = os.environ | {"PYTHONPATH": str(installed)}
        lines = "\n".join(messages)
        return subprocess.run(command, input=lines, cwd=tmp_path, env=environment, capture_output=True, text=True)

    return run


def test_answers_are_those_of_the_cpu(chat):
    model, messages = language_model(), ["a b c", "j", "d e f g h i a"]
    expected = list(cpu_answers(model, messages, 6))
    assert len({word for answer in expected for word in answer}) > 3
    result = chat(litertlm([("prefill_decode", model)]), messages)
    assert result.returncode == 0, result.stderr
    assert [line.split() for line in result.stdout.splitlines()] == expected


def test_a_full_cache_ends_the_chat(chat):
    result = chat(language_model(), ["a " * CAPACITY])
    assert result.returncode == 1
    assert f"past the model's {CAPACITY} tokens" in result.stderr
