"""Arithmetic, activations, comparisons and selection against the CPU."""

import numpy as np
import pytest

from testing import engines
from testing.oracle import check, check_refused, check_run_error, single_op
from testing.tensors import boolean, const, f16, f32, i8, i16, i32, i64, u8

each = pytest.mark.parametrize

BROADCASTS = [
    ((), ()),
    ((2, 3, 5), ()),
    ((1, 3, 7, 4), (4,)),
    ((3, 1, 5), (2, 1, 7, 1)),
    ((2, 3, 3, 1), (3, 3, 3)),
    ((2, 1, 3, 1, 2, 5), (3, 1, 2, 1, 1)),
    ((2, 0, 3), (1, 3)),
]
QUANTIZED = [(i8, 0.05, -7), (u8, 0.04, 120), (i16, 0.0002, 0)]


@each("a, b", BROADCASTS)
def test_both_operands_broadcast(a, b):
    check("SUB", [f32(*a), f32(*b)])


def test_rank_8():
    check("ADD", [f32(2, 1, 2, 1, 2, 1, 2, 3), f32(1, 2, 1, 2, 1, 2, 1, 1)], oracle=lambda x: [x[0] + x[1]])


@each("op, activation", [("ADD", "RELU"), ("SUB", "RELU_N1_TO_1"), ("MUL", "RELU6"), ("DIV", "RELU6")])
@each("kind", [f32, i32])
def test_fused_activation(op, activation, kind):
    check(op, [kind(3, 5, lo=-9, hi=9), kind(5, lo=1, hi=3).const()], fused_activation_function=activation)


@each("op", ["SQUARED_DIFFERENCE", "MAXIMUM", "MINIMUM", "FLOOR_DIV", "FLOOR_MOD"])
@each("kind", [f32, i32])
def test_binary(op, kind):
    check(op, [kind(7, 3, lo=-50, hi=50), kind(3).holding([-4, 3, 7])])


@each("op", ["ATAN2", "STABLEHLO_ADD", "STABLEHLO_MULTIPLY", "STABLEHLO_MAXIMUM", "STABLEHLO_MINIMUM"])
def test_equal_shapes(op):
    check(op, [f32(3, 5), f32(3, 5)])


def test_pow():
    check("POW", [f32(3, 4, lo=0.1, hi=3), f32(4, lo=-2, hi=2)])
    check("POW", [f32(4, 1).holding([-2, -0.5, 0, 3]), f32(4).holding([0, 1, 2, 3])])
    check("POW", [i32(3, 5, lo=-6, hi=6), i32(5, lo=0, hi=9)])


def test_integers_keep_all_their_bits():
    check("ADD", [i32(9, lo=2**29, hi=2**30 - 1), i32(9)])
    check("DIV", [i32(9, lo=-(2**30), hi=2**30), i32(9, lo=-9, hi=-1)])


@each("op", ["BITWISE_XOR", "RIGHT_SHIFT"])
@each("kind", [i8, u8, i16, i32])
def test_bits(op, kind):
    check(op, [kind(7, 5), kind(5, lo=0, hi=40)])


@each("kind", [f32, i32])
def test_add_n(kind):
    check("ADD_N", [kind(2, 5)] * 6)


@each("op", ["ADD", "SUB", "MUL"])
@each("kind, scale, zero", QUANTIZED)
def test_quantized_arithmetic(op, kind, scale, zero):
    operands = [kind(2, 7, 5, scale=scale, zero=zero), kind(7, 1, scale=scale / 3, zero=zero)]
    check(op, operands, out=kind(scale=scale * 1.3, zero=zero), fused_activation_function="RELU6")


def test_other_quantized_pairs():
    a, b = i8(7, 5, scale=0.05, zero=3), i8(5, scale=0.05, zero=3, lo=20)
    for op in ("MAXIMUM", "MINIMUM"):
        check(op, [a, b], steps=0)
    for op in ("SQUARED_DIFFERENCE", "DIV", "PRELU"):
        check(op, [a, b], out=i8(scale=0.2, zero=-20))


def test_half_precision_tensors():
    check("MUL", [f16(3, 5), f16(5)])


@each("op", ["ADD", "SUB", "MUL", "MAXIMUM", "FLOOR_MOD"])
def test_int64(op):
    check(op, [i64(3, 5, lo=-40000, hi=40000), i64(5, lo=1, hi=40000)])


@each(
    "op, a, b",
    [("ADD", 2**31 - 1, 1), ("SUB", -(2**31), 1), ("MUL", 2**16, 2**16), ("MAXIMUM", 2**31, 0), ("ADD", 2**40, 0)],
)
def test_int64_never_wraps(op, a, b):
    net = single_op(op, [i64(2).holding([0, a]), i64(2).holding([0, b])])
    with pytest.raises(RuntimeError, match="32 bits"):
        engines.Standalone(net.build())(net.sample_inputs())


def test_wide_int64_constant_is_refused():
    check_refused("32 bits", "ADD", [i64(2), i64(2).const([1, 2**35])])


@each("op, kind, bad", [("DIV", i32, 0), ("FLOOR_DIV", f32, 0), ("FLOOR_MOD", i32, 0), ("POW", i32, -1)])
def test_errors_of_the_cpu(op, kind, bad):
    check_run_error(op, [kind(3), kind(3).holding([1, bad, 2])])


UNARY = "ABS NEG SIGN SQUARE FLOOR CEIL EXP SIN COS RELU RELU_N1_TO_1 RELU6 RELU_0_TO_1 ELU HARD_SWISH LOGISTIC TANH"


@each("op", UNARY.split())
def test_unary(op):
    check(op, [f32(3, 7, 5, lo=-8, hi=8)])


@each("op", ["SQRT", "RSQRT", "LOG"])
def test_unary_of_positives(op):
    check(op, [f32(7, 3, lo=1e-3, hi=50)])


@each("op", ["TANH", "LOGISTIC", "ELU", "GELU"])
def test_saturation_stays_finite(op):
    check(op, [f32(6).holding([-1e4, -100, -1e-6, 0, 100, 1e4])])


def test_round_breaks_ties_to_even():
    check("ROUND", [f32(7).holding([-2.5, -1.5, -0.5, 0.5, 1.5, 2.5, 2.51])], tolerance=0)


@each("op", ["ABS", "NEG", "SIGN"])
def test_unary_of_integers(op):
    check(op, [i32(3, 5)])


@each("approximate", [False, True])
def test_gelu(approximate):
    check("GELU", [f32(9, 4, lo=-5, hi=5)], approximate=approximate)


@each("alpha", [0.2, -1.5, 3])
def test_leaky_relu(alpha):
    check("LEAKY_RELU", [f32(3, 5)], alpha=alpha)


@each("slopes", [(5,), (1, 1, 5), (3, 7, 1)])
def test_prelu(slopes):
    check("PRELU", [f32(2, 3, 7, 5), f32(*slopes, lo=-2, hi=2).const()])


@each("op", ["ABS", "RELU", "RELU6", "RELU_N1_TO_1", "RELU_0_TO_1", "HARD_SWISH", "GELU", "ELU", "EXP", "LEAKY_RELU"])
def test_quantized_unary(op):
    check(op, [i8(256, scale=0.05, zero=9).holding(range(-128, 128))], out=i8(scale=0.03, zero=-60))


@each("op", ["SQRT", "RSQRT", "LOG"])
def test_quantized_unary_of_positives(op):
    check(op, [i8(255, scale=0.05, zero=-128).holding(range(-127, 128))], out=i8(scale=0.03, zero=-20))


@each("op, out", [("LOGISTIC", i8(scale=1 / 256, zero=-128)), ("TANH", i8(scale=1 / 128))])
def test_quantized_sigmoids(op, out):
    check(op, [i8(9, 31, scale=0.06, zero=5)], out=out)


@each("op", ["LOGISTIC", "TANH"])
@each("scale", [2**-12, 2**-11, 0.0003, 0.002])
def test_int16_sigmoids(op, scale):
    check(op, [i16(scale=scale).holding(range(-32768, 32768))], out=i16(scale=2**-15))


@each("op", ["ABS", "RELU", "RELU6", "LEAKY_RELU", "GELU", "EXP", "LOG", "SQRT", "RSQRT"])
def test_int16_unary(op):
    lo = 1 if op in ("LOG", "SQRT", "RSQRT") else None
    check(op, [i16(40000, scale=0.0002, lo=lo)], out=i16(scale=0.0003))


@each("op", ["EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL"])
def test_comparisons(op):
    check(op, [f32(4, 1).holding([-1, 0, 0.5, 2]), f32(3).holding([0, 0.5, 1])], out=boolean())
    check(op, [i64(7, 5, lo=2**30, hi=2**30 + 2), i64(5, lo=2**30, hi=2**30 + 2)], out=boolean())
    check(op, [i8(7, 5, scale=0.5, lo=-4, hi=4), i8(5, scale=0.25, zero=1, lo=-4, hi=4)], out=boolean())


def test_logic():
    for op in ("LOGICAL_AND", "LOGICAL_OR", "EQUAL"):
        check(op, [boolean(3, 1, 5), boolean(7, 1)])
    check("LOGICAL_NOT", [boolean(3, 5)])


@each("kind", [f32, i32, i8, boolean])
def test_select(kind):
    check("SELECT", [boolean(3), kind(3, 2, 3), kind(3, 2, 3)], out=kind())
    check("SELECT_V2", [boolean(3), kind(4, 1, 1), kind(2, 3)], out=kind())


def test_select_ignores_the_other_side():
    check("SELECT_V2", [boolean(2).holding([1, 0]), f32(2).holding([1, np.inf]), const([np.nan, 2.0])], out=f32())


@each("kind", [f32, i32])
def test_bucketize(kind):
    check("BUCKETIZE", [kind(5, 7, lo=-3, hi=9)], out=i32(), boundaries=[-1, 0, 0.5, 2, 2, 7])


def test_uint8_activations():
    x = u8(256, scale=0.05, zero=110).holding(range(256))
    for op in ("HARD_SWISH", "RELU6", "GELU"):
        check(op, [x], out=u8(scale=0.03, zero=20))
    check("PRELU", [x, u8(256, scale=0.01, zero=100).const()], out=u8(scale=0.06, zero=128))
    check("LOGISTIC", [x], out=u8(scale=1 / 256))
    check("TANH", [x], out=u8(scale=1 / 128, zero=128))
