"""Differential tests: glinfer against LiteRT's CPU interpreter.

    check("ADD", [f32(2, 3), f32(3).const()], fused_activation_function="RELU")

runs one op on seeded inputs three ways: on the CPU, through the delegate, and
from the file through the C API. Floats agree within `tolerance`, relative to
the value plus the tensor's root mean square; quantized values within `steps`;
all else exactly.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pytest

from testing import engines
from testing.agreement import HALF_TOLERANCE
from testing.dequantize import dequantized
from testing.net import BUILTIN_NAMES, Net, Operand
from testing.tensors import Array

HALF_PRECISION = engines.OPTIONS.get("precision") == "fp16"

# Takes the outputs of the GPU and of the CPU, and asserts that they agree.
Comparison = Callable[[list[Array], list[Array]], None]


# The ops of the models that check_net has run on the GPU and found right.
CHECKED_OPS: set[str] = set()


@functools.cache
def strict_delegate() -> engines.Delegate:
    """Returns one delegate for all tests, which saves a context for each."""
    return engines.Delegate(strict=1)


def assert_close(actual: Array, expected: Array, tolerance: float = 1e-4, steps: int = 0) -> None:
    """Compares one tensor: floats within `tolerance`, integers within `steps`."""
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    if expected.dtype.kind not in "fc":
        wrong = np.abs(actual.astype(np.int64) - expected.astype(np.int64)) > steps
        assert not wrong.any(), f"at {np.argwhere(wrong)[:4].tolist()}: {actual[wrong][:8]} for {expected[wrong][:8]}"
        return
    if HALF_PRECISION:
        tolerance = max(tolerance, HALF_TOLERANCE)
    elif expected.dtype == np.float16:
        tolerance = max(tolerance, float(np.finfo(np.float16).eps))
    finite = np.abs(expected[np.isfinite(expected)]).astype(np.float64)
    typical = np.sqrt(np.mean(finite**2)) if finite.size else 0
    np.testing.assert_allclose(actual, expected, tolerance, tolerance * typical)


def _kernels(net: Net) -> Any:
    """Returns the CPU kernels that define the model's results."""
    custom = {code.customCode for code in net.model.operatorCodes}
    if custom & {"Convolution2DTransposeBias", "MaxPoolingWithArgmax2D", "MaxUnpooling2D"}:
        return engines.XNNPACK
    quantized = any(tensor.scale is not None for tensor in net.tensors)
    return engines.REFERENCE if quantized else engines.OPTIMIZED


def check_net(
    net: Net,
    *outputs: int,
    tolerance: float = 1e-4,
    steps: int = 1,
    runs: int = 1,
    kernels: Any = None,
    oracle: bytes | Callable[[list[Array]], list[Array]] | None = None,
    compare: Comparison | None = None,
    delegate: bool = True,
) -> None:
    """Checks that the whole of a model runs on the GPU and agrees with the CPU.

    runs: how many runs, on fresh inputs, with state carried between them.
    kernels: the CPU's set of kernels, one of those in `engines`.
    oracle: an equivalent model or a function, for what the CPU cannot run.
    compare: replaces the comparison, where ties allow several right answers.
    delegate: false for what only the file reader can run.
    """
    model = net.build(*outputs)
    if not callable(oracle):
        oracle = engines.Cpu(oracle or dequantized(model), kernels or _kernels(net))
    gpus: dict[str, Callable[[list[Array]], list[Array]]] = {"the C API": engines.Standalone(model)}
    if delegate:
        gpus["the delegate"] = delegated = engines.Delegated(model, strict_delegate())
        assert delegated.partitions == 1
        assert strict_delegate().nodes >= len(net.graph.operators)

    def compare_each(actual: list[Array], expected: list[Array]) -> None:
        for index, ours, theirs in zip(net.graph.outputs, actual, expected, strict=True):
            assert_close(ours, theirs, tolerance, 0 if net.tensors[index].scale is None else steps)

    for run in range(runs):
        inputs = net.sample_inputs()
        expected = oracle(inputs)
        for name, gpu in gpus.items():
            try:
                (compare or compare_each)(gpu(inputs), expected)
            except AssertionError as error:
                error.add_note(f"in run {run} through {name}")
                raise
    CHECKED_OPS.update(code.customCode or BUILTIN_NAMES[code.builtinCode] for code in net.model.operatorCodes)


_CHECK_ARGUMENTS = ("tolerance", "steps", "runs", "kernels", "oracle", "compare", "delegate")


def single_op(op: str, inputs: Sequence[Operand], /, seed: int = 0, **arguments: Any) -> Net:
    """Returns a model of one node. The arguments are those of Net.op."""
    net = Net(seed)
    outputs = net.op(op, inputs, **arguments)
    net.graph.outputs = outputs if isinstance(outputs, list) else [outputs]
    return net


def check(op: str, inputs: Sequence[Operand], /, **arguments: Any) -> None:
    """Checks one node. Takes the arguments of Net.op and of check_net."""
    checks = {key: arguments.pop(key) for key in _CHECK_ARGUMENTS if key in arguments}
    check_net(single_op(op, inputs, **arguments), **checks)


def check_refused(reason: str, op: str, inputs: Sequence[Operand], /, **arguments: Any) -> None:
    """Checks that the file reader refuses a node, and says why: a regex."""
    net = single_op(op, inputs, **arguments)
    with pytest.raises(RuntimeError, match=reason):
        engines.Standalone(net.build())(net.sample_inputs())


def check_run_error(op: str, inputs: Sequence[Operand], /, **arguments: Any) -> None:
    """Checks that inputs which fail on the CPU fail on the GPU too."""
    net = single_op(op, inputs, **arguments)
    model, values = net.build(), net.sample_inputs()
    for engine in (engines.Cpu(model), engines.Standalone(model), engines.Delegated(model, strict_delegate())):
        with pytest.raises(RuntimeError):
            engine(values)
