"""Camera frames and photos as a model's input."""

from __future__ import annotations

from collections.abc import Sequence
from ctypes import c_float
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from glinfer._library import CFrame, CImageInput

# The C API's number for each format, and the size of the array's last axis. A format with none has a 2D array.
_FORMATS = {
    "rgba": (0, (4,)),
    "bgra": (1, (4,)),
    "rgb": (2, (3,)),
    "bgr": (2, (3,)),
    "grey": (3, ()),
    "yuyv": (4, (2,)),
    "nv12": (5, ()),
    "nv21": (6, ()),
    "i420": (7, ()),
}
_PLANAR = ("nv12", "nv21", "i420")
_FITS = ("stretch", "letterbox", "crop")


def _four(values: float | Sequence[float], what: str) -> NDArray[Any]:
    array = np.atleast_1d(np.asarray(values, np.float64))
    if array.shape not in ((1,), (3,), (4,)):
        raise ValueError(f"{what} takes one number, or one for each channel")
    return np.resize(array, 4)


@dataclass(frozen=True, eq=False)
class Frame:
    """Pixels that the GPU converts and resizes into a model's input.

    The model gets (pixel - mean) / std, for pixels from 0 to 255. Changing `region`, `mirror` or `flip` from one
    frame to the next costs nothing. Changing the size or any other field compiles anew.
    """

    pixels: ArrayLike
    """uint8, as OpenCV holds it: [h, w, channels]; [h, w] for grey; [h * 3 / 2, w] for nv12, nv21 and i420."""
    format: Literal["rgb", "bgr", "rgba", "bgra", "grey", "yuyv", "nv12", "nv21", "i420"] = "rgb"
    fit: Literal["stretch", "letterbox", "crop"] = "stretch"
    mean: float | Sequence[float] = 0.0
    std: float | Sequence[float] = 255.0
    region: tuple[float, float, float, float, float] | None = None
    """The part to use: centre x and y, width and height in pixels, and rotation in radians."""
    mirror: bool = False
    flip: bool = False
    bt709: bool = False
    full_range: bool = False
    antialias: bool = True


def describe(frame: Frame, shape: Sequence[int]) -> tuple[CImageInput, CFrame, NDArray[Any]]:
    """Returns the C structs for an input of `shape`, and the array that they point into."""
    if frame.format not in _FORMATS or frame.fit not in _FITS:
        raise ValueError(f"format is one of {', '.join(_FORMATS)}, and fit one of {', '.join(_FITS)}")
    number, last_axis = _FORMATS[frame.format]
    pixels = np.asarray(frame.pixels)
    if pixels.dtype != np.uint8 or pixels.ndim < 2 or pixels.shape[2:] != last_axis:
        wanted = ", ".join(map(str, ("rows", "width", *last_axis)))
        raise ValueError(f"a {frame.format} frame is uint8[{wanted}], not {pixels.dtype}{list(pixels.shape)}")
    height, width = pixels.shape[:2]
    if frame.format in _PLANAR:
        if height % 3 or width % 2:
            raise ValueError(f"a {frame.format} frame is [height * 3 / 2, width], both even, not {list(pixels.shape)}")
        height = height // 3 * 2

    nchw = len(shape) >= 3 and shape[-1] not in (1, 3, 4)
    swap = frame.format == "bgr"
    if swap and len(shape) >= 3 and shape[-3 if nchw else -1] == 1:
        pixels, swap = pixels[..., ::-1], False  # Luma is taken before channels are swapped.
    pixels = np.ascontiguousarray(pixels)
    std = _four(frame.std, "std")
    if not std.all():
        raise ValueError("std must not be zero")

    image = CImageInput(width, height, number, fit=_FITS.index(frame.fit), bgr=swap, nchw=nchw)
    image.bt709, image.full_range, image.no_antialias = frame.bt709, frame.full_range, not frame.antialias
    image.mean[:], image.scale[:] = _four(frame.mean, "mean").tolist(), (1 / std).tolist()
    planes = CFrame(mirror=frame.mirror, flip=frame.flip)
    planes.data[0] = pixels.ctypes.data
    if frame.region is not None:
        planes.region = (c_float * 5)(*frame.region)
    return image, planes, pixels
