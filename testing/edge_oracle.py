"""Edge values, and the rule by which glinfer's results for them are compared with the CPU's.

The CPU has three sets of kernels, which disagree at many edges. Each element of a result is judged alone:

1. It is right if it agrees with the answer of any of the three.
2. But where the optimized kernels and XNNPACK give the same infinity or both give NaN, only that is right.

A NaN agrees with any NaN, and an infinity with itself. Zeros of either sign agree, and so do subnormal numbers, which
a GPU may flush. How near other numbers must be depends on the `Kind` of the op. Quantized values may be a stated number
of steps apart.
"""

from __future__ import annotations

import enum
import itertools
import math
import os
from collections.abc import Iterator, Sequence

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from testing import engines
from testing.net import Net, serialize
from testing.tensors import DTYPES, Array, Tensor

SEEDS = range(*map(int, os.environ.get("GLINFER_SEEDS", "0:1").split(":")))
LARGEST = float(np.finfo(np.float32).max)
LEAST_NORMAL = float(np.finfo(np.float32).tiny)
TOLERANCE = 2e-5
# Functions such as ELU and GELU subtract numbers near 1, on the CPU too.
FLOOR = 1e-6

_SIZES = [0, LEAST_NORMAL, 1e-20, 1e-9, 0.1, 0.49999997, 0.5, 0.99999994, 1, 1.0000001, 1.5, 2, 2.5, 3, 6, 7, 9, 10, 49]
_SIZES += [88, 127.5, 255, 1000, 65520, 2**23 + 1, 2**24, 1e8, 2**31, 1e20, 2.0**127, LARGEST, math.inf, math.nan]
FLOATS = np.array([sign * size for size in _SIZES for sign in (1.0, -1.0)], np.float32)
_INTEGERS = [0, 1, 2, 3, 7, 8, 15, 16, 31, 32, 33, 100, 127, 128, 255, 2**15 - 1, 2**15, 2**24 + 1, 2**31 - 1, 2**31]


class Kind(enum.Enum):
    # Every input may be any edge value, and results must be equal.
    EXACT = enum.auto()
    # Likewise, but results may differ by TOLERANCE of their size, plus FLOOR.
    CURVE = enum.auto()
    # The op adds many terms in an order of its own. Edge values come one or two at a time among ordinary ones, so that
    # the order cannot decide whether a sum overflows. Results may differ as a curve's do, plus as much as the CPU's
    # results move when each input moves by TOLERANCE of its size.
    SUM = enum.auto()


def edge_values(tensor: Tensor) -> Array:
    """Returns the edge values of a tensor's type. Its `lo` and `hi`, where set, leave out those past them."""
    dtype = np.dtype(DTYPES[tensor.type])
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind == "c":
        return FLOATS.view(dtype)
    if dtype.kind == "f":
        with np.errstate(over="ignore"):
            values = FLOATS.astype(dtype)
    else:
        limits = np.iinfo(dtype if dtype.itemsize < 8 else np.int32)
        values = np.array([*_INTEGERS, *(-n for n in _INTEGERS[1:])])
        values = values[(values >= limits.min) & (values <= limits.max)].astype(dtype)
    if tensor.lo is not None:
        values = values[values >= tensor.lo]
    if tensor.hi is not None:
        values = values[values <= tensor.hi]
    return values


def _draw(tensor: Tensor, rng: np.random.Generator, among: int | None = None) -> Array:
    """Returns a tensor's given values, or else edge values, from only `among` different ones if that is set."""
    if tensor.values is not None:
        return tensor.values
    values = edge_values(tensor)
    return np.asarray(rng.choice(rng.choice(values, among) if among else values, tensor.shape))


def _everywhere(tensors: Sequence[Tensor], rng: np.random.Generator) -> Iterator[list[Array]]:
    """Yields inputs that are full of edge values, and then ordinary numbers of many sizes."""
    free = [i for i, tensor in enumerate(tensors) if tensor.values is None]
    if 0 < len(free) <= 2 and len({tensors[i].shape for i in free}) == 1:
        grids = np.meshgrid(*(edge_values(tensors[i]) for i in free))
        size = max(math.prod(tensors[free[0]].shape), 1)
        for first in range(0, grids[0].size, size):
            inputs = [tensor.values for tensor in tensors]
            for i, grid in zip(free, grids, strict=True):
                inputs[i] = np.resize(np.roll(grid.ravel(), -first), tensors[i].shape)
            yield inputs
    for among in (None, None, None, 2, 2, 3, 3, 4):  # Few different values make ties.
        yield [_draw(tensor, rng, among) for tensor in tensors]
    for size in (1, 30, 1e4, 1e9):
        inputs = [tensor.sample(rng) for tensor in tensors]
        scales = [t.type == "FLOAT32" and t.values is None and t.lo is None for t in tensors]
        for rounding in (np.asarray, np.ceil):
            yield [np.asarray(rounding(x * np.float32(size))) if s else x for x, s in zip(inputs, scales, strict=True)]


def _scattered(tensors: Sequence[Tensor], rng: np.random.Generator) -> Iterator[list[Array]]:
    """Yields ordinary inputs whose first free tensor holds one or two edge values."""
    target = next(i for i, tensor in enumerate(tensors) if tensor.values is None)
    values = edge_values(tensors[target])
    singles = [0, LEAST_NORMAL, 1e8, -1e8, 1e18, -1e30, math.inf, -math.inf, math.nan, -math.nan]
    pairs = [(1e8, -1e8), (2**24, 1), (math.inf, -math.inf), (-math.inf, -math.inf)]
    for planted in [*([x] for x in singles), *pairs] * 2:
        inputs = [tensor.sample(rng).copy() for tensor in tensors]
        if np.isfinite(values).all():
            planted = np.clip(np.nan_to_num(planted), values.min(), values.max())
        first = rng.integers(inputs[target].size)
        inputs[target].put(range(first, first + len(planted)), planted, mode="wrap")
        yield inputs


def with_shapes(net: Net) -> bytes:
    """Returns the model with the shape of each result stored, as converters store it. XNNPACK needs them."""
    model = net.build()
    cpu = engines.Cpu(model, engines.XNNPACK if _is_mediapipe(net) else engines.OPTIMIZED)
    cpu(net.sample_inputs())
    stored = schema.ModelT.InitFromPackedBuf(model)
    for detail in cpu.interpreter.get_tensor_details():
        if detail["index"] < len(net.tensors):
            stored.subgraphs[0].tensors[detail["index"]].shape = detail["shape"].tolist()
    return serialize(stored)


def _is_mediapipe(net: Net) -> bool:
    names = {"Convolution2DTransposeBias", "MaxPoolingWithArgmax2D", "MaxUnpooling2D"}
    return any(code.customCode in names for code in net.model.operatorCodes)


class Cpus:
    """A model on each set of kernels that has its ops. Every run starts from cleared variables."""

    def __init__(self, net: Net) -> None:
        self.model = with_shapes(net)
        sets = [engines.XNNPACK] if _is_mediapipe(net) else [engines.REFERENCE, engines.OPTIMIZED, engines.XNNPACK]
        self.cpus = []
        for kernels in sets:
            try:
                self.cpus.append(engines.Cpu(self.model, kernels))
                self.cpus[-1].interpreter.allocate_tensors()
            except (ValueError, RuntimeError):
                assert kernels == engines.REFERENCE
                self.cpus.clear()

    def __call__(self, inputs: Sequence[Array]) -> list[Array]:
        """Returns each output, with the answers of the sets along a new first axis."""
        answers = []
        for cpu in self.cpus:
            cpu.interpreter.reset_all_variables()
            answers.append(cpu(inputs))
        return [np.stack([_numbers(x) for x in output]) for output in zip(*answers, strict=True)]


def _numbers(x: Array) -> Array:
    return np.stack([x.real, x.imag], -1).astype(np.float64) if x.dtype.kind == "c" else x.astype(np.float64)


def _same(a: Array, b: Array) -> Array:
    return (a == b) | (np.isnan(a) & np.isnan(b))


def is_right(ours: Array, answers: Array, allowance: Array | float = 0) -> Array:
    """Applies the rule to each element."""
    ours = _numbers(ours)
    assert ours.shape == answers.shape[1:]
    with np.errstate(invalid="ignore"):
        near = np.isfinite(answers) & (np.abs(ours - answers) <= allowance + LEAST_NORMAL)
    agrees = near | _same(ours, answers)
    optimized, xnnpack = answers[-2:][0], answers[-1]
    return np.where(~np.isfinite(xnnpack) & _same(optimized, xnnpack), agrees[-1], agrees.any(0))


def _movement(cpus: Cpus, inputs: list[Array], answers: list[Array], rng: np.random.Generator) -> list[Array]:
    """Returns how far each answer moves when the float inputs are nudged."""
    moves = [np.zeros_like(x) for x in answers]
    for _ in range(4):
        nudged = [
            np.asarray(x * (1 + TOLERANCE * rng.choice([-1, 1], x.shape)), x.dtype) if x.dtype == np.float32 else x
            for x in inputs
        ]
        with np.errstate(invalid="ignore"):
            for move, before, after in zip(moves, answers, cpus(nudged), strict=True):
                np.maximum(move, np.nan_to_num(np.abs(after - before), posinf=0), out=move)
    return moves


def describe(wrong: Array, inputs: Sequence[Array], ours: Array, answers: Array) -> list[str]:
    """Returns a line for each of the first few wrong elements."""
    lines = []
    for at in map(tuple, itertools.islice(np.argwhere(wrong), 4)):
        given = [x[at] if x.shape == wrong.shape else np.unique(x[~(np.abs(x) <= 1)])[:6] for x in inputs]
        theirs = answers[(slice(None), *at)].tolist()
        lines.append(f"at {list(map(int, at))}: {_numbers(ours)[at]} for {theirs}, from {', '.join(map(str, given))}")
    return lines


def check_edges(net: Net, kind: Kind, steps: int = 0) -> None:
    """Checks a model whose outputs are set, on many inputs with edge values."""
    cpus = Cpus(net)
    has_state = any(tensor.role == "variable" for tensor in net.tensors)
    gpu = engines.Standalone(cpus.model)
    tensors = [net.tensors[index] for index in net.graph.inputs]
    faults = []
    for inputs in (_scattered if kind == Kind.SUM else _everywhere)(tensors, net.rng):
        answers = cpus(inputs)
        moves = _movement(cpus, inputs, answers, net.rng) if kind == Kind.SUM else [0] * len(answers)
        if has_state:
            engines.checked(engines.c_api().glinfer_model_reset_state(gpu.pointer))
        for ours, theirs, move in zip(gpu(inputs), answers, moves, strict=True):
            allowance = steps
            if kind != Kind.EXACT and ours.dtype.kind in "fc":
                allowance = TOLERANCE * np.abs(theirs) + FLOOR + move
            faults += describe(~is_right(ours, theirs, allowance), inputs, ours, theirs)
    assert not faults, "\n".join(faults[:12])
