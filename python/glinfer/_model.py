"""A model that runs with no LiteRT."""

from __future__ import annotations

import copy
import itertools
import os
import threading
import weakref
from collections.abc import Generator, Iterable, Sequence
from ctypes import CFUNCTYPE, byref, c_float, c_int, c_size_t, c_void_p
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from glinfer._frame import Frame, describe
from glinfer._library import CTensor, Error, api, check, option_words, text

_HOST_MEMORY = 0


@dataclass(frozen=True)
class TensorInfo:
    """An input or an output. Where `scale` is not 0, real = scale * (stored - zero_point)."""

    name: str
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    scale: float
    zero_point: int


def _fit(given: ArrayLike, tensor: TensorInfo, kind: str = "input") -> NDArray[Any]:
    """Returns the tensor's bytes. Axes of size 1 may be left out, and no integer may change."""
    array = np.asarray(given)
    if array.shape != tensor.shape and array.squeeze().shape != tuple(n for n in tensor.shape if n != 1):
        advice = "; see Model.resize" if kind == "input" else ""
        raise ValueError(f"{kind} {tensor.name} takes {list(tensor.shape)}, not {list(array.shape)}{advice}")
    if array.dtype == tensor.dtype:
        return np.ascontiguousarray(array)
    if tensor.scale and array.dtype.kind == "f":
        raise TypeError(f"{kind} {tensor.name} is quantized: give it {tensor.dtype}, not {array.dtype}")
    converted = np.ascontiguousarray(array, tensor.dtype)
    if tensor.dtype.kind in "biu" and (converted != array).any():
        raise ValueError(f"{kind} {tensor.name} is {tensor.dtype}, which cannot hold the values given")
    return converted


def _find(name: str, tensors: Sequence[TensorInfo], kind: str) -> int:
    names = [tensor.name for tensor in tensors]
    if name not in names:
        raise TypeError(f"the model has no {kind} {name!r}; it has {', '.join(names) or 'none'}")
    return names.index(name)


def _catch_interrupts(caught: list[BaseException]) -> Generator[int, object, None]:
    """Gives the library's question "should this run stop?" to Python, which runs its signal handlers then.

    They raise wherever Python next executes. That is inside this `try`, but would be at the very start of a function.
    """
    while True:
        try:
            while True:
                yield len(caught)
        except GeneratorExit:
            raise
        except BaseException as error:
            caught.append(error)


class Model:
    """One signature of a .tflite model, on the GPU. Threads that share it take turns."""

    inputs: list[TensorInfo]
    """The inputs that a call takes: all but those that are carried."""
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
        self._start_afresh()

    def signature(self, key: str) -> Model:
        """Returns another signature of the file, which shares this one's GPU, weights and named states."""
        with self._lock:
            other = copy.copy(self)
            other._own(api.glinfer_model_signature(self._handle, key.encode()))
            other._start_afresh()
        return other

    @property
    def outputs(self) -> list[TensorInfo]:
        """The outputs that a call returns, for the inputs' present shapes: all but those that are carried."""
        with self._lock:
            if self._outputs is None:
                self._outputs = self._tensors(api.glinfer_model_output, self._output_indices)
            return self._outputs

    @property
    def states(self) -> list[TensorInfo]:
        """What stays on the GPU from run to run: the states that `carry` made, and the model's variables."""
        with self._lock:
            return self._tensors(api.glinfer_model_state, range(api.glinfer_model_state_count(self._handle)))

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
        with self._lock:
            position = name if isinstance(name, int) else _find(name, self.inputs, "input")
            if not 0 <= position < len(self.inputs):
                raise Error(f"there is no input {position}; the model has {len(self.inputs)}")
            index = self._input_indices[position]
            check(api.glinfer_model_resize(self._handle, index, (c_int * len(shape))(*shape), len(shape)))
            self._forget_shapes()

    def carry(self, state: str | None = None, *, input: str | None = None, output: str | None = None) -> None:
        """Keeps tensors on the GPU from run to run, so that calls no longer take or return them.

        Runs read `input` from the state of this name, and leave `output` in it. With neither, they do that for
        the input and the output that have the state's name. With no arguments at all, every output goes to the
        input of its own name. A new state holds zeros, and all signatures share the names.
        """
        with self._lock:
            if input is not None or output is not None:
                return self._carry(state or input or output or "", input, output)
            inputs, outputs = ({tensor.name for tensor in tensors} for tensors in (self.inputs, self.outputs))
            names = inputs & outputs if state is None else {state} & (inputs | outputs)
            if not names:
                wanted = "output with the name of an input" if state is None else f"input or output {state!r}"
                raise TypeError(f"the model has no {wanted} left to carry; name the `input` and the `output`")
            for name in sorted(names):
                self._carry(name, name if name in inputs else None, name if name in outputs else None)

    def read_state(self, name: str) -> NDArray[Any]:
        """Returns a copy of the state with this name."""
        with self._lock:
            state = self._state(name)
            array = np.empty(state.shape, state.dtype)
            check(api.glinfer_model_read_state(self._handle, name.encode(), array.ctypes, c_size_t(array.nbytes)))
        return array

    def write_state(self, name: str, value: ArrayLike) -> None:
        """Replaces the state with this name."""
        with self._lock:
            array = _fit(value, self._state(name), "state")
            check(api.glinfer_model_write_state(self._handle, name.encode(), array.ctypes, c_size_t(array.nbytes)))

    def reset_state(self) -> None:
        """Gives each of `states` its first value again."""
        with self._lock:
            check(api.glinfer_model_reset_state(self._handle))

    def __call__(self, /, *inputs: ArrayLike | Frame, **named: ArrayLike | Frame) -> list[NDArray[Any]]:
        """Runs the model on its inputs, by position or by name, and returns new arrays in the order of `outputs`."""
        with self._lock:
            given = dict(enumerate(inputs)) | {_find(name, self.inputs, "input"): x for name, x in named.items()}
            if not len(given) == len(inputs) + len(named) == len(self.inputs):
                raise TypeError(f"wanted one value for each input: {', '.join(tensor.name for tensor in self.inputs)}")
            # A frame is set last, since a change to any input makes the model forget it.
            arrays = {i: self._prepare_array(i, value) for i, value in given.items() if not isinstance(value, Frame)}
            frames = {i: self._prepare_frame(i, value) for i, value in given.items() if isinstance(value, Frame)}
            for i, (planes, _pixels) in frames.items():
                matrix = (c_float * 6)()
                check(api.glinfer_model_set_frame(self._handle, self._input_indices[i], byref(planes), matrix))
                self.frame_matrix = np.array(matrix, np.float32).reshape(2, 3)
            results = [np.empty(tensor.shape, tensor.dtype) for tensor in self.outputs]
            sources, targets = self._sources_type(), self._targets_type()
            for i, array in arrays.items():
                sources[self._input_indices[i]] = array.ctypes.data
            for index, result in zip(self._output_indices, results):
                targets[index] = result.ctypes.data
            try:
                check(api.glinfer_model_run(self._handle, sources, targets))
            finally:
                if self._interrupts:
                    raise self._interrupts.pop() from None
        return results

    def cancel(self) -> None:
        """Makes the run that another thread has under way fail at the next turn of a loop."""
        check(api.glinfer_model_cancel(self._handle))

    def _state(self, name: str) -> TensorInfo:
        states = self.states
        return states[_find(name, states, "state")]

    def _carry(self, state: str, input: str | None, output: str | None) -> None:
        source = None if input is None else _find(input, self.inputs, "input")
        target = None if output is None else _find(output, self.outputs, "output")
        if source is not None and target is not None:
            read, written = self.inputs[source], self.outputs[target]
            if replace(read, name="") != replace(written, name=""):
                raise ValueError(f"the output {written} does not fit the input {read}")
        if target is not None:
            check(api.glinfer_model_carry_output(self._handle, self._output_indices[target], state.encode()))
            del self._output_indices[target]
            self._outputs = [tensor for i, tensor in enumerate(self.outputs) if i != target]
        if source is not None:
            check(api.glinfer_model_carry_input(self._handle, self._input_indices[source], state.encode()))
            del self._input_indices[source]
            self.inputs = [tensor for i, tensor in enumerate(self.inputs) if i != source]

    def _prepare_array(self, position: int, value: ArrayLike) -> NDArray[Any]:
        index = self._input_indices[position]
        if self._images.pop(index, None) is not None:
            check(api.glinfer_model_bind_input(self._handle, index, _HOST_MEMORY, 0, c_size_t(0)))
        return _fit(value, self.inputs[position])

    def _prepare_frame(self, position: int, frame: Frame) -> tuple[Any, NDArray[Any]]:
        index = self._input_indices[position]
        image, planes, pixels = describe(frame, self.inputs[position].shape)
        if self._images.get(index) != bytes(image):
            check(api.glinfer_model_set_image_input(self._handle, index, byref(image)))
            self._images[index] = bytes(image)
        return planes, pixels

    def _own(self, pointer: int | None) -> None:
        self._handle = c_void_p(check(pointer))
        # At exit a daemon thread may still be in a run, and the process frees everything anyway.
        weakref.finalize(self, api.glinfer_model_destroy, self._handle).atexit = False

    def _start_afresh(self) -> None:
        self.frame_matrix = None
        self._interrupts: list[BaseException] = []
        catcher = _catch_interrupts(self._interrupts)
        next(catcher)
        self._is_interrupted = CFUNCTYPE(c_int, c_void_p)(catcher.send)
        check(api.glinfer_model_set_interrupt(self._handle, self._is_interrupted, None))
        self._images: dict[int, bytes] = {}  # How the inputs that take frames are compiled.
        # The library's number for each of `inputs` and `outputs`. It also counts the tensors that are carried.
        self._input_indices = list(range(api.glinfer_model_input_count(self._handle)))
        self._output_indices = list(range(api.glinfer_model_output_count(self._handle)))
        self._sources_type = c_void_p * len(self._input_indices)
        self._targets_type = c_void_p * len(self._output_indices)
        self._forget_shapes()

    def _forget_shapes(self) -> None:
        self.inputs = self._tensors(api.glinfer_model_input, self._input_indices)
        self._outputs = None

    def _tensors(self, get: Any, indices: Iterable[int]) -> list[TensorInfo]:
        tensors = []
        for i in indices:
            t = CTensor()
            check(get(self._handle, i, byref(t)))
            shape = tuple(t.shape[: t.rank])
            tensors.append(TensorInfo(text(t.name), np.dtype(text(t.type)), shape, t.scale, t.zero_point))
        return tensors
