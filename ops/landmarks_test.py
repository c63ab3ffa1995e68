"""MediaPipe's landmark ops against their definitions. LiteRT comes with no CPU kernel for them."""

import numpy as np
import pytest

from ops.resampling_test import resample
from testing.oracle import check, check_refused
from testing.tensors import f32

CROP = {"output_height": 6, "output_width": 9}
REGION = CROP | {"left_rotation_idx": 3, "right_rotation_idx": 11, "subset_idxs": [1, 3, 4, 8, 11, 17, 19]}
REGION |= {"target_rotation_radians": 0.25, "scale_x": 1.5, "scale_y": 2.0}


def transform_of(inputs):
    """Points are complex numbers here, so that a product turns them."""
    points = inputs[0][0, :, 0].astype(np.float64) + 1j * inputs[0][0, :, 1]
    turn = np.exp(1j * (0.25 - np.angle(points[11] - points[3])))
    turned = points[REGION["subset_idxs"]] * turn
    low, high = (extreme(turned.real) + 1j * extreme(turned.imag) for extreme in (np.min, np.max))
    across, down = (high - low).real * 1.5 / 9, 1j * (high - low).imag * 2 / 6
    columns = np.array([across, down, 0, (low + high) / 2 - across * 4.5 - down * 3]) / turn
    return [np.array([[columns.real, columns.imag, [0, 0, 1, 0], [0, 0, 0, 1]]], np.float32)]


def transformed(inputs):
    points, matrix = inputs[0].copy(), inputs[1][0]
    points[..., :2] = points[..., :1] * matrix[:2, 0] + points[..., 1:2] * matrix[:2, 1] + matrix[:2, 3]
    return [points]


def cropped(inputs):
    image, matrix = inputs
    centres = np.stack(np.meshgrid(np.arange(9), np.arange(6)), -1)[None] + 0.5
    points = transformed([centres, matrix])[0] - 0.5
    inside = ((points >= 0) & (points <= np.array(image.shape[2:0:-1]) - 1)).all(-1, keepdims=True)
    return [np.where(inside, resample([image, np.where(inside, points, 0)])[0], 0)]


def test_transform_from_landmarks():
    check("Landmarks2TransformMatrix", [f32(1, 20, 3)], custom=REGION, version=2, oracle=transform_of, runs=4)


@pytest.mark.parametrize("size", [2, 3])
def test_transform_landmarks(size):
    check("TransformLandmarks", [f32(1, 7, size), f32(1, 4, 4)], version=2, oracle=transformed)


@pytest.mark.parametrize("channels", [1, 8])
def test_crop(channels):
    inputs = [f32(1, 5, 7, channels), f32(1, 4, 4, lo=-0.2, hi=1)]
    check("TransformTensorBilinear", inputs, custom=CROP, version=2, oracle=cropped, runs=4)


def test_refusals():
    check_refused("landmarks below 12", "Landmarks2TransformMatrix", [f32(1, 12, 3)], custom=REGION, version=2)
    check_refused("rank 3", "TransformLandmarks", [f32(1, 1, 7, 2), f32(1, 4, 4)], version=1)
