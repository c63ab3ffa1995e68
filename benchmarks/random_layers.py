"""Writes heavy layers of seeded, random shapes, as data for the cost model.

python -m benchmarks.random_layers FOLDER COUNT
"""

from __future__ import annotations

import math
import random
import sys
from pathlib import Path

from benchmarks.family_cases import FLOAT, convolution
from testing.net import Net

FLOPS = 2e8, 8e9  # Enough for arithmetic, and not the dispatch, to set the time.


def main() -> None:
    folder, rng = Path(sys.argv[1]), random.Random(0)
    folder.mkdir(parents=True, exist_ok=True)
    written = 0
    while written < int(sys.argv[2]):
        side, ci, co = (round(math.exp(rng.uniform(math.log(least), math.log(160)))) for least in (7, 3, 3))
        batch, (taps, stride) = rng.choice([1, 1, 4, 8]), rng.choice([(1, 1), (1, 1), (3, 1), (3, 2), (5, 1)])
        net = Net()
        work = convolution(net, FLOAT, batch, side, side, 8 * ci, 8 * co, taps, stride)
        if FLOPS[0] <= work.flops <= FLOPS[1] and ci * co < 12_000:
            (folder / f"layer{written}.tflite").write_bytes(net.build(work.outputs))
            written += 1


if __name__ == "__main__":
    main()
