"""Seeded random graphs of mixed ops, which test fusion as well as lowering.

Every step takes values that are already in the graph, so many are shared. Steps
keep values near 1 and never branch on a computed float, so that rounding cannot
grow into a different result.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from testing.net import Net, Operand
from testing.tensors import Tensor, boolean, const, f16, f32, i8, i32, u8

SIZES = (1, 1, 2, 3, 3, 4, 4, 5, 7, 8, 12, 16, 19, 33, 64)
MOST_ELEMENTS = 30_000


@dataclasses.dataclass(frozen=True)
class Value:
    index: int
    shape: tuple[int, ...]

    @property
    def rank(self) -> int:
        return len(self.shape)


def replaced(shape: Sequence[int], axis: int, *sizes: int) -> tuple[int, ...]:
    """Returns `shape` with `sizes` in place of the one at `axis`."""
    return (*shape[:axis], *sizes, *shape[axis + 1 :])


class RandomGraph:
    """A model with float inputs and outputs."""

    def __init__(self, seed: int, steps: int) -> None:
        self.net = Net(seed)
        self.rng = np.random.default_rng(seed)
        self.values: list[Value] = []
        self.fresh([self.pick([1, 1, 2]), *self.sizes(3)] if self.chance(0.6) else self.sizes(self.between(1, 4)))
        while len(self.net.graph.operators) < steps:
            fitting = [value for value in self.values if np.prod(value.shape) <= MOST_ELEMENTS] or self.values[:1]
            x = fitting[-1] if self.chance(0.7) else self.pick(fitting)
            step, ranks = self.pick(STEPS)
            if x.rank in ranks:
                step(self, x)
        read = {index for operator in self.net.graph.operators for index in operator.inputs}
        computed = [value.index for value in self.values if value.index not in self.net.graph.inputs]
        self.net.graph.outputs = [index for index in computed if index not in read or self.chance(0.1)]

    def chance(self, probability: float) -> bool:
        return bool(self.rng.random() < probability)

    def between(self, low: int, high: int) -> int:
        return int(self.rng.integers(low, high, endpoint=True))

    def pick(self, choices: Sequence[Any]) -> Any:
        return choices[self.rng.integers(len(choices))]

    def sizes(self, count: int) -> list[int]:
        return [self.pick(SIZES) for _ in range(count)]

    def axis(self, x: Value) -> int:
        return self.between(0, x.rank - 1)

    def activation(self) -> dict[str, str]:
        return {"fused_activation_function": self.pick(["NONE", "NONE", "RELU", "RELU6", "RELU_N1_TO_1"])}

    def fresh(self, shape: Sequence[int]) -> Value:
        self.values.append(Value(self.net.add(f32(*shape)), tuple(shape)))
        return self.values[-1]

    def emit(self, op: str, inputs: Sequence[Value | Operand], shape: Sequence[int], **options: Any) -> Value:
        operands = [x.index if isinstance(x, Value) else x for x in inputs]
        self.values.append(Value(self.net.op(op, operands, out=f32(*shape), **options), tuple(map(int, shape))))
        return self.values[-1]

    def partner(self, fits: Callable[[tuple[int, ...]], bool], shape: Sequence[int]) -> Value:
        """Returns a value whose shape fits, or else a new input of `shape`."""
        found = [value for value in self.values if fits(value.shape)]
        return self.pick(found) if found and self.chance(0.85) else self.fresh(shape)

    def weights(self, shape: Sequence[int], summed: int) -> Operand:
        """Returns weights that keep a sum of `summed` products near 1, stored in one of several ways."""
        bound = 1.5 / np.sqrt(summed)
        plain = f32(*shape, lo=-bound, hi=bound)
        narrow = [f16(*shape, lo=-bound, hi=bound).const(), i8(*shape, scale=bound / 127).const()]
        stored: Tensor = self.pick([plain.const()] * 3 + [plain, *narrow])
        return stored if stored.type == "FLOAT32" else self.net.op("DEQUANTIZE", [stored], out=f32(*shape))

    def window(self, x: Value, taps: Sequence[int], dilation: int = 1) -> tuple[list[int], dict[str, Any]]:
        """Returns the height and width of the result, and the options."""
        strides = [self.pick([1, 1, 1, 2, 3]) for _ in taps]
        spans = [(tap - 1) * dilation for tap in taps]
        valid = self.chance(0.4) and spans[0] < x.shape[1] and spans[1] < x.shape[2]
        size = [(x.shape[i + 1] - 1 - valid * spans[i]) // strides[i] + 1 for i in (0, 1)]
        options = {"padding": "VALID" if valid else "SAME", "stride_h": strides[0], "stride_w": strides[1]}
        return size, options | self.activation()


# Each step, and the ranks that it takes. One that is listed twice is twice as likely.
STEPS: list[tuple[Callable[[RandomGraph, Value], Any], range]] = []


def step(least: int = 0, most: int = 5, weight: int = 1) -> Callable[[Any], None]:
    return lambda function: STEPS.extend([(function, range(least, most + 1))] * weight)


@step(weight=3)
def unary(g: RandomGraph, x: Value) -> None:
    g.emit(g.pick(["ABS", "NEG", "RELU", "TANH", "LOGISTIC", "HARD_SWISH", "ELU", "GELU", "SIN", "COS"]), [x], x.shape)


@step()
def unary_of_positives(g: RandomGraph, x: Value) -> None:
    """Is not finite in a lane or a border that wrongly holds zero."""
    positive = g.emit("EXP", [g.emit("RELU_N1_TO_1", [x], x.shape)], x.shape)
    g.emit(g.pick(["LOG", "RSQRT", "SQRT"]), [positive], x.shape)


@step(weight=5)
def binary(g: RandomGraph, x: Value) -> None:
    def fits(shape: tuple[int, ...]) -> bool:
        pairs = zip(shape[::-1], x.shape[::-1], strict=False)
        return all(1 in (a, b) or a == b for a, b in pairs) and np.prod(np.broadcast_shapes(shape, x.shape)) <= 1e5

    shape = [size if g.chance(0.6) else 1 for size in x.shape[g.between(0, x.rank) :]]
    y = g.partner(fits, shape) if g.chance(0.7) else f32(*shape).const()
    op = g.pick(["ADD", "ADD", "SUB", "MUL", "MUL", "MAXIMUM", "MINIMUM"])
    options = g.activation() if len(op) == 3 else {}
    g.emit(op, g.pick([[x, y], [y, x]]), np.broadcast_shapes(x.shape, y.shape), **options)


@step(most=4)
def select(g: RandomGraph, x: Value) -> None:
    condition = g.net.op("LESS", [i32(*x.shape[-1:]), const(0)], out=boolean(*x.shape[-1:]))
    g.emit("SELECT_V2", [condition, x, g.partner(lambda shape: shape == x.shape, ())], x.shape)


@step()
def quantize(g: RandomGraph, x: Value) -> None:
    """Rounds and saturates a new input, twice over, in steps that are exact and make no ties."""
    fine = g.net.op("QUANTIZE", [f32(*x.shape, lo=-3, hi=3)], out=i8(*x.shape, scale=1 / 64, zero=g.between(-50, 50)))
    real = g.net.op("DEQUANTIZE", [fine], out=f32(*x.shape))
    coarse = g.net.op("QUANTIZE", [real], out=u8(*x.shape, scale=15 / 64, zero=g.between(0, 9)))
    g.emit("ADD", [x, g.emit("DEQUANTIZE", [coarse], x.shape)], x.shape)


@step(most=4)
def integers(g: RandomGraph, x: Value) -> None:
    choices = i32(*x.shape, 3, lo=0, hi=3)
    best = g.net.op("ARG_MAX", [choices, const([-1])], out=i32(*x.shape), output_type="INT32")
    odd = g.net.op("FLOOR_MOD", [g.net.op("SUB", [best, i32(*x.shape[-1:])]), const(2)])
    g.emit("SUB", [x, g.emit("CAST", [odd], x.shape)], x.shape)


@step(weight=2)
def reshape(g: RandomGraph, x: Value) -> None:
    shape, rest = [], int(np.prod(x.shape))
    for _ in range(g.pick([0, 1, 2, 3, 3, 3, 4])):
        shape.append(g.pick([size for size in SIZES if rest % size == 0]))
        rest //= shape[-1]
    shape.insert(g.between(0, len(shape)), rest)
    g.emit("RESHAPE", [x, const(shape)], shape)


@step(2, weight=2)
def transpose(g: RandomGraph, x: Value) -> None:
    order = g.rng.permutation(x.rank).tolist()
    g.emit("TRANSPOSE", [x, const(order)], [x.shape[axis] for axis in order])


@step(1)
def strided_slice(g: RandomGraph, x: Value) -> None:
    starts = [g.between(0, size // 3) for size in x.shape]
    strides = [g.pick([1, 1, 1, 2, -1]) for _ in x.shape]
    starts = [start if stride > 0 else -1 - start for start, stride in zip(starts, strides, strict=True)]
    shape = [len(range(size)[a::b]) for size, a, b in zip(x.shape, starts, strides, strict=True)]
    g.emit("STRIDED_SLICE", [x, const(starts), const(starts), const(strides)], shape, end_mask=2**x.rank - 1)


@step(1, weight=2)
def pad(g: RandomGraph, x: Value) -> None:
    amounts = np.array([[min(g.pick([0, 0, 0, 1, 2, 4]), size) for _ in (0, 1)] for size in x.shape], np.int32)
    shape = x.shape + amounts.sum(axis=1)
    op = g.pick(["PAD", "PAD", "PADV2", "MIRROR_PAD"])
    options = {"mode": "SYMMETRIC"} if op == "MIRROR_PAD" else {}
    g.emit(op, [x, const(amounts), *[const(0.5)] * (op == "PADV2")], shape, **options)


@step(1, weight=2)
def concatenate(g: RandomGraph, x: Value) -> None:
    axis = g.pick([g.axis(x), x.rank - 1])

    def fits(shape: tuple[int, ...]) -> bool:
        return len(shape) == x.rank and replaced(shape, axis) == replaced(x.shape, axis)

    parts = [g.partner(fits, replaced(x.shape, axis, g.between(1, 5))) for _ in range(g.between(1, 3))]
    parts.insert(g.between(0, len(parts)), x)
    g.emit("CONCATENATION", parts, replaced(x.shape, axis, sum(part.shape[axis] for part in parts)), axis=axis)


@step(1)
def split(g: RandomGraph, x: Value) -> None:
    axis = g.axis(x)
    cut = x.shape[axis] // 2
    for start, size in ((0, cut), (cut, x.shape[axis] - cut))[cut == 0 :]:
        shape = replaced(x.shape, axis, size)
        g.emit("SLICE", [x, const(replaced([0] * x.rank, axis, start)), const(shape)], shape)


@step(1)
def tile(g: RandomGraph, x: Value) -> None:
    counts = replaced([1] * x.rank, g.axis(x), g.between(2, 3))
    g.emit("TILE", [x, const(counts)], np.multiply(x.shape, counts))


@step(1)
def gather(g: RandomGraph, x: Value) -> None:
    axis = g.axis(x)
    picks = i32(*g.sizes(g.between(0, 1)), lo=0, hi=x.shape[axis] - 1)
    g.emit("GATHER", [x, g.pick([picks, picks.const()])], replaced(x.shape, axis, *picks.shape), axis=axis)


@step(1, weight=3)
def fold(g: RandomGraph, x: Value) -> None:
    axes, keep = [g.axis(x) for _ in range(g.between(1, 2))], g.chance(0.7)
    shape = [1 if axis in axes else size for axis, size in enumerate(x.shape) if keep or axis not in axes]
    g.emit(g.pick(["MEAN", "MEAN", "REDUCE_MAX", "REDUCE_MIN"]), [x, const(axes)], shape, keep_dims=keep)


@step(1)
def softmax(g: RandomGraph, x: Value) -> None:
    g.emit("SOFTMAX", [x], x.shape, beta=1) if g.chance(0.7) else g.emit("LOG_SOFTMAX", [x], x.shape)


@step(1)
def layer_norm(g: RandomGraph, x: Value) -> None:
    column = (*x.shape[:-1], 1)
    centred = g.emit("SUB", [x, g.emit("MEAN", [x, const([-1])], column, keep_dims=True)], x.shape)
    variance = g.emit("MEAN", [g.emit("SQUARE", [centred], x.shape), const([-1])], column, keep_dims=True)
    g.emit("MUL", [centred, g.emit("RSQRT", [g.emit("ADD", [variance, const(0.1)], column)], column)], x.shape)


@step(1, weight=2)
def dense(g: RandomGraph, x: Value) -> None:
    ci, co = x.shape[-1], g.pick(SIZES)
    operands = [x, g.weights((co, ci), ci), f32(co).const()]
    g.emit("FULLY_CONNECTED", operands, (*x.shape[:-1], co), version=5, keep_num_dims=True, **g.activation())


@step(2, weight=2)
def matrix_product(g: RandomGraph, x: Value) -> None:
    ci = x.shape[-1]

    def fits(shape: tuple[int, ...]) -> bool:
        return len(shape) == x.rank and replaced(shape, x.rank - 2) == replaced(x.shape, x.rank - 2) and shape[-2] < 99

    y = g.partner(fits, (g.pick(SIZES), ci))
    product = g.emit("BATCH_MATMUL", [x, y], (*x.shape[:-1], y.shape[-2]), adj_y=True)
    g.values.pop()
    g.emit("MUL", [product, const(1 / ci)], product.shape)


@step(4, 4, weight=9)
def convolve(g: RandomGraph, x: Value) -> None:
    taps, dilation = g.pick([(1, 1), (1, 1), (3, 3), (3, 3), (2, 5)]), g.pick([1, 1, 1, 2])
    size, options = g.window(x, taps, dilation)
    options |= {"dilation_h_factor": dilation, "dilation_w_factor": dilation}
    ci = x.shape[3]
    if g.chance(0.4):
        op, co = "DEPTHWISE_CONV_2D", ci * g.pick([1, 1, 1, 2])
        weights = g.weights((1, *taps, co), np.prod(taps))
        options["depth_multiplier"] = co // ci
    else:
        op, co = "CONV_2D", g.pick(SIZES)
        weights = g.weights((co, *taps, ci), np.prod(taps) * ci)
    g.emit(op, [x, weights, f32(co).const()], (x.shape[0], *size, co), **options)


@step(4, 4)
def convolve_transposed(g: RandomGraph, x: Value) -> None:
    n, h, w, ci = x.shape
    taps, shape = g.between(2, 4), (n, 2 * h, 2 * w, g.pick(SIZES[:9]))
    weights = g.weights((shape[3], taps, taps, ci), taps * ci)
    g.emit("TRANSPOSE_CONV", [const(shape), weights, x], shape, stride_h=2, stride_w=2)


@step(4, 4, weight=2)
def pool(g: RandomGraph, x: Value) -> None:
    taps = (g.between(1, 4), g.between(1, 4))
    size, options = g.window(x, taps)
    op = g.pick(["MAX_POOL_2D", "AVERAGE_POOL_2D"])
    g.emit(op, [x], (x.shape[0], *size, x.shape[3]), filter_height=taps[0], filter_width=taps[1], **options)


@step(4, 4, weight=2)
def resize(g: RandomGraph, x: Value) -> None:
    size = g.pick([g.sizes(2), [2 * x.shape[1], 2 * x.shape[2]]])
    options = g.pick([{}, {"align_corners": True}, {"half_pixel_centers": True}])
    op = g.pick(["RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR"])
    g.emit(op, [x, const(size)], (x.shape[0], *size, x.shape[3]), **options)


@step(4, 4)
def depth_to_space(g: RandomGraph, x: Value) -> None:
    n, h, w, depth = x.shape
    if depth % 4 == 0:
        g.emit("DEPTH_TO_SPACE", [x], (n, 2 * h, 2 * w, depth // 4), block_size=2)
