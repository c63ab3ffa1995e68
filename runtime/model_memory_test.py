"""The memory of whole models, over shapes and signatures. On a software renderer the heap holds the GPU's too."""

import gc

import numpy as np
import pytest

from testing import engines
from testing.heap import heap_bytes
from testing.net import Net
from testing.tensors import f32, i4

SIDE = 6144
# A further copy of the weights would take 19 MB on the GPU, or 38 on the host. The driver's compiler may take 7.
SLACK = 12 << 20


def dense(net, weights):
    x = net.add(f32(1, SIDE))
    return x, net.op("FULLY_CONNECTED", [x, weights, None], f32(1, SIDE), version=12)


def unpacked_weights():
    """Lowering unpacks four-bit weights into new memory for each shape."""
    return i4(SIDE, SIDE, scale=0.01).const()


@pytest.mark.parametrize("through", ["delegate", "model"])
def test_resizing_holds_one_copy_of_the_weights(through):
    net = Net()
    model = net.build(dense(net, unpacked_weights())[1])
    gpu = engines.Standalone(model) if through == "model" else engines.Delegated(model, engines.Delegate(strict=1))
    [x] = net.sample_inputs()
    [expected] = gpu([x])
    gc.collect()
    before = heap_bytes()
    for rows in (2, 3, 4):
        np.testing.assert_allclose(gpu([np.tile(x, (rows, 1))])[0], np.tile(expected, (rows, 1)), atol=1e-3)
    assert heap_bytes() - before < SLACK


def test_signatures_share_their_weights():
    net = Net()
    weights = net.add(unpacked_weights())
    x, y = dense(net, weights)
    net.signature("plain", {"x": x}, {"y": y})
    other = Net(parent=net)
    other.graph.tensors.append(net.graph.tensors[weights])
    other.tensors.append(net.tensors[weights])
    x, y = dense(other, 0)
    other.signature("negated", {"x": x}, {"y": other.op("NEG", [y])})

    first, inputs = engines.Standalone(net.build()), net.sample_inputs()
    [expected] = first(inputs)
    gc.collect()
    before = heap_bytes()
    second = first.signature("negated")
    np.testing.assert_allclose(second(inputs)[0], -expected, atol=1e-3)
    assert heap_bytes() - before < SLACK
