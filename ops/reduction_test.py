"""Folds and normalisations against the CPU."""

import pytest

from testing import engines
from testing.net import Net
from testing.oracle import check, check_net, check_refused, single_op
from testing.tensors import boolean, const, f32, i8, i16, i32, i64, u8

each = pytest.mark.parametrize
FOLDS = ["SUM", "MEAN", "REDUCE_PROD", "REDUCE_MAX", "REDUCE_MIN"]


@each(
    "shape, axes, keep",
    [
        ((2, 7, 9, 5), [1, 2], True),
        ((3, 7, 4), [0], False),
        ((3, 7, 1), [-1, 1, 1], False),
        ((5, 3), [0, 1], False),
        ((5, 3), [], False),
        ((2, 3, 1, 2, 3, 5), [0, 3, 5], True),
        ((3, 70001), [1], False),
        ((), [0], False),
    ],
)
def test_axes(shape, axes, keep):
    check("MEAN", [f32(*shape, lo=0), const(axes)], keep_dims=keep)


@each("op", FOLDS)
@each("kind", [f32, i32, i64])
def test_folds(op, kind):
    check(op, [kind(3, 7, 5, lo=-9, hi=-1), const([-1])])


@each("op", ["SUM", "REDUCE_PROD"])
def test_empty_axis(op):
    check(op, [f32(3, 0), const([1])])


def test_int64_sum_never_wraps():
    net = single_op("SUM", [i64(5, lo=2**29, hi=2**30), const([0])])
    with pytest.raises(RuntimeError, match="32 bits"):
        engines.Standalone(net.build())(net.sample_inputs())


@each("op", ["SUM", "MEAN", "REDUCE_MAX", "REDUCE_MIN"])
@each("kind, zero", [(i8, -5), (u8, 120), (i16, 0)])
def test_quantized(op, kind, zero):
    scale = {"SUM": 0.8, "MEAN": 0.03}.get(op, 0.1)
    check(op, [kind(2, 5, 7, 3, scale=0.1, zero=zero), const([1, 2])], out=kind(scale=scale, zero=zero))


@each("op", ["REDUCE_ANY", "REDUCE_ALL"])
def test_booleans(op):
    check(op, [boolean(9, 3, 5), const([1])])


@each("op", ["ARG_MAX", "ARG_MIN"])
@each(
    "x, axis, out",
    [
        (f32(2, 7, 5), 1, "INT32"),
        (f32(3, 5001), -1, "INT64"),
        (i32(9, 7, lo=0, hi=2), 0, "INT32"),
        (i8(5, 3, scale=0.1), 1, "INT64"),
        (boolean(7, 4), 1, "INT32"),
    ],
)
def test_first_extreme(op, x, axis, out):
    check(op, [x, const([axis])], out=i32() if out == "INT32" else i64(), output_type=out)


@each("shape", [(1,), (3, 3), (2, 5, 7, 4), (2, 1001), (3, 2, 1, 2, 5)])
def test_softmax(shape):
    check("SOFTMAX", [f32(*shape, lo=-4, hi=4)], beta=0.7)


@each("op, options", [("SOFTMAX", {"beta": 1}), ("LOG_SOFTMAX", {})])
def test_large_logits(op, options):
    check(op, [f32(3, 5, lo=-1000, hi=-990)], **options)


def test_quantized_softmax():
    check("SOFTMAX", [i8(7, 11, scale=0.03, zero=9)], out=i8(scale=1 / 256, zero=-128), beta=1)
    check("SOFTMAX", [u8(7, 11, scale=0.03, zero=9)], out=u8(scale=1 / 256), beta=1.5)
    check("LOG_SOFTMAX", [i8(7, 11, scale=0.03, zero=9)], out=i8(scale=1 / 16, zero=127))


@each("scale", [3e-5, 2e-4, 1e-3])
def test_int16_softmax(scale):
    check("SOFTMAX", [i16(700, 12, scale=scale)], out=i16(scale=2**-15), beta=1)


@each("x", [f32(2, 3, 5), f32(3, 1), f32(2, 4, lo=0, hi=0), f32(2, 3, lo=-1e-7, hi=1e-7)])
def test_l2_normalization(x):
    check("L2_NORMALIZATION", [x])


def test_quantized_l2_normalization():
    check("L2_NORMALIZATION", [i8(7, 9, scale=0.1, zero=3)], out=i8(scale=1 / 128))


@each("channels, radius", [(1, 0), (5, 2), (4, 20), (19, 3)])
def test_local_response_normalization(channels, radius):
    check("LOCAL_RESPONSE_NORMALIZATION", [f32(1, 3, 2, channels)], radius=radius, bias=1.5, alpha=0.8, beta=0.75)


def test_layer_norm_with_a_tiny_epsilon():
    net = Net()
    x = net.add(f32(3, 37, lo=-1e-4, hi=1e-4))
    mean = net.op("MEAN", [x, const([1])], keep_dims=True)
    variance = net.op("MEAN", [net.op("SQUARED_DIFFERENCE", [x, mean]), const([1])], keep_dims=True)
    scale = net.op("RSQRT", [net.op("ADD", [variance, const(1e-12)])])
    check_net(net, net.op("MUL", [net.op("SUB", [x, mean]), scale]))


def test_refusals():
    check_refused("axis 2 is out of range", "SUM", [f32(2, 3), const([2])])
    check_refused("32 bits", "REDUCE_MAX", [i64(2, 0), const([1])])
    check_refused("depends on data", "SUM", [f32(2, 3), i32(1, lo=0, hi=0)])


def test_rank_8():
    def oracle(inputs):
        return [inputs[0].max(axis=(1, 4, 7))]

    check("REDUCE_MAX", [f32(2, 3, 1, 2, 3, 2, 1, 5), const([1, 4, 7])], oracle=oracle)


@each("kind, scale", [(i8, 0.01), (i16, 0.00004)])
def test_quantized_product(kind, scale):
    check("REDUCE_PROD", [kind(7, 3, 5, scale=scale), const([1])], out=kind(scale=2 * scale))


def test_uint8_normalisations():
    check("L2_NORMALIZATION", [u8(7, 9, scale=0.1, zero=120)], out=u8(scale=1 / 128, zero=128))
    check("LOG_SOFTMAX", [u8(7, 11, scale=0.03, zero=9)], out=u8(scale=1 / 16, zero=255))
