"""A model that runs with no LiteRT."""

from __future__ import annotations

import itertools
import os
import threading
import weakref
from collections.abc import Sequence
from ctypes import byref, c_float, c_int, c_size_t, c_void_p
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from glinfer._frame import Frame, describe
from glinfer._library import CTensor, api, check, option_words, text

_HOST_MEMORY = 0


@dataclass(frozen=True)
class TensorInfo:
    """An input or an output. Where `scale` is not 0, real = scale * (stored - zero_point)."""

    name: str
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    scale: float
    zero_point: int


def _fit(given: ArrayLike, tensor: TensorInfo) -> NDArray[Any]:
    """Returns the tensor's bytes. Axes of size 1 may be left out, and no integer may change."""
    array = np.asarray(given)
    if array.shape != tensor.shape and array.squeeze().shape != tuple(n for n in tensor.shape if n != 1):
        raise ValueError(f"input {tensor.name} takes {list(tensor.shape)}, not {list(array.shape)}; see Model.resize")
    if array.dtype == tensor.dtype:
        return np.ascontiguousarray(array)
    if tensor.scale and array.dtype.kind == "f":
        raise TypeError(f"input {tensor.name} is quantized: give it {tensor.dtype}, not {array.dtype}")
    converted = np.ascontiguousarray(array, tensor.dtype)
    if tensor.dtype.kind in "biu" and (converted != array).any():
        raise ValueError(f"input {tensor.name} is {tensor.dtype}, which cannot hold the values given")
    return converted


class Model:
    """One signature of a .tflite model, on the GPU. Threads that share it take turns."""

    inputs: list[TensorInfo]
    _outputs: list[TensorInfo] | None
    frame_matrix: NDArray[np.float32] | None = None
    """After a run on a Frame: the 2x3 matrix that takes (u, v, 1) in the input, from 0 to 1, to the frame's pixels."""

    def __init__(self, model: str | os.PathLike[str] | bytes, signature: str | None = None, **options: object) -> None:
        """Loads a file, or its bytes. The options are the plug-in's, such as `precision="fp16"`."""
        words = option_words(options)
        if isinstance(model, bytes):
            self._own(api.glinfer_model_from_bytes(model, c_size_t(len(model)), words))
        else:
            self._own(api.glinfer_model_load(os.fsencode(model), words))
        if signature is not None:
            self._own(api.glinfer_model_signature(self._handle, signature.encode()))
        self._lock = threading.RLock()
        self._images: dict[int, bytes] = {}  # How the inputs that take frames are compiled.
        self._forget_shapes()

    @property
    def outputs(self) -> list[TensorInfo]:
        """The outputs, for the inputs' present shapes."""
        with self._lock:
            if self._outputs is None:
                self._outputs = self._tensors(api.glinfer_model_output_count, api.glinfer_model_output)
            return self._outputs

    @property
    def device(self) -> str:
        """The name of the GPU."""
        return text(api.glinfer_model_device_name(self._handle))

    @property
    def signatures(self) -> list[str]:
        """The keys of all the file's signatures."""
        keys = (api.glinfer_model_signature_key(self._handle, i) for i in itertools.count())
        return [text(key) for key in itertools.takewhile(lambda key: key is not None, keys)]

    def resize(self, name: str | int, shape: Sequence[int]) -> None:
        """Changes the shape of the input with this name or position."""
        if not all(0 <= size < 2**31 for size in shape):
            raise ValueError(f"{list(shape)} is not a shape")
        index = name if isinstance(name, int) else self._index(name)
        with self._lock:
            check(api.glinfer_model_resize(self._handle, index, (c_int * len(shape))(*shape), len(shape)))
            self._forget_shapes()

    def reset_state(self) -> None:
        """Sets variable tensors, such as an LSTM's, to zero."""
        with self._lock:
            check(api.glinfer_model_reset_state(self._handle))

    def __call__(self, /, *inputs: ArrayLike | Frame, **named: ArrayLike | Frame) -> list[NDArray[Any]]:
        """Runs the model on its inputs, by position or by name, and returns new arrays in the order of `outputs`."""
        given = dict(enumerate(inputs)) | {self._index(name): value for name, value in named.items()}
        if not len(given) == len(inputs) + len(named) == len(self.inputs):
            raise TypeError(f"wanted one value for each input: {', '.join(tensor.name for tensor in self.inputs)}")
        with self._lock:
            # A frame is set last, since a change to any input makes the model forget it.
            arrays = {i: self._prepare_array(i, value) for i, value in given.items() if not isinstance(value, Frame)}
            frames = {i: self._prepare_frame(i, value) for i, value in given.items() if isinstance(value, Frame)}
            for i, (planes, _pixels) in frames.items():
                matrix = (c_float * 6)()
                check(api.glinfer_model_set_frame(self._handle, i, byref(planes), matrix))
                self.frame_matrix = np.array(matrix, np.float32).reshape(2, 3)
            results = [np.empty(tensor.shape, tensor.dtype) for tensor in self.outputs]
            sources = (c_void_p * len(given))(*(arrays[i].ctypes.data if i in arrays else 0 for i in range(len(given))))
            targets = (c_void_p * len(results))(*(result.ctypes.data for result in results))
            check(api.glinfer_model_run(self._handle, sources, targets))
        return results

    def _prepare_array(self, index: int, value: ArrayLike) -> NDArray[Any]:
        if self._images.pop(index, None) is not None:
            check(api.glinfer_model_bind_input(self._handle, index, _HOST_MEMORY, 0, c_size_t(0)))
        return _fit(value, self.inputs[index])

    def _prepare_frame(self, index: int, frame: Frame) -> tuple[Any, NDArray[Any]]:
        image, planes, pixels = describe(frame, self.inputs[index].shape)
        if self._images.get(index) != bytes(image):
            check(api.glinfer_model_set_image_input(self._handle, index, byref(image)))
            self._images[index] = bytes(image)
        return planes, pixels

    def _own(self, pointer: int | None) -> None:
        self._handle = c_void_p(check(pointer))
        # At exit a daemon thread may still be in a run, and the process frees everything anyway.
        weakref.finalize(self, api.glinfer_model_destroy, self._handle).atexit = False

    def _forget_shapes(self) -> None:
        self.inputs = self._tensors(api.glinfer_model_input_count, api.glinfer_model_input)
        self._outputs = None

    def _tensors(self, count: Any, get: Any) -> list[TensorInfo]:
        tensors = []
        for i in range(count(self._handle)):
            t = CTensor()
            check(get(self._handle, i, byref(t)))
            shape = tuple(t.shape[: t.rank])
            tensors.append(TensorInfo(text(t.name), np.dtype(text(t.type)), shape, t.scale, t.zero_point))
        return tensors

    def _index(self, name: str) -> int:
        names = [tensor.name for tensor in self.inputs]
        if name not in names:
            raise TypeError(f"the model has no input {name!r}; it has {', '.join(names)}")
        return names.index(name)
