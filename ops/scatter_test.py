import numpy as np
import pytest

from testing.oracle import check, check_refused, check_run_error
from testing.tensors import boolean, const, f32, i8, i32, i64, u8


@pytest.mark.parametrize(
    "indices, updates, shape",
    [
        (i32(6, 1, lo=0, hi=4), f32(6), [5]),
        (i32(2, 3, 2, lo=0, hi=2), f32(2, 3, 5), [3, 4, 5]),
        (i32(7, 3, lo=0, hi=1), i32(7), [2, 3, 2]),
        (i32(9, 1, lo=0, hi=2), i8(9, 3), [3, 3]),
        (i32(9, 1, lo=0, hi=2), u8(9, 4, scale=0.5, zero=3), [5, 4]),
        (i32(5, 1, lo=0, hi=2), boolean(5), [4]),
        (i32(3, 1, lo=0, hi=2).const(), i64(3, 1), [3, 1]),
        (i32(700, 2, lo=0, hi=20), i32(700, 3), [60, 70, 3]),
    ],
)
def test_scatter_nd(indices, updates, shape):
    check("SCATTER_ND", [indices, updates, const(shape)], out=updates.like(), steps=0)


@pytest.mark.parametrize("bad", [[0, 4], [-1, 0]])
def test_scatter_nd_out_of_range(bad):
    check_run_error("SCATTER_ND", [i32().holding([[1, 1], bad]), f32(2), const([3, 4])], out=f32())


@pytest.mark.parametrize(
    "indices, shape, values",
    [
        (i32(lo=0, hi=4), [5], f32()),
        (i32(6, lo=0, hi=4), [7], f32(6)),
        (i64(5, 3, lo=0, hi=2), [3, 4, 5], i32(5)),
        (i32(4, 2, lo=0, hi=2), [3, 3], i8()),
        (i32(800, lo=0, hi=2999), [3000], u8(800)),
    ],
)
def test_sparse_to_dense(indices, shape, values):
    default = values.like()
    check("SPARSE_TO_DENSE", [indices, const(shape), values, default], out=default)


@pytest.mark.parametrize("data", [f32(5), f32(5, 3), i32(5, 2, 4)])
def test_segment_sum(data):
    check("SEGMENT_SUM", [data, const([0, 0, 1, 2, 2])])


def test_segment_sum_needs_its_ids():
    check_refused("depends on data", "SEGMENT_SUM", [f32(2), i32().holding([0, 1])])


@pytest.mark.parametrize("fold", ["SUM", "PROD", "MAX", "MIN"])
@pytest.mark.parametrize("data, ids", [(f32(7, 5), (7,)), (i32(2, 3, 3, lo=-5, hi=5), (2, 3))])
def test_unsorted_segments_skip_negative_ids_and_may_be_empty(fold, data, ids):
    check(f"UNSORTED_SEGMENT_{fold}", [data, i32(*ids, lo=-1, hi=3), const(5)])


@pytest.mark.parametrize("fold", ["SUM", "MAX"])
def test_many_segments_are_sorted(fold):
    # One segment spans many of the scan's blocks.
    ids = np.random.default_rng(0).integers(-600, 500, 1500).clip(-2, 300)
    check(f"UNSORTED_SEGMENT_{fold}", [i32(1500, 9), i32().holding(ids), const(400)])


@pytest.mark.parametrize("rows", [1000, 1001, 1007])
def test_a_large_scatter_keeps_infinities_to_their_rows(rows):
    updates = np.random.default_rng(0).normal(size=(rows, 6)).astype(np.float32)
    updates[0] = np.inf
    check("SCATTER_ND", [i32(rows, 1, lo=0, hi=499), f32().holding(updates), const([500, 6])], out=f32())


def test_segment_out_of_range():
    check_run_error("UNSORTED_SEGMENT_SUM", [f32(2), i32().holding([0, 3]), const(3)])
