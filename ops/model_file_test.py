"""The forms that a model file takes, and what a bad one is told."""

import io
import zipfile

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

from testing import engines
from testing.net import Net, serialize
from testing.tensors import f32

WEIGHTS = np.arange(6, dtype=np.float32)
X = np.linspace(-1, 1, 6, dtype=np.float32)


def small_model():
    """Returns the ModelT of relu_0_to_1(x * WEIGHTS), whose second op's number is past 127."""
    net = Net()
    y = net.op("RELU_0_TO_1", [net.op("MUL", [f32(6), f32(6).const(WEIGHTS)])])
    net.signature("main", {"x": 0}, {"y": y})
    net.model.metadata = [schema.MetadataT("note", 0)]
    return net.model


def assert_runs(file):
    np.testing.assert_allclose(engines.Standalone(file)([X])[0], np.clip(X * WEIGHTS, 0, 1), atol=1e-3)


def assert_refused(file, reason):
    with pytest.raises(RuntimeError, match=reason):
        engines.Standalone(file)([X])


@pytest.mark.parametrize("position", [2048, 2051])
def test_buffers_after_the_flatbuffer(position):
    model = small_model()
    model.buffers[1] = schema.BufferT(offset=position, size=WEIGHTS.nbytes)
    file = serialize(model).ljust(position, b"\0") + WEIGHTS.tobytes()
    assert_runs(file)
    assert_refused(file[:-1], "cut off")


def test_appended_archive():
    file = io.BytesIO(serialize(small_model()))
    with zipfile.ZipFile(file, "a") as archive:
        archive.writestr("labels.txt", "cat\ndog\n")
    assert_runs(file.getvalue())


@pytest.mark.parametrize("field", ["builtinCode", "deprecatedBuiltinCode"])
def test_either_field_holds_the_op(field):
    model = small_model()
    setattr(model.operatorCodes[0], field, 0)
    assert_runs(serialize(model))


def test_not_a_model():
    assert_refused(b"", "not a TFLite model")
    assert_refused(b"\x89PNG\r\n\x1a\n" + bytes(99), "not a TFLite model")


def test_cut_off_anywhere():
    file = serialize(small_model())
    for size in range(8, len(file) - 8, 29):
        assert_refused(file[:size], "cut off")


@pytest.mark.parametrize(
    "damage, reason",
    [
        ("model.version = 4", "format version 4"),
        ("model.subgraphs = []", "no subgraph"),
        ("graph.inputs = [9]", "tensor 9 of 4"),
        ("graph.outputs = [-1]", "tensor -1 of 4"),
        ("graph.operators[0].inputs = [0, -2]", "tensor -2 of 4"),
        ("graph.operators[0].intermediates = [4]", "tensor 4 of 4"),
        ("graph.operators[0].outputs = [1]", "writes to a constant"),
        ("graph.operators[0].opcodeIndex = 2", "operator code 2 of 2"),
        ("graph.operators[0].builtinOptionsType = 1", "those of another op"),
        ("graph.operators.reverse()", "has no value"),
        ("graph.tensors[1].buffer = 7", "buffer 7 of 2"),
        ("graph.tensors[1].shape = [2, 6]", "only 24 bytes"),
        ("graph.tensors[1].shape = [-6]", "negative size"),
        ("graph.tensors[1].type = 77", "unknown is not supported"),
        ("graph.tensors[1].externalBuffer = 1", "other files"),
        ("model.metadata[0].buffer = 2", "buffer 2 of 2"),
        ("model.signatureDefs[0].subgraphIndex = 1", "subgraph 1 of 1"),
        ("model.signatureDefs[0].inputs[0].tensorIndex = 4", "tensor 4 of 4"),
        ("graph.tensors[1].shape = [1 << 20, 1 << 20]", "past the limit"),
        ("graph.operators += [schema.OperatorT()] * 100_000", "100002 nodes; the limit is 100000"),
        ("model.subgraphs += [schema.SubGraphT()] * 4096", "4097 subgraphs"),
    ],
)
def test_every_index_and_size_is_checked(damage, reason):
    model = small_model()
    exec(damage, {"model": model, "graph": model.subgraphs[0], "schema": schema})
    assert_refused(serialize(model), reason)
