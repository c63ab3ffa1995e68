import numpy as np
import pytest

from testing.oracle import check, check_refused
from testing.tensors import const, f32, i8, i16, i32, i64, u8


def top_k(x, k, indices=i32):
    check("TOPK_V2", [x, const(k)], out=[x.like(), indices()], tolerance=0, steps=0)


@pytest.mark.parametrize("shape, k", [((7,), 3), ((2, 3, 5), 5), ((4, 9), 1), ((3, 1), 1), ((2, 4), 0)])
def test_shapes(shape, k):
    top_k(f32(*shape), k)


@pytest.mark.parametrize("x", [i32(2, 40, lo=-3, hi=3), i64(9), u8(3, 50, scale=0.1, zero=7), i8(30, scale=0.5)])
def test_types_and_ties(x):
    top_k(x, 6)


def test_narrow_indices():
    top_k(i16(2, 11, scale=0.01), 4, indices=i16)


def test_special_values():
    top_k(f32().holding([0.0, -np.inf, np.nan, -0.0, np.inf, 0.0, -1e-30, 3e38]), 8)
    top_k(i32().holding([-(2**31), 2**31 - 1, -(2**31), 0]), 4)


@pytest.mark.parametrize("x, k", [(f32(1, 30_001), 70), (i32(7, 2301, lo=0, hi=60), 9), (i8(2, 9000, scale=0.5), 512)])
def test_few_of_many_come_from_the_leading_blocks(x, k):
    top_k(x, k)


@pytest.mark.parametrize("x, k", [(f32(1, 2100), 600), (i32(2, 4097, lo=0, hi=50), 4097), (f32(3, 20_000), 20_000)])
def test_long_rows_are_merged(x, k):
    top_k(x, k)


def test_refusals():
    check_refused("depends on data", "TOPK_V2", [f32(5), i32().holding(2)], out=[f32(), i32()])
    check_refused("greatest 6 of 5", "TOPK_V2", [f32(5), const(6)], out=[f32(), i32()])


@pytest.mark.parametrize("n", [2, 3, 8, 9, 100, 1024, 2047, 2048])
def test_short_rows_are_sorted_whole(n):
    top_k(i32(5, n, lo=-9, hi=9), n)
    top_k(i32(2**21 // n**2 + 1, n, lo=-9, hi=9), n)  # Too many rows to order by counting.


def test_the_greatest_key_is_not_taken_for_padding():
    top_k(i32(2, 5000, lo=-(2**31), hi=-(2**31) + 1), 5000)


def test_many_rows():
    top_k(i32(1100, 128), 100)
