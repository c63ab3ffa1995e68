"""The C API of delegate/c_api.h."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Mapping
from ctypes import POINTER, c_char_p, c_float, c_int, c_size_t, c_uint32, c_void_p
from pathlib import Path
from typing import Any

LIBRARY_PATH = str(Path(__file__).with_name("libglinfer_delegate.so"))
"""The plug-in, for programs that load a delegate by its path."""

api = ctypes.CDLL(LIBRARY_PATH)


class Error(RuntimeError):
    """A failure in the library. The message names the cause."""


class CTensor(ctypes.Structure):
    _fields_ = [
        ("name", c_char_p),
        ("type", c_char_p),
        ("shape", POINTER(c_int)),
        ("rank", c_int),
        ("zero_point", c_int),
        ("scale", c_float),
        ("bytes", c_size_t),
    ]


class CImageInput(ctypes.Structure):
    _fields_ = [
        *((name, c_int) for name in ("width", "height", "format", "source", "fit")),
        *((name, c_int) for name in ("bt709", "full_range", "no_antialias", "bgr", "nchw")),
        ("mean", c_float * 4),
        ("scale", c_float * 4),
    ]


class CFrame(ctypes.Structure):
    _fields_ = [
        ("data", c_void_p * 3),
        ("strides", c_int * 3),
        ("textures", c_uint32 * 3),
        ("egl_image", c_void_p),
        ("width", c_int),
        ("height", c_int),
        ("region", POINTER(c_float)),
        ("mirror", c_int),
        ("flip", c_int),
        ("gl_sync", c_void_p),
        ("egl_sync", c_void_p),
    ]


# Other functions return an int. Handles are passed as c_void_p, so no argument needs declaring.
for _name in ("delegate_create", "model_load", "model_from_bytes", "model_signature"):
    getattr(api, f"glinfer_{_name}").restype = c_void_p
for _name in ("version", "last_error", "model_device_name", "model_signature_key"):
    getattr(api, f"glinfer_{_name}").restype = c_char_p


def text(raw: bytes) -> str:
    return raw.decode(errors="replace")


def version() -> str:
    return text(api.glinfer_version())


def check(result: Any) -> Any:
    """Returns the result of a call, or raises its error."""
    if not result:
        raise Error(text(api.glinfer_last_error()))
    return result


def option_words(options: Mapping[str, object]) -> Any:
    """Returns the null-terminated array of "key=value" strings. None leaves an option at its default."""
    words = [os.fsencode(f"{key}={value}") for key, value in options.items() if value is not None]
    return (c_char_p * (len(words) + 1))(*words)
