"""Results that people round or index with, which must equal the CPU's to the last bit."""

import numpy as np
import pytest

from testing import engines
from testing.oracle import check
from testing.tensors import const, f32, i8, i32, u8

each = pytest.mark.parametrize
RNG = np.random.default_rng(0)


def check_equal(op, *arrays, **options):
    operands = [f32().holding(x) for x in np.broadcast_arrays(*arrays)]
    check(op, operands, compare=np.testing.assert_array_equal, **options)


def any_floats(count, sizes=(1e-15, 1e15)):
    return np.exp(RNG.uniform(*np.log(sizes), count)) * RNG.choice([-1, 1], count)


def test_powers_of_whole_numbers():
    base, exponent = (x.ravel() for x in np.meshgrid(np.arange(-40.0, 41), np.arange(25.0)))
    fits = np.abs(base**exponent) <= 2**24
    check_equal("POW", base[fits], exponent[fits])
    check_equal("POW", 2, np.arange(-126, 128))
    check_equal("POW", 10, np.arange(-10, 12))
    check_equal("POW", np.arange(4096) ** 2, 0.5)


@each("op", ["DIV", "FLOOR_DIV", "FLOOR_MOD"])
def test_division(op):
    divisors = RNG.integers(1, 4096, 20_000)
    check_equal(op, divisors * RNG.integers(-4096, 4096, divisors.size), divisors)
    check_equal(op, any_floats(20_000), any_floats(20_000))
    check_equal(op, any_floats(20_000, (2**24, 2**28)), any_floats(20_000, (1, 4)))


def test_square_roots():
    roots = np.concatenate([np.arange(10_000) ** 2, np.abs(any_floats(20_000))])
    check_equal("SQRT", roots, kernels=engines.REFERENCE)


def test_logarithms_of_powers_of_two():
    check_equal("LOG", 2.0 ** np.arange(-30, 31), kernels=engines.REFERENCE)


@each("op", ["CONV_2D", "FULLY_CONNECTED", "BATCH_MATMUL", "TRANSPOSE_CONV"])
@each("kind, zero", [(i8, -128), (u8, 0)])
def test_sums_of_bytes_past_24_bits(op, kind, zero):
    """Each sum climbs far past 2^24 and comes back to near zero, where every unit is a step of the result."""
    half = RNG.integers(200, 256, (4, 4000))
    x = np.concatenate([half, half], 1) + zero
    rising = RNG.integers(100, 127, (5, 4000))
    rows = np.concatenate([rising, -rising], 1)
    rows[:, [0, 4001]] += [1, -1]
    middle = 128 if kind is u8 else 0

    def operands(x_shape, weights):
        return [kind(*x_shape, scale=1.0, zero=zero).holding(x), kind(scale=1.0, zero=middle).const(weights + middle)]

    options = {"out": kind(scale=1.0, zero=middle), "steps": 0}
    if op == "FULLY_CONNECTED":
        check(op, [*operands(x.shape, rows), None], version=12, **options)
    elif op == "BATCH_MATMUL":
        sums = (x - zero) @ rows.T + middle
        check(op, operands(x.shape, rows.T), oracle=lambda inputs: [sums.astype(inputs[0].dtype)], **options)
    else:
        image, filters = operands((1, 2, 2, 8000), rows.reshape(5, 1, 1, 8000))
        inputs = [image, filters] if op == "CONV_2D" else [const([1, 2, 2, 5]), filters, image]
        check(op, [*inputs, i32(5, scale=1.0, lo=-9, hi=9).const()], **options)
