"""The ways to run a model, behind one interface: inputs in, outputs out.

GLINFER_LIBRARY and GLINFER_CLI name the products, which are otherwise taken
from bazel-bin. GLINFER_OPTIONS, as in "limits=es31 storage=texture", adds
options to every run on the GPU.
"""

from __future__ import annotations

import ctypes
import functools
import os
import weakref
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType, load_delegate

from testing.tensors import Array

ROOT = Path(__file__).resolve().parent.parent
LIBRARY = Path(os.environ.get("GLINFER_LIBRARY", ROOT / "bazel-bin/delegate/libglinfer_delegate.so")).resolve()
CLI = Path(os.environ.get("GLINFER_CLI", ROOT / "bazel-bin/cli/glinfer")).resolve()
OPTIONS: dict[str, str] = dict(option.split("=", 1) for option in os.environ.get("GLINFER_OPTIONS", "").split())

# The CPU's three sets of kernels. Only XNNPACK has MediaPipe's custom ops.
REFERENCE = OpResolverType.BUILTIN_REF
OPTIMIZED = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
XNNPACK = OpResolverType.AUTO


class Cpu:
    """A model in LiteRT's interpreter. State persists from call to call."""

    def __init__(self, model: bytes, kernels: Any = OPTIMIZED, **arguments: Any) -> None:
        self.interpreter = Interpreter(model_content=model, experimental_op_resolver_type=kernels, **arguments)
        self._allocated = False

    def __call__(self, inputs: Sequence[Array]) -> list[Array]:
        """Runs the first subgraph, resized to the inputs if need be."""
        interpreter = self.interpreter
        details = interpreter.get_input_details()
        for detail, array in zip(details, inputs, strict=True):
            if tuple(detail["shape"]) != array.shape:
                interpreter.resize_tensor_input(detail["index"], array.shape)
                self._allocated = False
        if not self._allocated:
            interpreter.allocate_tensors()
            self._allocated = True
        for detail, array in zip(details, inputs, strict=True):
            if array.size:
                interpreter.set_tensor(detail["index"], array)
        interpreter.invoke()
        return [
            interpreter.get_tensor(detail["index"])
            if detail["shape"].all()
            else np.zeros(detail["shape"], detail["dtype"])
            for detail in interpreter.get_output_details()
        ]


class TensorInfo(ctypes.Structure):
    _fields_ = [
        ("name", ctypes.c_char_p),
        ("type", ctypes.c_char_p),
        ("shape", ctypes.POINTER(ctypes.c_int)),
        ("rank", ctypes.c_int),
        ("zero_point", ctypes.c_int),
        ("scale", ctypes.c_float),
        ("bytes", ctypes.c_size_t),
    ]


class Summary(ctypes.Structure):
    _fields_ = [
        ("dispatches", ctypes.c_int),
        ("weight_bytes", ctypes.c_int64),
        ("activation_bytes", ctypes.c_int64),
        ("live_bytes", ctypes.c_int64),
    ]


@functools.cache
def c_api() -> ctypes.CDLL:
    """Returns the library, whose functions delegate/c_api.h declares."""
    library = ctypes.CDLL(str(LIBRARY))
    library.glinfer_last_error.restype = ctypes.c_char_p
    library.glinfer_model_device_name.restype = ctypes.c_char_p
    library.glinfer_model_input_memory.restype = ctypes.c_void_p
    library.glinfer_model_from_bytes.restype = ctypes.c_void_p
    library.glinfer_model_signature.restype = ctypes.c_void_p
    return library


def checked(succeeded: Any) -> Any:
    """Raises the C API's last error if a call returned false or null."""
    if not succeeded:
        raise RuntimeError(c_api().glinfer_last_error().decode())
    return succeeded


class Delegate:
    """The plug-in, as the stock interpreter loads it."""

    def __init__(self, **options: Any) -> None:
        self.plugin = load_delegate(str(LIBRARY), OPTIONS | options)
        self.pointer = ctypes.c_void_p(self.plugin._get_native_delegate_pointer())

    @property
    def nodes(self) -> int:
        return int(c_api().glinfer_delegate_node_count(self.pointer))

    @property
    def partitions(self) -> int:
        return int(c_api().glinfer_delegate_partition_count(self.pointer))


class Delegated(Cpu):
    """A model in the interpreter with the delegate applied."""

    def __init__(self, model: bytes, delegate: Delegate, kernels: Any = OPTIMIZED) -> None:
        super().__init__(model, kernels, experimental_delegates=[delegate.plugin])

    @property
    def partitions(self) -> int:
        """Returns how many kernels the interpreter itself says we added to its first subgraph."""
        return sum(op["op_name"] == "DELEGATE" for op in self.interpreter._get_ops_details())


class Standalone:
    """A model run from its file through the C API, with no LiteRT."""

    def __init__(self, model: bytes, options: Mapping[str, Any] | None = None) -> None:
        words = [f"{key}={value}".encode() for key, value in {**OPTIONS, **(options or {})}.items()]
        array = (ctypes.c_char_p * (len(words) + 1))(*words)
        self._own(c_api().glinfer_model_from_bytes(model, ctypes.c_size_t(len(model)), array))

    def _own(self, handle: int | None) -> None:
        self.pointer = ctypes.c_void_p(checked(handle))
        weakref.finalize(self, c_api().glinfer_model_destroy, self.pointer)

    def __call__(self, inputs: Sequence[Array]) -> list[Array]:
        api = c_api()
        for i, array in enumerate(inputs):
            shape = (ctypes.c_int * array.ndim)(*array.shape)
            checked(api.glinfer_model_resize(self.pointer, i, shape, array.ndim))
        outputs = []
        for i in range(api.glinfer_model_output_count(self.pointer)):
            info = TensorInfo()
            checked(api.glinfer_model_output(self.pointer, i, ctypes.byref(info)))
            outputs.append(np.empty(info.shape[: info.rank], info.type.decode()))
        inputs = [np.asarray(array, order="C") for array in inputs]
        checked(api.glinfer_model_run(self.pointer, addresses(inputs), addresses(outputs)))
        return outputs

    def signature(self, key: str) -> Standalone:
        """Returns another signature of the same file, on the same device."""
        other = Standalone.__new__(Standalone)
        other._own(c_api().glinfer_model_signature(self.pointer, key.encode()))
        return other

    def resident_seconds(self, runs: int) -> float:
        """Returns the time of each of `runs` queued runs whose ends stay on the GPU."""
        seconds = ctypes.c_double()
        checked(c_api().glinfer_model_time_resident(self.pointer, runs, ctypes.byref(seconds)))
        return seconds.value

    def summary(self) -> Summary:
        summary = Summary()
        checked(c_api().glinfer_model_summary(self.pointer, ctypes.byref(summary)))
        return summary


def addresses(arrays: Sequence[Array]) -> Any:
    """Returns a C array of pointers to the arrays' data."""
    return (ctypes.c_void_p * len(arrays))(*(array.ctypes.data for array in arrays))
