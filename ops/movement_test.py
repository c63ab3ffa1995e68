"""Reordering and padding against the CPU."""

import pytest

from testing.oracle import check, check_refused
from testing.tensors import boolean, const, f32, i8, i16, i32, i64, u8

each = pytest.mark.parametrize


@each(
    "x, order",
    [
        (f32(37, 41), [1, 0]),
        (f32(2, 7, 3, 5), [0, 3, 1, 2]),
        (f32(2, 3, 5, 4), [2, 0, 1, -1]),
        (i8(2, 3, 2, 3, 2, 1), [5, 3, 1, 0, 2, 4]),
        (boolean(3, 5), [1, 0]),
    ],
)
def test_transpose(x, order):
    check("TRANSPOSE", [x, const(order)])


@each("axes", [[0], [-1], [1, 2]])
def test_reverse(axes):
    check("REVERSE_V2", [f32(3, 4, 5), const(axes)])


@each("x, counts", [(f32(2, 3), [3, 2]), (i32(3, 1, 4), [1, 5, 2]), (f32(2, 5), [0, 1])])
def test_tile(x, counts):
    check("TILE", [x, const(counts)])


@each("amounts", [[[0, 0], [1, 2], [2, 0], [0, 0]], [[0, 0]] * 3 + [[1, 3]], [[2, 1], [0, 0], [0, 1], [0, 4]]])
@each("x", [f32(2, 3, 5, 3), u8(1, 3, 2, 4, scale=0.1, zero=77)])
def test_pad(x, amounts):
    check("PAD", [x, const(amounts)])


@each("x, value", [(f32(3, 5), const(-2.5)), (f32(3, 1), f32()), (i64(2, 4), i64(1)), (f32(0, 3), f32())])
def test_pad_with_a_value(x, value):
    check("PADV2", [x, i64(2, 2).const([[1, 2], [3, 1]]), value])


@each("mode, most", [("REFLECT", 2), ("SYMMETRIC", 3)])
def test_mirror_pad(mode, most):
    check("MIRROR_PAD", [f32(3, 3, 5), const([[0, 1], [most, most], [2, 1]])], mode=mode)
    check_refused("more than it can mirror", "MIRROR_PAD", [f32(3), const([[most + 1, 0]])], mode=mode)


@each("value", [const(7.0), f32()])
def test_dilate(value):
    check("DILATE", [f32(3, 2, 5), const([2, 1, 3]), value])


@each("kind, block, channels", [(f32, 2, 1), (f32, 3, 4), (f32, 2, 5), (i8, 2, 3)])
def test_space_and_depth(kind, block, channels):
    check("SPACE_TO_DEPTH", [kind(2, 3 * block, 5 * block, channels)], block_size=block)
    check("DEPTH_TO_SPACE", [kind(2, 3, 5, block * block * channels)], block_size=block)


def test_space_and_batch():
    check("SPACE_TO_BATCH_ND", [f32(2, 5, 7, 3), const([2, 3]), const([[1, 0], [0, 2]])])
    check("SPACE_TO_BATCH_ND", [i8(1, 5, 4, scale=0.1, zero=9), const([3]), const([[2, 2]])])
    check("BATCH_TO_SPACE_ND", [f32(12, 3, 3, 5), const([2, 3]), const([[1, 0], [0, 2]])])
    check("BATCH_TO_SPACE_ND", [i16(6, 3, 1), const([3]), const([[2, 1]])])


def test_transpose_of_rank_8():
    order = [7, 2, 0, 5, 1, 6, 4, 3]
    check("TRANSPOSE", [f32(2, 3, 2, 1, 3, 2, 2, 5), const(order)], oracle=lambda inputs: [inputs[0].transpose(order)])
