"""Slices, splits and joins against the CPU."""

import pytest

from testing.net import Net
from testing.oracle import check, check_net, check_refused, check_run_error
from testing.tensors import boolean, const, f32, i8, i16, i32, i64, u8

each = pytest.mark.parametrize


@each("starts, sizes", [([0, 1, 1], [2, -1, 3]), ([1, 0, 4], [1, 7, 1]), ([0, 7, 0], [-1, 0, -1])])
def test_slice(starts, sizes):
    check("SLICE", [f32(2, 7, 5), const(starts), const(sizes)])


def test_slice_from_run_time_starts():
    check("SLICE", [i8(7, 9), i64(2, lo=0, hi=4), i64(2).const([3, 5])], runs=3)
    check_run_error("SLICE", [f32(7, 9), i32(2).holding([5, 0]), const([3, 5])])


@each(
    "begin, end, strides, options",
    [
        ([0, 1, 1], [3, 6, 5], [1, 2, 3], {}),
        ([-1, 99, -2], [-99, 2, 0], [-1, -2, -1], {}),
        ([1, 2, 3], [2, 4, 1], [1, 1, -1], {"begin_mask": 5, "end_mask": 6}),
        ([-1, 2, 3], [0, 5, 4], [1, 1, 1], {"shrink_axis_mask": 5}),
        ([0, 1], [0, 4], [1, 2], {"ellipsis_mask": 1}),
        ([1, 0, 2], [3, 0, 6], [1, 1, 1], {"new_axis_mask": 2}),
        ([0, 0, 2], [0, 0, 3], [1, 1, 1], {"new_axis_mask": 1, "ellipsis_mask": 2, "shrink_axis_mask": 4}),
        ([1], [3], [1], {}),
        ([1, 2, 1], [2, 3, 3], [1, 1, 1], {"offset": True}),
        ([0, 5, 0], [3, 2, 5], [1, 1, 1], {}),
    ],
)
def test_strided_slice(begin, end, strides, options):
    check("STRIDED_SLICE", [f32(3, 7, 5), const(begin), const(end), const(strides)], **options)


@each("kind", [f32, i8, boolean])
def test_dynamic_update_slice(kind):
    check("DYNAMIC_UPDATE_SLICE", [kind(3, 7, 5), kind(2, 3, 4), i32(3, lo=-2, hi=6)], runs=3)


@each("axis, count", [(0, 2), (1, 3), (-1, 5)])
def test_split(axis, count):
    check("SPLIT", [const(axis), f32(4, 3, 15)], out=[f32()] * count, num_splits=count)


@each("sizes", [[1, 3, 5], [4, -1, 0]])
def test_split_v(sizes):
    check("SPLIT_V", [i16(3, 9), const(sizes), const(1)], out=[i16()] * 3, num_splits=3)


@each("axis", [0, 1, -1])
def test_pack_and_unpack(axis):
    check("UNPACK", [f32(3, 3, 3)], out=[f32()] * 3, num=3, axis=axis)
    check("PACK", [i32(2, 5)] * 3, values_count=3, axis=axis)


@each(
    "shapes, axis",
    [
        ([(2, 3, 1), (2, 3, 3), (2, 3, 4), (2, 3, 5)], -1),
        ([(3, 4), (3, 8)], 1),
        ([(1, 3, 5), (2, 3, 5)], 0),
        ([(2, 0, 3), (2, 5, 3)], 1),
        ([(2, 1)] * 19, 1),
    ],
)
def test_concatenation(shapes, axis):
    check("CONCATENATION", [f32(*shape) for shape in shapes], axis=axis)


def test_concatenation_rescales():
    operands = [u8(3, 5, scale=0.1, zero=99), u8(3, 2, scale=0.03, zero=7)]
    check("CONCATENATION", operands, out=u8(scale=0.1, zero=99), axis=1)


def test_outputs_that_other_nodes_read():
    net = Net()
    x = net.add(f32(3, 5))
    y = net.op("TANH", [x])
    check_net(net, y, net.op("CONCATENATION", [y, x, y], axis=1), net.op("RESHAPE", [y, const([3, 5])]))


def test_refusals():
    check_refused("cannot take", "SLICE", [f32(4), const([2]), const([3])])
    check_refused("cannot split", "SPLIT", [const(0), f32(5)], out=[f32()] * 2, num_splits=2)
    check_refused("cannot concatenate", "CONCATENATION", [f32(2, 3), f32(2, 4)])
