"""Pools against the CPU."""

import struct

import numpy as np
import pytest

from testing.net import Net
from testing.oracle import check, check_net, check_refused
from testing.tensors import f32, i8, i16, i32, u8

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


@each("shape, padding, out", [((2, 3, 2, 5), 1, (6, 4)), ((1, 9, 9, 20), 2, (19, 19))])
def test_unpool_to_positions_in_the_image(shape, padding, out):
    """LiteRT's own form of the op, which its Python package leaves out."""
    size = out[0] * out[1] * shape[3]

    def unpool(inputs):
        images = np.zeros((shape[0], size), np.float32)
        for image, values, positions in zip(images, *inputs, strict=True):
            image.put(positions, values)
        return [images.reshape(shape[0], *out, shape[3])]

    options = struct.pack("10i", padding, 2, 2, 3, 3, 0, 0, 0, 0, 0)
    check("MaxUnpooling2D", [f32(*shape), i32(*shape, lo=0, hi=size - 1)], custom=options, oracle=unpool)
    check_refused("out of range", "MaxUnpooling2D", [f32(*shape), i32(*shape, lo=size, hi=size)], custom=options)
