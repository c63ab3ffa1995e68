"""Quantized models: the bits of a deep one, and the size of weights on the GPU."""

import dataclasses

import numpy as np
import pytest

from testing import engines
from testing.net import Net
from testing.oracle import check_net
from testing.tensors import const, f16, f32, i4, i8, i32, u8


@pytest.mark.parametrize("kind, middle", [(i8, 0), (u8, 128)])
def test_a_deep_network_is_exact(kind, middle):
    net = Net()

    def result():
        zero = middle + int(net.rng.integers(-40, 40))
        return kind(1, 9, 7, 8, scale=float(net.rng.uniform(0.03, 0.06)), zero=zero)

    def convolve(op, x, shape, scale, **options):
        bias = i32(8, scale=np.float32(net.tensors[x].scale) * np.float32(scale), lo=-999, hi=999).const()
        return net.op(op, [x, kind(*shape, scale=scale, zero=middle).const(), bias], out=result(), **options)

    x = net.add(kind(1, 9, 7, 8, scale=0.05, zero=middle))
    for join in ("ADD", "SUB", "MUL", "ADD"):
        y = convolve("DEPTHWISE_CONV_2D", x, (1, 3, 3, 8), 0.004, fused_activation_function="RELU6")
        x = net.op(join, [x, convolve("CONV_2D", y, (8, 1, 1, 8), 0.004)], out=result())
    larger = dataclasses.replace(net.tensors[x], shape=(1, 18, 14, 8))
    x = net.op("RESIZE_BILINEAR", [x, const([18, 14])], out=larger, half_pixel_centers=True)
    pooled = net.op("AVERAGE_POOL_2D", [x], filter_height=2, filter_width=3, stride_h=2, stride_w=2)
    check_net(net, x, pooled, kernels=engines.XNNPACK, steps=0)


ROWS = np.linspace(0.01, 0.02, 256)
BLOCKS = np.linspace(0.01, 0.02, 256 * 8).reshape(256, 8)
NARROW = [
    (i8(256, 256, scale=ROWS), 8),
    (u8(256, 256, scale=0.01), 8),
    (i4(256, 256, scale=ROWS), 4),
    (i4(256, 256, scale=BLOCKS, block=32), 4.5),
]


def bits_per_weight(net, output):
    return 8 * engines.Standalone(net.build(output)).summary().weight_bytes / 256**2


@pytest.mark.parametrize("weights, bits", [*NARROW, (f16(256, 256), 16)])
def test_decoded_weights_stay_narrow(weights, bits):
    net = Net()
    decoded = net.op("DEQUANTIZE", [weights.const()], out=f32(256, 256))
    assert bits_per_weight(net, net.op("FULLY_CONNECTED", [f32(3, 256), decoded], version=1)) < bits + 1


@pytest.mark.parametrize("weights, bits", NARROW)
def test_weights_and_tables_stay_narrow(weights, bits):
    net = Net()
    assert bits_per_weight(net, net.op("FULLY_CONNECTED", [f32(3, 256), weights.const()], version=12)) < bits + 1
    net = Net()
    assert bits_per_weight(net, net.op("EMBEDDING_LOOKUP", [i32(3), weights.const()], out=f32())) < bits + 1
