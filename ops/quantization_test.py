"""Quantized layers give the same bits as XNNPACK, however many follow each other."""

import dataclasses

import numpy as np
import pytest

from testing import engines
from testing.net import Net
from testing.oracle import check_net
from testing.tensors import const, i8, i32, u8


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
