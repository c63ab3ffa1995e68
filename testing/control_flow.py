"""Builds loops, branches and resource variables into a Net."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from testing.net import Net, Operand
from testing.tensors import Tensor, boolean, const, i32

# Takes a new subgraph and its inputs, and returns its outputs.
Body = Callable[..., Sequence[int]]


def subgraph(net: Net, like: Sequence[Tensor], body: Body) -> int:
    """Adds a subgraph whose inputs have the types and shapes of `like`, and returns its number."""
    inner = Net(seed=len(net.model.subgraphs), parent=net)
    inputs = [inner.add(Tensor(tensor.type, tensor.shape)) for tensor in like]
    inner.graph.outputs = list(body(inner, *inputs))
    return inner.index


def _described(net: Net, operands: Sequence[Operand]) -> list[Tensor]:
    return [x if isinstance(x, Tensor) else net.tensors[x or 0] for x in operands]


def loop(net: Net, inputs: Sequence[Operand], condition: Body, body: Body) -> Any:
    """Adds a WHILE, and returns its outputs."""
    like = _described(net, inputs)
    indices = {"cond_subgraph_index": subgraph(net, like, condition), "body_subgraph_index": subgraph(net, like, body)}
    return net.op("WHILE", inputs, [Tensor(tensor.type, tensor.shape) for tensor in like], **indices)


def repeat(net: Net, count: Operand, inputs: Sequence[Operand], body: Body) -> Any:
    """Adds a WHILE of `count` turns. The body gets the number of the turn before the inputs."""
    return loop(
        net,
        [const(0), count, *inputs],
        lambda inner, i, n, *_: [inner.op("LESS", [i, n], boolean())],
        lambda inner, i, n, *rest: [inner.op("ADD", [i, const(1)], i32()), n, *body(inner, i, *rest)],
    )[2:]


def branch(net: Net, condition: Operand, inputs: Sequence[Operand], then: Body, otherwise: Body) -> Any:
    """Adds an IF whose outputs are like its inputs, and returns them."""
    like = _described(net, inputs)
    indices = {"then_subgraph_index": subgraph(net, like, then), "else_subgraph_index": subgraph(net, like, otherwise)}
    return net.op("IF", [condition, *inputs], [Tensor(tensor.type, tensor.shape) for tensor in like], **indices)


def _handle(net: Net, name: str) -> Any:
    return net.op("VAR_HANDLE", [], Tensor("RESOURCE"), container="", shared_name=name)


def read(net: Net, name: str, like: Tensor) -> Any:
    """Returns the present value of a resource variable."""
    return net.op("READ_VARIABLE", [_handle(net, name)], like)


def assign(net: Net, name: str, value: Operand) -> None:
    """Gives a resource variable a new value."""
    net.op("ASSIGN_VARIABLE", [_handle(net, name), value], [])


def initialize(net: Net, **values: Tensor) -> None:
    """Adds a CALL_ONCE that gives each resource variable a constant."""
    inner = Net(parent=net)
    for name, value in values.items():
        assign(inner, name, value)
    net.op("CALL_ONCE", [], [], init_subgraph_index=inner.index)
