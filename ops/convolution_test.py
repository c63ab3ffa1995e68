"""Convolutions against the CPU."""

import struct

import numpy as np
import pytest

from testing import engines
from testing.net import Net
from testing.oracle import check, check_net, check_refused, single_op
from testing.tensors import const, f16, f32, i4, i8, i16, i32, i64, u8

each = pytest.mark.parametrize

# The size of the input, the size of the filter, and options.
GEOMETRIES = [
    ((1, 1), (1, 1), {}),
    ((1, 1), (3, 3), {}),
    ((7, 9), (3, 3), {"fused_activation_function": "RELU"}),
    ((8, 6), (3, 3), {"stride_h": 2, "stride_w": 2, "fused_activation_function": "RELU_N1_TO_1"}),
    ((9, 11), (2, 5), {"stride_h": 3, "padding": "VALID", "fused_activation_function": "RELU6"}),
    ((9, 8), (3, 2), {"dilation_h_factor": 2, "dilation_w_factor": 3, "stride_w": 2}),
    ((7, 7), (1, 1), {"stride_h": 2, "stride_w": 3, "padding": "VALID"}),
]


@each("size, taps, options", GEOMETRIES)
def test_conv_geometry(size, taps, options):
    check("CONV_2D", [f32(2, *size, 3), f32(5, *taps, 3).const(), f32(5).const()], **options)


@each("size, taps, options", GEOMETRIES)
def test_depthwise_geometry(size, taps, options):
    check("DEPTHWISE_CONV_2D", [f32(2, *size, 5), f32(1, *taps, 5).const(), f32(5).const()], **options)


@each("ci, co, groups", [(1, 4, 1), (4, 1, 1), (5, 3, 1), (3, 6, 2), (4, 8, 2), (1, 5, 5), (37, 21, 1)])
def test_conv_channels(ci, co, groups):
    check("CONV_2D", [f32(1, 5, 7, ci * groups), f32(co, 3, 3, ci).const(), f32(co).const()])


@each(
    "size, padding, weights",
    [((61, 47), "SAME", f32), ((66, 50), "VALID", f32), ((3, 1001), "SAME", f16)],
)
def test_conv_that_is_large_enough_for_winograd(size, padding, weights):
    net = Net()
    filters = net.add(weights(93, 3, 3, 98).const())
    if weights is f16:
        filters = net.op("DEQUANTIZE", [filters], out=f32())
    check_net(net, net.op("CONV_2D", [f32(2, *size, 98), filters, f32(93).const()], padding=padding))


@each("ci, multiplier", [(1, 1), (1, 8), (3, 2), (4, 1), (4, 3)])
def test_depthwise_channels(ci, multiplier):
    operands = [f32(1, 5, 7, ci), f32(1, 3, 3, ci * multiplier).const(), f32(ci * multiplier).const()]
    check("DEPTHWISE_CONV_2D", operands, depth_multiplier=multiplier)


def test_weights_arrive_at_run_time():
    check("CONV_2D", [f32(1, 5, 7, 3), f32(5, 3, 3, 3), f32(5)], runs=2)
    check("DEPTHWISE_CONV_2D", [f32(1, 5, 7, 5), f32(1, 3, 3, 5), f32(5)], runs=2)
    check("TRANSPOSE_CONV", [const([1, 6, 8, 5]), f32(5, 3, 3, 3), f32(1, 3, 4, 3)], out=f32(), stride_h=2, stride_w=2)


def test_half_precision_weights():
    net = Net()
    weights, bias = (net.op("DEQUANTIZE", [t.const()], out=f32()) for t in (f16(5, 3, 3, 4), f16(5)))
    check_net(net, net.op("CONV_2D", [f32(1, 5, 7, 4), weights, bias]))


SCALES = np.array([0.002, 0.001, 0.004, 0.003, 0.0015])
FILTERS = [("CONV_2D", (5, 3, 3, 5), 0), ("DEPTHWISE_CONV_2D", (1, 3, 3, 5), 3)]


@each("op, shape, axis", FILTERS)
@each("kind, scale", [(i8, 0.01), (i8, SCALES), (i4, SCALES)])
def test_integer_weights_on_floats(op, shape, axis, kind, scale):
    check(op, [f32(1, 5, 7, 5), kind(*shape, scale=scale, axis=axis).const(), f32(5).const()])


@each("op, shape, axis", FILTERS)
@each("weights", [i8, i4])
def test_int8(op, shape, axis, weights):
    scales = SCALES * (1 if weights is i8 else 16)
    operands = [
        i8(2, 5, 7, 5, scale=0.05, zero=-20),
        weights(*shape, scale=scales, axis=axis).const(),
        i32(5, scale=scales * 0.05, lo=-900, hi=900).const(),
    ]
    check(op, operands, out=i8(scale=0.04, zero=-100), stride_w=2, fused_activation_function="RELU6")


@each("op, shape, axis", FILTERS)
def test_uint8(op, shape, axis):
    operands = [
        u8(1, 5, 7, 5, scale=0.05, zero=99),
        u8(*shape, scale=0.002, zero=140).const(),
        i32(5, scale=1e-4).const(),
    ]
    check(op, operands, out=u8(scale=0.04, zero=120))


@each("op, shape, axis", FILTERS)
def test_int16_with_a_bias_past_32_bits(op, shape, axis):
    bias = i64(5, scale=SCALES * 1e-4).const([2**32, -(2**33), 5, -70000, 0])
    operands = [i16(1, 5, 7, 5, scale=1e-4), i8(*shape, scale=SCALES, axis=axis).const(), bias]
    check(op, operands, out=i16(scale=0.03))


@each(
    "size, taps, strides, padding, out",
    [
        ((3, 4), (2, 2), (2, 2), "SAME", (6, 8)),
        ((3, 4), (3, 3), (2, 2), "SAME", (5, 8)),
        ((3, 4), (4, 5), (2, 3), "SAME", (6, 12)),
        ((3, 4), (3, 2), (2, 1), "VALID", (8, 5)),
        ((3, 2), (1, 2), (3, 4), "VALID", (7, 6)),
        ((1, 1), (3, 3), (1, 1), "SAME", (1, 1)),
    ],
)
def test_transposed(size, taps, strides, padding, out):
    operands = [const([2, *out, 5]), f32(5, *taps, 3).const(), f32(2, *size, 3), f32(5).const()]
    options = {"stride_h": strides[0], "stride_w": strides[1], "padding": padding}
    check("TRANSPOSE_CONV", operands, out=f32(), fused_activation_function="RELU", **options)


@each("kind, bias, scale", [(i8, i32, 0.05), (i16, i64, 0.0002)])
def test_transposed_quantized(kind, bias, scale):
    operands = [
        const([1, 6, 8, 5]),
        i8(5, 3, 3, 4, scale=SCALES).const(),
        kind(1, 3, 4, 4, scale=scale),
        bias(5, scale=SCALES * scale).const(),
    ]
    check("TRANSPOSE_CONV", operands, out=kind(scale=scale), stride_h=2, stride_w=2)


@each("taps, padding, out, co", [(2, 1, (6, 10), 1), (3, 1, (6, 10), 4), (3, 2, (7, 11), 5), (4, 1, (6, 10), 3)])
def test_mediapipe_transposed(taps, padding, out, co):
    operands = [f32(1, 3, 5, 3), f32(co, taps, taps, 3).const(), f32(co).const()]
    check("Convolution2DTransposeBias", operands, out=f32(1, *out, co), custom=struct.pack("3i", padding, 2, 2))


@each(
    "options",
    [
        {"fused_activation_function": "RELU"},
        {"padding": "VALID", "stride_d": 2, "stride_w": 3},
        {"dilation_d_factor": 2, "dilation_w_factor": 3, "stride_h": 2},
    ],
)
def test_3d(options):
    check("CONV_3D", [f32(2, 5, 4, 7, 3), f32(3, 2, 2, 3, 5).const(), f32(5).const()], **options)


@each(
    "out, options",
    [
        ((4, 3, 12), {"stride_d": 2, "stride_w": 3}),
        ((5, 4, 5), {"padding": "VALID", "stride_d": 2, "fused_activation_function": "RELU"}),
        ((4, 3, 8), {"stride_d": 2, "stride_w": 2, "dilation_d_factor": 2, "dilation_w_factor": 3}),
    ],
)
def test_3d_transposed(out, options):
    operands = [const([1, *out, 5]), f32(3, 2, 2, 5, 3).const(), f32(1, 2, 3, 4, 3), f32(5).const()]
    check("CONV_3D_TRANSPOSE", operands, out=f32(), **options)


def test_refusals():
    check_refused("does not fit 4 channels", "CONV_2D", [f32(1, 5, 5, 4), f32(2, 3, 3, 3)])
    check_refused("stride 0", "CONV_2D", [f32(1, 5, 5, 3), f32(2, 3, 3, 3)], stride_w=0)
    check_refused("rank 4", "CONV_2D", [f32(5, 5, 3), f32(2, 3, 3, 3)])


@each(
    "op, shape, filters, image",
    [
        ("TRANSPOSE_CONV", [1, 4, 4, 1], f32(1, 2, 2, 1), f32(1, 3, 2, 1)),
        ("TRANSPOSE_CONV", [1, 4, 4, 1], f32(1, 2, 2, 1), f32(1, 2, 1, 1)),
        ("CONV_3D_TRANSPOSE", [1, 2, 4, 4, 1], f32(1, 2, 2, 1, 1), f32(1, 3, 2, 2, 1)),
    ],
)
def test_an_input_that_contradicts_the_output_shape_is_refused(op, shape, filters, image):
    inputs, options = [const(shape), filters.const(), image], {"out": f32(), "stride_h": 2, "stride_w": 2}
    check_refused("needs an input side of 2", op, inputs, **options)
    net = single_op(op, inputs, **options)
    with pytest.raises(RuntimeError):
        engines.Cpu(net.build())(net.sample_inputs())


def test_empty_batch():
    nothing = np.zeros((0, 5, 7, 4), np.float32)
    check("CONV_2D", [f32(0, 5, 7, 3), f32(4, 3, 3, 3).const(), f32(4).const()], oracle=lambda _: [nothing])
