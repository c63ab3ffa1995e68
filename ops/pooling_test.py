"""Pools against the CPU."""

import struct

import pytest

from testing.net import Net
from testing.oracle import check, check_net, check_refused
from testing.tensors import f32, i8, i16, u8

each = pytest.mark.parametrize


def window(taps, strides, **options):
    return {
        "filter_height": taps[0],
        "filter_width": taps[1],
        "stride_h": strides[0],
        "stride_w": strides[1],
        **options,
    }


@each("op", ["AVERAGE_POOL_2D", "MAX_POOL_2D", "L2_POOL_2D"])
@each(
    "shape, options",
    [
        ((2, 7, 9, 5), window((3, 3), (2, 2))),
        ((1, 6, 7, 4), window((2, 4), (2, 1), fused_activation_function="RELU_N1_TO_1")),
        ((1, 9, 7, 3), window((9, 7), (1, 1), padding="VALID")),
        ((1, 1, 1, 1), window((3, 3), (1, 1))),
    ],
)
def test_geometry(op, shape, options):
    check(op, [f32(*shape, lo=-3, hi=1)], **options)


@each("op", ["AVERAGE_POOL_2D", "MAX_POOL_2D"])
@each("kind, zero", [(i8, -9), (u8, 100), (i16, 0)])
def test_quantized(op, kind, zero):
    check(op, [kind(1, 7, 5, 3, scale=0.1, zero=zero)], **window((3, 2), (2, 1), fused_activation_function="RELU"))


def mediapipe_options(rows, columns, padding=2):
    return struct.pack("10i", padding, columns, rows, columns, rows, 0, 0, 0, 0, 0)


@each("rows, columns, channels", [(2, 2, 4), (2, 3, 5), (3, 2, 1), (4, 4, 3)])
@each("ties", [False, True])
def test_pool_then_unpool(rows, columns, channels, ties):
    net = Net()
    shape, pooled = (2, 3 * rows, 5 * columns, channels), f32(2, 3, 5, channels)
    image = f32(*shape).holding(net.rng.integers(1, 4, shape)) if ties else f32(*shape)
    options = mediapipe_options(rows, columns)
    values, places = net.op("MaxPoolingWithArgmax2D", [image], out=[pooled, pooled], custom=options)
    check_net(net, values, net.op("MaxUnpooling2D", [values, places], out=f32(*shape), custom=options))


def test_unpool_with_overlap_is_refused():
    options = struct.pack("10i", 1, 2, 2, 3, 3, 0, 0, 0, 0, 0)
    check_refused("window must equal", "MaxUnpooling2D", [f32(1, 2, 2, 1)] * 2, custom=options)
