"""Chains of ops that a driver would regroup or fold, and that fast forms would spoil."""

import numpy as np
import pytest

from testing import engines
from testing.net import Net
from testing.oracle import check_net
from testing.tensors import boolean, f32

LEAST = float(np.finfo(np.float32).min)


def number(value):
    return f32().const(np.float32(value))


def masked(net, scores, keeps):
    removes = net.op("SUB", [number(1), f32().holding(keeps)])
    return net.op("SOFTMAX", [net.op("ADD", [scores, net.op("MUL", [removes, number(LEAST)])])], beta=1.0)


def test_a_mask_of_the_least_float():
    net = Net()
    check_net(net, masked(net, f32(3, 4), np.array([[1.0, 1, 0, 1], [0, 0, 0, 0], [0, 1, 0, 0]])))


@pytest.mark.parametrize("queries", [1, 70])
def test_masked_attention(queries):
    """The last of many queries has all its keys masked, and so takes the mean of the values."""
    net = Net()
    keeps = (np.arange(301) <= 3 * np.arange(queries)[:, None] + 5).astype(float)
    keeps[69:] = 0
    scores = net.op("BATCH_MATMUL", [f32(2, queries, 8), f32(2, 301, 8)], adj_y=True)
    check_net(net, net.op("BATCH_MATMUL", [masked(net, scores, keeps), f32(2, 301, 12)]))


def test_an_epsilon_outlives_a_subtraction():
    net = Net()
    rest = net.op("SUB", [number(1), f32().holding(np.array([0, 0.5, 1, 1]))])
    check_net(net, net.op("LOG", [net.op("ADD", [rest, number(1e-9)])]))


def test_a_value_less_itself_is_zero_only_if_it_is_finite():
    net = Net()
    x = net.op("NEG", [f32().holding(np.array([1, np.inf, -np.inf, np.nan]))])
    check_net(net, net.op("EQUAL", [net.op("SUB", [x, x]), number(0)], out=boolean()))


@pytest.mark.parametrize("loudness", [1e-5, 1e3])
def test_a_spectrum_in_fp16_keeps_its_range(loudness):
    net = Net()
    bins = net.op("FULLY_CONNECTED", [f32(40, 256, lo=-loudness, hi=loudness), f32(256, 256).const(), None])
    bands = net.op("FULLY_CONNECTED", [net.op("SQUARE", [bins]), f32(32, 256, lo=0, hi=1).const(), None])
    model, inputs = net.build(net.op("LOG", [bands])), net.sample_inputs()
    actual = engines.Standalone(model, {"precision": "fp16"})(inputs)
    np.testing.assert_allclose(actual[0], engines.Cpu(model)(inputs)[0], atol=1e-4)
