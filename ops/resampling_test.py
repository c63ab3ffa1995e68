"""Resizing and warping against the CPU."""

import numpy as np
import pytest

from testing.oracle import check
from testing.tensors import const, f32, i8, i16, u8

each = pytest.mark.parametrize
OPS = ["RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR"]


@each("op", OPS)
@each("options", [{}, {"align_corners": True}, {"half_pixel_centers": True}])
@each("shape, size", [((2, 3, 5, 4), [6, 10]), ((1, 13, 7, 3), [5, 17]), ((1, 1, 6, 5), [3, 1])])
def test_resize(op, options, shape, size):
    check(op, [f32(*shape), const(size)], **options)


def test_nearest_with_both_modes():
    check(OPS[1], [f32(1, 4, 6, 1), const([7, 3])], align_corners=True, half_pixel_centers=True)


@each("op", OPS)
@each("kind, zero", [(i8, -9), (u8, 100), (i16, 0)])
def test_quantized(op, kind, zero):
    check(op, [kind(1, 5, 70, 3, scale=0.1, zero=zero), const([10, 113])], half_pixel_centers=True)
    check(op, [kind(1, 5, 7, 4, scale=0.1, zero=zero), const([7, 14])], align_corners=True)


def resample(inputs):
    """The definition: every pixel weighs by a tent around the point."""
    image, points = inputs
    across, down = (np.maximum(0, 1 - np.abs(points[..., i, None] - np.arange(image.shape[2 - i]))) for i in (0, 1))
    return [np.einsum("nijy,nijx,nyxc->nijc", down, across, image).astype(np.float32)]


@each("channels", [1, 4, 5])
def test_resampler(channels):
    check("Resampler", [f32(2, 5, 7, channels), f32(2, 6, 9, 2, lo=-2, hi=8)], oracle=resample)
