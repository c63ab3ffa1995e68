"""Runs TensorFlow Lite and LiteRT models on any GPU with OpenGL ES 3.1."""

from glinfer._delegate import Delegate, delegate
from glinfer._environment import environment
from glinfer._frame import Frame
from glinfer._library import LIBRARY_PATH, Error, version
from glinfer._model import Model, TensorInfo
from glinfer._verify import Verification, verify

__version__ = version()

__all__ = [
    "LIBRARY_PATH",
    "Delegate",
    "Error",
    "Frame",
    "Model",
    "TensorInfo",
    "Verification",
    "delegate",
    "environment",
    "verify",
]
