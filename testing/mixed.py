"""Pieces of models that run partly on the GPU and partly on the CPU."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from testing import engines
from testing.net import Net, Operand
from testing.oracle import assert_close
from testing.tensors import Array, Tensor, f32


def agree(gpu: Any, model: bytes, inputs: Sequence[Array], kernels: Any = engines.OPTIMIZED) -> None:
    """Checks one run of `gpu` against a new interpreter with no delegate."""
    for actual, expected in zip(gpu(inputs), engines.Cpu(model, kernels)(inputs), strict=True):
        assert_close(actual, expected)


def heavy(net: Net, x: Operand, weights: Operand = None) -> Any:
    """Adds a node that is worth a trip to the GPU, on [1, 16, 16, 16]."""
    weights = weights or f32(16, 3, 3, 16, lo=-0.1, hi=0.1).const()
    return net.op("CONV_2D", [x, weights, f32(16).const()], padding="SAME")


def on_cpu(net: Net, x: Operand, shape: tuple[int, ...] = (1, 16, 16, 16)) -> Any:
    """Adds nodes that we refuse and that keep the shape: a trip through float64."""
    return net.op("CAST", [net.op("CAST", [x], Tensor("FLOAT64", shape))], f32(*shape))


def open_input(net: Net, tensor: Tensor, *axes: int) -> int:
    """Adds an input whose `axes` are marked as resizable."""
    index = net.add(tensor)
    net.graph.tensors[index].shapeSignature = [-1 if i in axes else size for i, size in enumerate(tensor.shape)]
    return index
