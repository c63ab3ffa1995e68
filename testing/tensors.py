"""Descriptions of the tensors in a test model.

`f32(2, 3)` is an input of seeded random values. `.const()` stores such values
in the model, and `const([1, 2])` stores given ones. An output needs no shape:
`i8(scale=0.5)`.
"""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]

# The numpy type that holds each of the schema's tensor types.
DTYPES: dict[str, Any] = {
    "FLOAT32": np.float32,
    "FLOAT16": np.float16,
    "FLOAT64": np.float64,
    "COMPLEX64": np.complex64,
    "INT64": np.int64,
    "INT32": np.int32,
    "UINT32": np.uint32,
    "INT16": np.int16,
    "UINT16": np.uint16,
    "INT8": np.int8,
    "UINT8": np.uint8,
    "INT4": np.int8,
    "INT2": np.int8,
    "BOOL": np.bool_,
    "STRING": np.bytes_,
}


@dataclasses.dataclass(frozen=True, eq=False)
class Tensor:
    """A tensor's type and shape, and where its values come from."""

    type: str
    shape: tuple[int, ...] = ()
    _: dataclasses.KW_ONLY
    lo: float | None = None  # Random values lie in [lo, hi].
    hi: float | None = None
    scale: float | Sequence[float] | Array | None = None
    zero: int | Sequence[int] | Array = 0
    axis: int = 0  # That several scales run along.
    block: int = 0  # Values of the last axis that share one of several scales.
    name: str | None = None
    sparsity: Any = None  # The schema's SparsityParametersT.
    values: Array | None = None
    role: str = "input"  # Or "constant", or "variable".

    def holding(self, values: ArrayLike) -> Tensor:
        """Returns this tensor with the given values in place of random ones."""
        array = np.asarray(values, DTYPES[self.type])
        if self.shape and self.sparsity is None:
            array = array.reshape(self.shape)
        return dataclasses.replace(self, shape=self.shape or array.shape, values=array)

    def const(self, values: ArrayLike | None = None) -> Tensor:
        """Returns this tensor as a constant of the model."""
        tensor = self if values is None else self.holding(values)
        return dataclasses.replace(tensor, role="constant")

    def variable(self) -> Tensor:
        """Returns this tensor as state that persists between runs."""
        return dataclasses.replace(self, role="variable")

    def like(self) -> Tensor:
        """Returns a tensor of this type and quantization, with no shape."""
        return Tensor(self.type, scale=self.scale, zero=self.zero)

    def sample(self, rng: np.random.Generator) -> Array:
        """Returns the given values, or else random ones."""
        if self.values is not None:
            return self.values
        dtype = np.dtype(DTYPES[self.type])
        lo, hi = self._natural_range(dtype)
        lo = lo if self.lo is None else self.lo
        hi = hi if self.hi is None else self.hi
        if dtype.kind in "iub":
            values = rng.integers(int(lo), int(hi), self.shape, endpoint=True)
            return np.asarray(values, dtype)
        real, imaginary = rng.uniform(lo, hi, (2, *self.shape))
        return np.asarray(real + 1j * imaginary if dtype.kind == "c" else real, dtype)

    def _natural_range(self, dtype: np.dtype[Any]) -> tuple[float, float]:
        if dtype.kind == "b":
            return 0, 1
        if dtype.kind not in "iu":
            return -1, 1
        if self.type == "INT4":
            return -7, 7
        limits = np.iinfo(dtype)
        if self.scale is None or dtype.itemsize > 2:
            return max(limits.min, -100), 100
        # Kernels assume that symmetric weights avoid the lowest value.
        return limits.min + (self.role == "constant"), limits.max


def _tensor(type_name: str, *shape: int, **fields: Any) -> Tensor:
    return Tensor(type_name, tuple(int(size) for size in shape), **fields)


f32 = functools.partial(_tensor, "FLOAT32")
f16 = functools.partial(_tensor, "FLOAT16")
c64 = functools.partial(_tensor, "COMPLEX64")
i64 = functools.partial(_tensor, "INT64")
i32 = functools.partial(_tensor, "INT32")
u32 = functools.partial(_tensor, "UINT32")
i16 = functools.partial(_tensor, "INT16")
u16 = functools.partial(_tensor, "UINT16")
i8 = functools.partial(_tensor, "INT8")
u8 = functools.partial(_tensor, "UINT8")
i4 = functools.partial(_tensor, "INT4")
boolean = functools.partial(_tensor, "BOOL")


def const(values: ArrayLike, dtype: Any = None) -> Tensor:
    """Returns a constant. Python's ints and floats become 32 bits wide."""
    array = np.asarray(values, dtype)
    if dtype is None and not isinstance(values, np.ndarray | np.generic):
        kind = "i" if array.size == 0 else array.dtype.kind
        array = array.astype({"i": np.int32, "f": np.float32}.get(kind, array.dtype))
    name = next(name for name, held in DTYPES.items() if held == array.dtype)
    return Tensor(name).const(array)
