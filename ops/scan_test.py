import pytest

from testing.oracle import check
from testing.tensors import const, f32, i32, i64


@pytest.mark.parametrize("exclusive", [False, True])
@pytest.mark.parametrize("reverse", [False, True])
def test_options(exclusive, reverse):
    check("CUMSUM", [f32(3, 7, 5), const(1)], exclusive=exclusive, reverse=reverse)


@pytest.mark.parametrize("x, axis", [(f32(1), 0), (f32(5, 3), -1), (i32(9, 4), 0), (i64(2, 3, 1), 1), (f32(0, 3), 1)])
def test_shapes_and_types(x, axis):
    check("CUMSUM", [x, const(axis)])


def test_integers_stay_exact():
    check("CUMSUM", [i32(50, lo=2**24, hi=2**25), const(0)])


@pytest.mark.parametrize("x, axis", [(i32(300_001), 0), (i32(3, 2049, 5), 1)])
def test_long_axes_are_scanned_in_blocks(x, axis):
    check("CUMSUM", [x, const(axis)], exclusive=True, reverse=True)


def test_axis_at_run_time():
    check("CUMSUM", [f32(3, 4), i32(lo=-2, hi=1)], runs=6)
