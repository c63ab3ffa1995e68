"""The resize modes that TFLite lacks, against Pillow and OpenCV."""

import subprocess

import cv2
import numpy as np
import pytest
from PIL import Image

from testing.engines import ROOT

FLOOR, ROUND, BILINEAR, BICUBIC = range(4)
ASYMMETRIC, HALF_PIXEL, ALIGN_CORNERS, EXPLICIT = range(4)
PICTURE = np.random.default_rng(0).random((37, 29, 3), np.float32)
SIZES = [(9, 64), (50, 11), (1, 5)]


def resize(size, *mode, scale=(1, 1), offset=(0, 0)):
    arguments = map(str, (*PICTURE.shape, *size, *mode, *scale, *offset))
    command = [ROOT / "bazel-bin/testing/resize_tool", *arguments]
    result = subprocess.run(command, input=PICTURE.tobytes(), stdout=subprocess.PIPE, check=True)
    return np.frombuffer(result.stdout, np.float32).reshape(*size, 3)


def with_pillow(transform):
    return np.dstack([transform(Image.fromarray(PICTURE[..., c])) for c in range(3)])


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("ours, theirs", [(BILINEAR, Image.BILINEAR), (BICUBIC, Image.BICUBIC)])
def test_antialiased_agrees_with_pillow(size, ours, theirs):
    wanted = with_pillow(lambda image: image.resize(size[::-1], theirs))
    np.testing.assert_allclose(resize(size, ours, HALF_PIXEL, 1), wanted, atol=1e-5)


@pytest.mark.parametrize("size", SIZES)
def test_bicubic_agrees_with_opencv(size):
    wanted = cv2.resize(PICTURE, size[::-1], interpolation=cv2.INTER_CUBIC)
    np.testing.assert_allclose(resize(size, BICUBIC, HALF_PIXEL, 0), wanted, atol=1e-4)


@pytest.mark.parametrize("ours, theirs", [(ROUND, cv2.INTER_NEAREST), (BILINEAR, cv2.INTER_LINEAR)])
def test_explicit_scale_and_offset_agree_with_opencv(ours, theirs):
    # OpenCV rounds positions to 32nds. These are on that grid, never on a tie, and run past both edges.
    scale, offset = (2.25, -0.75), (-3.125, 30.375)
    matrix = np.array([[scale[1], 0, offset[1]], [0, scale[0], offset[0]]])
    flags = theirs | cv2.WARP_INVERSE_MAP
    wanted = cv2.warpAffine(PICTURE, matrix, (45, 20), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    np.testing.assert_allclose(resize((20, 45), ours, EXPLICIT, 0, scale=scale, offset=offset), wanted, atol=1e-5)
