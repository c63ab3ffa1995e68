"""Lookups against the CPU."""

import numpy as np
import pytest

from testing.oracle import check, check_refused, check_run_error
from testing.tensors import boolean, const, f32, i4, i8, i16, i32, i64, u8

each = pytest.mark.parametrize


@each(
    "x, picks, axis, batch",
    [
        (f32(5, 3), (7,), 0, 0),
        (f32(2, 5, 4), (3, 2), 1, 0),
        (f32(3, 5), (), -1, 0),
        (i8(2, 3, 5, 1), (2, 4), 2, 1),
        (i64(2, 3, 5), (2, 3, 7), 2, -1),
        (boolean(5), (0,), 0, 0),
        (f32(5, 5).const(), (3,), 0, 0),
    ],
)
def test_gather(x, picks, axis, batch):
    check("GATHER", [x, i32(*picks, lo=0, hi=4)], axis=axis, batch_dims=batch)


@each("kind", [i16, i64])
def test_types_of_indices(kind):
    check("GATHER", [f32(5, 3), kind(4, lo=0, hi=4)])
    check("GATHER_ND", [f32(5, 3), kind(4, 2, lo=0, hi=2)])


@each("picks", [(1,), (3,), (5, 2), (2, 3, 1)])
def test_gather_nd(picks):
    check("GATHER_ND", [f32(3, 4, 5), i32(*picks, lo=0, hi=2)])


@each(
    "table",
    [
        f32(6, 3, 5),
        i8(6, 5, scale=0.1),
        u8(6, 5, scale=0.1),
        i8(6, 4, scale=np.linspace(0.1, 1, 6)),
        i4(6, 10, scale=np.linspace(0.1, 1, 6)),
        i4(6, 64, scale=np.linspace(0.1, 1, 12).reshape(6, 2), block=32),
    ],
)
def test_embedding_lookup(table):
    check("EMBEDDING_LOOKUP", [i32(7, lo=0, hi=5), table.const()], out=f32())


@each("keys", [[3], [-4, 0, 3, 4, 6], [-2, -1, 1, 2, 3, 5, 6, 7]])
def test_hashtable_lookup(keys):
    check("HASHTABLE_LOOKUP", [i32(14).holding(range(-5, 9)), const(keys), f32(len(keys), 3)], out=[f32(), u8()])


@each("along, batch", [(1, 0), (0, 2), (2, 1)])
def test_reverse_sequence(along, batch):
    check("REVERSE_SEQUENCE", [f32(5, 5, 5), i32(5, lo=0, hi=5)], seq_dim=along, batch_dim=batch)


@each("bad", [-1, 5, 2**31 - 1])
def test_index_out_of_range(bad):
    check_run_error("GATHER", [f32(5, 3), i32(3).holding([0, bad, 1])])
    check_run_error("GATHER_ND", [f32(5, 3), i32(3, 1).holding([0, bad, 1])])
    check_run_error("EMBEDDING_LOOKUP", [i32(3).holding([0, bad, 1]), f32(5, 3).const()], out=f32())
    check_refused("out of range", "GATHER", [f32(5, 3), const([bad])])
