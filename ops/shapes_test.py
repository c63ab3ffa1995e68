"""Ops on shapes, and ops that make tensors, against the CPU."""

import pytest

from testing.net import Net
from testing.oracle import check, check_net, check_refused
from testing.tensors import boolean, c64, const, f16, f32, i8, i16, i32, i64, u8

each = pytest.mark.parametrize


@each(
    "before, after",
    [
        ((2, 3, 5), [5, -1]),
        ((1, 3, 7, 4), [4, 21, 1]),
        ((1, 1), []),
        ((), [1, 1]),
        ((48,), [2, 1, 2, 2, 1, 2, 1, 3]),
        ((2, 0, 3), [0, -1]),
        ((2, 0, 3), [3, -1]),
    ],
)
def test_reshape(before, after):
    check("RESHAPE", [f32(*before), const(after)])


@each("kind", [f16, i64, i32, i16, i8, u8, boolean, c64])
def test_reshape_from_options(kind):
    check("RESHAPE", [kind(3, 5, 2)], new_shape=[-1, 3])


@each("axes", [[], [0], [-1, 2]])
def test_squeeze(axes):
    check("SQUEEZE", [f32(1, 3, 1, 5, 1)], squeeze_dims=axes)


@each("axis", [0, 1, -1])
def test_expand_dims(axis):
    check("EXPAND_DIMS", [f32(3, 5), const(axis)])


def test_broadcasts():
    check("BROADCAST_TO", [f32(3, 1), const([2, 3, 5])])
    check("BROADCAST_TO", [i8(), i64(2).const([3, 4])])
    check("BROADCAST_ARGS", [i32(3).holding([2, 1, 5]), i32(2).holding([3, 1])])


def test_shape_and_rank():
    check("SHAPE", [f32(2, 3, 5)], out=i64(), out_type="INT64")
    check("SHAPE", [f32()], out=i32(), out_type="INT32")
    check("RANK", [i8(2, 3, 5)], out=i32())


def test_shape_arithmetic_is_folded():
    net = Net()
    x = net.add(f32(2, 3, 5))
    shape = net.op("SHAPE", [x], out=i32(), out_type="INT32")
    last = net.op("STRIDED_SLICE", [shape, const([-1]), const([0]), const([1])], shrink_axis_mask=1)
    rest = net.op("FLOOR_DIV", [net.op("REDUCE_PROD", [shape, const([0])]), last])
    check_net(net, net.op("RESHAPE", [x, net.op("PACK", [last, rest], values_count=2)]))


@each("kind", [f32, i32, boolean])
def test_fill(kind):
    check("FILL", [const([3, 5]), kind()], out=kind())


@each("kind", [f32, i64])
def test_zeros_like(kind):
    check("ZEROS_LIKE", [kind(3, 5)])


@each("ends", [(0, 7, 1), (9, -4, -3), (3, 3, 2), (0.5, 2.0, 0.25), (0.0, 1.0, 0.1)])
def test_range(ends):
    check("RANGE", [const(end) for end in ends])


@each("axis, kind", [(-1, f32), (0, i32), (1, boolean)])
def test_one_hot(axis, kind):
    operands = [i32(3, 4, lo=-1, hi=5), const(5), kind().holding(1), kind().const(0)]
    check("ONE_HOT", operands, out=kind(), axis=axis)


def test_diagonals():
    check("MATRIX_DIAG", [f32(2, 5)])
    check("MATRIX_SET_DIAG", [i32(2, 3, 5), i32(2, 3)])
    check("MATRIX_SET_DIAG", [f32(5, 4), f32(4)])


def test_refusals():
    check_refused("cannot reshape", "RESHAPE", [f32(2, 3), const([4, -1])])
    check_refused("depends on data", "RESHAPE", [f32(2, 3), i32(1).holding([6])])
    check_refused("rank 9", "RESHAPE", [f32(1), const([1] * 9)])
    check_refused("past the limit", "BROADCAST_TO", [f32(1), const([40000, 40000])])
