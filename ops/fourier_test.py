"""The Fourier transform and complex numbers against the CPU."""

import numpy as np
import pytest

from testing.oracle import check, check_refused
from testing.tensors import c64, const, f32

each = pytest.mark.parametrize


@each(
    "shape, lengths",
    [
        ((4, 4), [4, 4]),
        ((3, 1, 50), [1, 64]),
        ((2, 5, 9), [8, 4]),
        ((2, 1, 3, 3), [2, 16]),
        ((3, 1, 1500), [1, 2048]),
        ((1024, 2), [1024, 2]),
        ((1, 9000), [1, 16384]),
        ((3, 250, 200), [256, 256]),
        ((2, 2, 2048), [2, 2048]),
        ((3, 7, 4100), [8, 4096]),
        ((2, 2048, 3), [2048, 4]),
        ((300, 1, 512), [1, 512]),
    ],
)
def test_rfft2d(shape, lengths):
    check("RFFT2D", [f32(*shape), const(lengths)], out=c64())


def test_one_column():
    """The CPU's kernel gives no transform at all for a width of one."""
    check(
        "RFFT2D",
        [f32(4000, 1), const([4096, 1])],
        out=c64(),
        oracle=lambda x: [np.fft.rfft2(x[0], [4096, 1]).astype(np.complex64)],
    )


@each("op", ["REAL", "IMAG", "COMPLEX_ABS"])
def test_parts(op):
    check(op, [c64(3, 5)], out=f32())


def test_refusals():
    check_refused("powers of two", "RFFT2D", [f32(4, 6), const([4, 6])], out=c64())
    check_refused("does not take complex64", "ADD", [c64(3), c64(3)])


def test_no_rows():
    nothing = np.zeros((0, 64, 33), np.complex64)
    check("RFFT2D", [f32(0, 64, 64), const([64, 64])], out=c64(), oracle=lambda _: [nothing])
