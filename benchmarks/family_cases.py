"""Every op family at three sizes and in several types, with the least work that each takes.

A family is a function that adds its nodes to a Net. Its sizes are the
function's last arguments, and the first of these is always a batch or a count
of rows, so that a large case can be scaled.
"""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from testing.net import Net
from testing.tensors import Array, Tensor, c64, const, f32, i8, i32

SIZES = ("small", "awkward", "large")
GROUP = 1024  # So many elements can be scanned or sorted in one step.

Sizes = tuple[int, ...]


def values(tensor: Tensor) -> Array:
    """Returns seeded values. They repeat after a million, which is quicker."""
    count = math.prod(tensor.shape)
    run = dataclasses.replace(tensor, shape=(min(count, 1_000_003),))
    return np.resize(run.sample(np.random.default_rng(count)), tensor.shape)


@dataclasses.dataclass(frozen=True)
class Kind:
    """A type of data, or "fp16" for floats that are run in half precision."""

    name: str
    tolerance: float  # Of the relative L2 distance from the CPU.

    def data(self, *shape: int) -> Tensor:
        if self.name == "int8":
            return i8(*shape, scale=1 / 128, zero=-3)
        return i32(*shape) if self.name == "int32" else f32(*shape)

    def weights(self, fan_in: int, *shape: int) -> Tensor:
        """Returns a constant whose sums of `fan_in` products stay in the range of the data."""
        bound = fan_in**-0.5
        tensor = i8(*shape, scale=bound / 128) if self.name == "int8" else f32(*shape, lo=-bound, hi=bound)
        return tensor.const(values(tensor.const()))

    def bias(self, fan_in: int, size: int) -> Tensor:
        return (i32(size, scale=fan_in**-0.5 / 128**2) if self.name == "int8" else f32(size)).const()


FLOAT, HALF, INT8, INT32 = Kind("float32", 1e-3), Kind("fp16", 2e-2), Kind("int8", 5e-2), Kind("int32", 0)


@dataclasses.dataclass
class Work:
    """A case's results, and what no implementation can avoid."""

    outputs: int | list[int]
    flops: float = 0
    steps: int = 1  # That each depend on the one before.


@dataclasses.dataclass(frozen=True)
class Case:
    family: str
    size: str
    kind: Kind
    sizes: Sizes
    function: Callable[..., Work]

    @property
    def name(self) -> str:
        return f"{self.family}-{self.size}-{self.kind.name}"

    def build(self, net: Net, scale: float = 1) -> Work:
        """Makes the case the subgraph of `net`. `scale` multiplies a large case's batch."""
        batch = math.ceil(self.sizes[0] * scale) if self.size == "large" else self.sizes[0]
        work = self.function(net, self.kind, batch, *self.sizes[1:])
        outputs = work.outputs if isinstance(work.outputs, list) else [work.outputs]
        net.signature(self.name, {f"in{i}": i for i in net.graph.inputs}, {f"out{i}": i for i in outputs})
        return work


CASES: list[Case] = []


def family(name: str, kinds: list[Kind], small: Sizes, awkward: Sizes, large: Sizes) -> Callable[[Any], Any]:
    """Adds the cases of the decorated function."""

    def add(function: Callable[..., Work]) -> Callable[..., Work]:
        for kind in kinds:
            # Where bytes are the limit, int8 needs four times the elements to leave the GPU's cache.
            batch = large[0] * (4 if kind is INT8 and HALF not in kinds else 1)
            for size, sizes in zip(SIZES, (small, awkward, (batch, *large[1:])), strict=True):
                CASES.append(Case(name, size, kind, sizes, function))
        return function

    return add


# Half precision changes only what is inside a model, so it is timed only with weights.
REAL, ANY, PRODUCTS = [FLOAT, INT8], [FLOAT, INT8, INT32], [FLOAT, HALF, INT8]
# The large ones move about 128 MB, from one input or from two.
IMAGES = (1, 16, 16, 32), (32, 37, 41, 19), (16, 128, 128, 64)
ROWS = (16, 128), (3, 100_003), (16_384, 1024)
WHOLE = (1, 16, 16, 32), (32, 37, 41, 19), (32, 128, 128, 64)


def simple(name: str, kinds: list[Kind], sizes: tuple[Sizes, ...], op: str, *constants: Any, **options: Any) -> None:
    """Adds a family of one node with one input, which bandwidth alone limits."""

    def function(net: Net, kind: Kind, *shape: int) -> Work:
        return Work(net.op(op, [kind.data(*shape), *map(const, constants)], **options))

    family(name, kinds, *sizes)(function)


simple("gelu", REAL, IMAGES, "GELU")
simple("cast", [INT32], IMAGES, "CAST", out=f32())
simple("quantize", [FLOAT], WHOLE, "QUANTIZE", out=INT8.data())
simple("dequantize", [INT8], (*IMAGES[:2], (6, 128, 128, 64)), "DEQUANTIZE", out=f32())
simple("transpose_to_nchw", REAL, IMAGES, "TRANSPOSE", [0, 3, 1, 2])
simple("transpose_outer", REAL, IMAGES, "TRANSPOSE", [0, 2, 1, 3])
simple("transpose_matrix", [FLOAT], ROWS, "TRANSPOSE", [1, 0])
simple("pad", REAL, IMAGES, "PAD", [[0, 0], [1, 2], [1, 2], [0, 0]])
simple("reverse", [FLOAT], IMAGES, "REVERSE_V2", [3])
simple(
    "depth_to_space", [FLOAT], ((1, 16, 16, 32), (32, 37, 41, 12), (16, 128, 128, 64)), "DEPTH_TO_SPACE", block_size=2
)
simple("sum_inner", [FLOAT, INT32], (*ROWS[:2], (32_768, 1024)), "SUM", [1])
simple("max_outer", REAL, ((128, 16), (100_003, 3), (32_768, 1024)), "REDUCE_MAX", [0])
simple("mean_spatial", REAL, WHOLE, "MEAN", [1, 2])
simple("sum_all", [FLOAT], WHOLE, "SUM", [0, 1, 2, 3])
simple("argmax_rows", REAL, (*ROWS[:2], (32_768, 1024)), "ARG_MAX", 1, out=i32(), output_type="INT32")
simple("argmax_channels", [FLOAT], WHOLE, "ARG_MAX", 3, out=i32(), output_type="INT32")
simple("softmax_rows", [FLOAT], ROWS, "SOFTMAX", beta=1.0)
simple("softmax_channels", [FLOAT], IMAGES, "SOFTMAX", beta=1.0)
simple("softmax_channels", [INT8], IMAGES, "SOFTMAX", beta=4.0, out=i8(scale=1 / 256, zero=-128))
simple("l2_norm", [FLOAT], ROWS, "L2_NORMALIZATION")
simple("max_pool", REAL, WHOLE, "MAX_POOL_2D", filter_height=3, filter_width=3, stride_h=2, stride_w=2)
simple("average_pool", REAL, IMAGES, "AVERAGE_POOL_2D", filter_height=3, filter_width=3)


@family("add", ANY, *IMAGES)
def _add(net: Net, kind: Kind, *shape: int) -> Work:
    return Work(net.op("ADD", [kind.data(*shape), kind.data(*shape)]))


@family("broadcast", ANY, *IMAGES)
def _broadcast(net: Net, kind: Kind, n: int, h: int, w: int, c: int) -> Work:
    return Work(net.op("MUL", [kind.data(n, h, w, c), kind.data(n, 1, 1, c)]))


@family("concat", REAL, (1, 16, 16, 16), (32, 37, 41, 7), (16, 128, 128, 32))
def _concat(net: Net, kind: Kind, *shape: int) -> Work:
    return Work(net.op("CONCATENATION", [kind.data(*shape), kind.data(*shape)], axis=3))


@family("gather_rows", REAL, (16, 128), (30_001, 19), (65_536, 256))
@family("gather_elements", [FLOAT], (1024, 1), (100_003, 1), (4_000_000, 1))
def _gather(net: Net, kind: Kind, rows: int, width: int) -> Work:
    indices = i32(rows).holding(np.random.default_rng(0).permutation(rows))
    return Work(net.op("GATHER", [kind.data(rows, width), indices]))


@family("resize_bilinear", REAL, (1, 8, 8, 32, 16, 16), (32, 37, 41, 3, 101, 67), (8, 128, 128, 64, 256, 256))
def _bilinear(net: Net, kind: Kind, n: int, h: int, w: int, c: int, *size: int) -> Work:
    return Work(net.op("RESIZE_BILINEAR", [kind.data(n, h, w, c), const(size)], half_pixel_centers=True))


@family("resize_nearest", [FLOAT], (1, 8, 8, 32, 16, 16), (32, 37, 41, 3, 101, 67), (8, 128, 128, 64, 256, 256))
def _nearest(net: Net, kind: Kind, n: int, h: int, w: int, c: int, *size: int) -> Work:
    return Work(net.op("RESIZE_NEAREST_NEIGHBOR", [kind.data(n, h, w, c), const(size)]))


@family("layer_norm", [FLOAT, HALF], (16, 128), (6304, 77), (16_384, 1024))
def _layer_norm(net: Net, kind: Kind, rows: int, width: int) -> Work:
    x = net.add(kind.data(rows, width))
    mean = net.op("MEAN", [x, const([1])], keep_dims=True)
    variance = net.op("MEAN", [net.op("SQUARED_DIFFERENCE", [x, mean]), const([1])], keep_dims=True)
    gain = net.op("MUL", [net.op("RSQRT", [net.op("ADD", [variance, const(1e-5)])]), f32(width).const()])
    return Work(net.op("ADD", [net.op("MUL", [net.op("SUB", [x, mean]), gain]), f32(width).const()]))


@family("depthwise_3x3", PRODUCTS, (1, 16, 16, 32, 3), (32, 37, 41, 19, 3), (32, 128, 128, 64, 3))
@family("depthwise_7x7", [FLOAT], (1, 14, 14, 32, 7), (1, 3001, 9, 19, 7), (32, 56, 56, 192, 7))
def _depthwise(net: Net, kind: Kind, n: int, h: int, w: int, c: int, k: int) -> Work:
    operands = [kind.data(n, h, w, c), kind.weights(k * k, 1, k, k, c), kind.bias(k * k, c)]
    return Work(net.op("DEPTHWISE_CONV_2D", operands), 2 * n * h * w * c * k * k)


@family("conv_3x3", PRODUCTS, (1, 14, 14, 16, 16, 3, 1), (32, 19, 23, 37, 43, 3, 1), (16, 64, 64, 256, 256, 3, 1))
@family("conv_1x1", PRODUCTS, (1, 14, 14, 32, 32, 1, 1), (1, 20_011, 1, 67, 131, 1, 1), (32, 64, 64, 512, 512, 1, 1))
@family("conv_stem", PRODUCTS, (1, 32, 32, 3, 16, 3, 2), (32, 75, 75, 3, 21, 5, 2), (16, 448, 448, 3, 64, 7, 2))
def convolution(net: Net, kind: Kind, n: int, h: int, w: int, ci: int, co: int, k: int, stride: int) -> Work:
    fan_in = k * k * ci
    operands = [kind.data(n, h, w, ci), kind.weights(fan_in, co, k, k, ci), kind.bias(fan_in, co)]
    pixels = n * math.ceil(h / stride) * math.ceil(w / stride)
    return Work(net.op("CONV_2D", operands, stride_h=stride, stride_w=stride), 2 * pixels * co * fan_in)


@family("conv_transposed", PRODUCTS, (1, 8, 8, 16, 16, 2), (32, 13, 17, 37, 21, 3), (16, 64, 64, 256, 128, 4))
def _transposed(net: Net, kind: Kind, n: int, h: int, w: int, ci: int, co: int, k: int) -> Work:
    operands = [const([n, 2 * h, 2 * w, co]), kind.weights(k * k * ci, co, k, k, ci), kind.data(n, h, w, ci)]
    output = net.op("TRANSPOSE_CONV", operands, out=kind.data(), stride_h=2, stride_w=2)
    return Work(output, 2 * n * h * w * co * k * k * ci)


@family("conv_3d", [FLOAT, HALF], (1, 4, 8, 8, 8, 8), (3, 11, 19, 23, 13, 21), (5, 16, 32, 32, 128, 128))
def _convolution_3d(net: Net, kind: Kind, n: int, d: int, h: int, w: int, ci: int, co: int) -> Work:
    operands = [kind.data(n, d, h, w, ci), kind.weights(27 * ci, 3, 3, 3, ci, co), kind.bias(27 * ci, co)]
    return Work(net.op("CONV_3D", operands), 2 * n * d * h * w * co * 27 * ci)


@family("dense", PRODUCTS, (8, 128, 64), (32, 4099, 1001), (8192, 2048, 2048))
@family("dense_one_row", PRODUCTS, (1, 256, 128), (1, 100_003, 7), (1, 4096, 8192))
def _dense(net: Net, kind: Kind, rows: int, ci: int, co: int) -> Work:
    operands = [kind.data(rows, ci), kind.weights(ci, co, ci), kind.bias(ci, co)]
    return Work(net.op("FULLY_CONNECTED", operands, version=12), 2 * rows * ci * co)


@family("matmul", PRODUCTS, (2, 32, 32, 32, 0), (32, 197, 197, 51, 0), (4, 2048, 2048, 2048, 0))
@family("matmul_adjoint", [FLOAT], (2, 32, 32, 32, 1), (32, 197, 51, 197, 1), (32, 1024, 1024, 1024, 1))
def _matmul(net: Net, kind: Kind, batch: int, m: int, k: int, n: int, adjoint: int) -> Work:
    operands = [kind.data(batch, m, k), kind.data(batch, n, k) if adjoint else kind.data(batch, k, n)]
    out = i8(scale=k**0.5 / 128) if kind is INT8 else f32()
    return Work(net.op("BATCH_MATMUL", operands, out=out, adj_y=bool(adjoint)), 2 * batch * m * k * n)


def scan_steps(length: int) -> int:
    """Each further level of groups adds a step up, to their totals, and a step down."""
    return 1 if length <= GROUP else 2 + scan_steps(math.ceil(length / GROUP))


def sort_steps(length: int) -> int:
    """One step sorts the groups, and each further one merges pairs."""
    return 1 + (math.ceil(length / GROUP) - 1).bit_length()


@family("scan_inner", [FLOAT, INT32], (16, 128, 1), (3, 100_003, 1), (4096, 4096, 1))
@family("scan_outer", [FLOAT], (1, 32, 64), (3, 2049, 19), (16, 1024, 1024))
def _scan(net: Net, kind: Kind, rows: int, length: int, width: int) -> Work:
    return Work(net.op("CUMSUM", [kind.data(rows, length, width), const(1)]), steps=scan_steps(length))


@family("top_k", REAL, (1, 1000, 5), (3, 30_001, 70), (1024, 32_000, 40))
@family("sort", [FLOAT, INT32], (4, 128, 128), (3, 10_007, 10_007), (256, 16_384, 16_384))
def _top_k(net: Net, kind: Kind, rows: int, length: int, k: int) -> Work:
    outputs = net.op("TOPK_V2", [kind.data(rows, length), const(k)], out=[kind.data(), i32()])
    return Work(outputs, rows * length * math.log2(k), sort_steps(length))


@family("scatter", [FLOAT, INT32], (16, 32), (3001, 19), (65_536, 256))
def _scatter(net: Net, kind: Kind, rows: int, width: int) -> Work:
    operands = [i32(rows, 1, lo=0, hi=rows - 1), kind.data(rows, width), const([rows, width])]
    return Work(net.op("SCATTER_ND", operands, out=kind.data()))


@family("lstm", [FLOAT, HALF], (1, 8, 32, 32), (32, 51, 39, 67), (256, 32, 1024, 1024))
def _lstm(net: Net, kind: Kind, batch: int, steps: int, ci: int, cells: int) -> Work:
    weights = [kind.weights(fan_in, cells, fan_in) for fan_in in [ci] * 4 + [cells] * 4]
    biases, states = [kind.bias(ci, cells)] * 4, [f32(batch, cells).variable()] * 2
    operands = [kind.data(batch, steps, ci), *weights, *[None] * 3, *biases, None, None, *states, *[None] * 4]
    output = net.op("UNIDIRECTIONAL_SEQUENCE_LSTM", operands, fused_activation_function="TANH")
    return Work(output, 8 * batch * steps * cells * (ci + cells), steps)


@family("fft_rows", [FLOAT], (4, 1, 256), (301, 1, 512), (4096, 1, 4096))
@family("fft_2d", [FLOAT], (1, 32, 32), (3, 8, 8192), (64, 512, 512))
def _fourier(net: Net, kind: Kind, batch: int, h: int, w: int) -> Work:
    output = net.op("RFFT2D", [kind.data(batch, h, w), const([h, w])], out=c64())
    return Work(output, 2.5 * batch * h * w * math.log2(h * w))
