"""Random graphs against the CPU interpreter.

GLINFER_SEEDS=FIRST:LAST runs other seeds than the few of a quick run.
"""

import os

import numpy as np
import pytest

from testing import engines
from testing.agreement import HALF_TOLERANCE
from testing.oracle import HALF_PRECISION, check_net
from testing.random_graph import RandomGraph

SEEDS = range(*map(int, os.environ.get("GLINFER_SEEDS", "0:40").split(":")))
TOLERANCE = HALF_TOLERANCE if HALF_PRECISION else 1e-4


def compare(actual, expected):
    """Values are near 1, so a result that cancels to nearly 0 is no more exact than that."""
    for ours, theirs in zip(actual, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, TOLERANCE, TOLERANCE * max(1, np.abs(theirs).max()), strict=True)


@pytest.mark.parametrize("seed", SEEDS)
def test_random_graph(seed):
    net = RandomGraph(seed, steps=4 + seed % 17).net
    # Both front ends compile the same graph, so the delegate takes only some.
    check_net(net, kernels=engines.REFERENCE, compare=compare, delegate=seed % 8 == 0)
