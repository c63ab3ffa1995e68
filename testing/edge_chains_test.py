"""Random chains of elementwise ops on edge values. A chain becomes one shader, which a driver may regroup or fold.

The steps are exact, so the result must be too, unless the last step is a curve. testing/edge_oracle.py states the rule.
An element is not judged where the CPU's kernels disagree about an earlier step, since each step may follow any of them.
"""

import numpy as np
import pytest

from testing import engines
from testing.edge_oracle import FLOATS, FLOOR, LEAST_NORMAL, SEEDS, TOLERANCE, Cpus, describe, is_right
from testing.net import Net
from testing.oracle import HALF_PRECISION
from testing.tensors import boolean, const, f32, i32

pytestmark = pytest.mark.skipif(HALF_PRECISION, reason="halves round more than the rule allows")

CHAINS_FOR_EACH_SEED = 100
SHAPE = (32, 33)
UNARY = ["NEG", "ABS", "SQUARE", "SQRT", "FLOOR", "CEIL", "ROUND", "SIGN", "RELU", "RELU6"]
BINARY = ["ADD", "SUB", "MUL"] * 3 + ["DIV", "FLOOR_MOD", "MAXIMUM", "MINIMUM", "SQUARED_DIFFERENCE"]
COMPARISONS = ["EQUAL", "NOT_EQUAL", "LESS", "GREATER_EQUAL"]
CURVES = ["EXP", "LOG", "TANH", "LOGISTIC", "RSQRT", "SIN"]


def random_chain(seed):
    """Returns a net, the result of each of its steps, and whether the last is a curve."""
    net = Net(seed)
    rng = net.rng
    values = [net.add(f32(*SHAPE)) for _ in range(2)]

    def other():
        if rng.random() < 0.6:
            return values[rng.integers(len(values))]
        return const(np.float32(rng.choice(FLOATS if rng.random() < 0.5 else [0, 1, -1, 2, 0.1])))

    for _ in range(rng.integers(2, 7)):
        x, choice = values[-1], rng.random()
        if choice < 0.2:
            y = net.op(rng.choice(UNARY), [x])
        elif choice < 0.8:
            y = net.op(rng.choice(BINARY), [x, other()][:: rng.choice([1, -1])])
        elif choice < 0.9:
            holds = net.op(rng.choice(COMPARISONS), [x, other()], out=boolean())
            y = net.op("SELECT_V2", [holds, other(), x], out=f32())
        else:
            y = net.op("CAST", [net.op("CAST", [x], out=rng.choice([i32, boolean])())], out=f32())
        values.append(y)
    ends_in_curve = rng.random() < 0.3
    if ends_in_curve:
        values.append(net.op(rng.choice(CURVES), values[-1:]))
    return net, values[2:], ends_in_curve


def is_settled(answers):
    """Whether all kernels give the same bits, or NaN, and the value is not subnormal."""
    bits = np.where(np.isnan(answers), np.nan, answers).view(np.int64)
    return (bits == bits[0]).all(0) & ~((answers[0] != 0) & (np.abs(answers[0]) < LEAST_NORMAL))


@pytest.mark.parametrize("seed", range(SEEDS.start * CHAINS_FOR_EACH_SEED, SEEDS.stop * CHAINS_FOR_EACH_SEED))
def test_chain(seed):
    net, steps, ends_in_curve = random_chain(seed)
    gpu = engines.Standalone(net.build(steps[-1]))
    net.graph.outputs = steps
    cpus = Cpus(net)
    for run in range(8):
        inputs = [net.rng.choice(FLOATS, SHAPE) for _ in range(2)] if run else net.sample_inputs()
        *earlier, answers = cpus(inputs)
        (ours,) = gpu(inputs)
        right = is_right(ours, answers, TOLERANCE * np.abs(answers) + FLOOR if ends_in_curve else 0)
        wrong = np.logical_and.reduce([~right, *map(is_settled, earlier)])
        ops = [op["op_name"] for op in cpus.cpus[0].interpreter._get_ops_details()]
        assert not wrong.any(), "\n".join([str(ops), *describe(wrong, inputs, ours, answers)])
