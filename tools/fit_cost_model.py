"""Fits the weights of the cost model to timed kernels.

    sweep_schedules count MODEL... < timings | python tools/fit_cost_model.py

Rewrites compiler/cost/terms.inc. Every fifth run of stages is kept out of a
first fit, whose error on them is the one to trust.
"""

from __future__ import annotations

import dataclasses
import re
import sys
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import least_squares

TERMS = Path(__file__).resolve().parents[1] / "compiler/cost/terms.inc"
ROW = re.compile(r"TERM\((\w+), (\w+), ([^)]+)\)")
Floats = NDArray[np.float64]


@dataclasses.dataclass
class Timings:
    """A row of `counts` for each step, and an entry of the rest for each kernel."""

    counts: Floats
    kernel_of_step: NDArray[np.intp]
    nanoseconds: Floats
    group: NDArray[np.intp]  # Kernels of one group compute the same stages.

    @classmethod
    def read(cls, lines: Iterable[str]) -> Timings:
        rows = [line.split("\t") for line in lines]
        return cls(
            np.array([step.split() for row in rows for step in row[3:]], dtype=float),
            np.repeat(np.arange(len(rows)), [len(row) - 3 for row in rows]),
            np.array([float(row[1]) * 1e9 for row in rows]),
            np.unique([row[0] for row in rows], return_inverse=True)[1],
        )

    def predict(self, weights: Floats, resources: list[str]) -> Floats:
        """Follows StepCost in compiler/cost/cost.cc."""
        busy = {name: self.counts @ (weights * (np.array(resources) == name)) for name in set(resources)}
        serial = busy.pop("kSerial")
        steps = serial + np.sqrt(sum(time**2 for time in busy.values()))
        return np.bincount(self.kernel_of_step, steps).astype(float)

    def fit(self, start: Floats, resources: list[str], used: NDArray[np.bool_]) -> Floats:
        """Errors within a group count double, since they are what misranks schedules."""
        # Stages that were timed very often must not drown the rest.
        weight = np.minimum(1, np.sqrt(16 / np.bincount(self.group)))[self.group]

        def residuals(logs: Floats) -> Floats:
            error = np.log(self.predict(np.exp(logs), resources) / self.nanoseconds)
            shared = (np.bincount(self.group, error) / np.bincount(self.group))[self.group]
            drift = 0.6 * (logs - np.log(start))
            return np.concatenate([(weight * error)[used], (weight * (error - shared))[used], drift])

        return np.asarray(np.exp(least_squares(residuals, np.log(start), loss="soft_l1", f_scale=0.1, max_nfev=30).x))

    def report(self, name: str, predicted: Floats, used: NDArray[np.bool_]) -> None:
        error = np.abs(np.log(predicted / self.nanoseconds))[used]
        groups = [self.group == group for group in np.unique(self.group[used])]
        regret = [self.nanoseconds[g][predicted[g].argmin()] / self.nanoseconds[g].min() for g in groups]
        print(
            f"{name}: {used.sum()} kernels, off by {np.median(error):.1%} at the median and"
            f" {np.quantile(error, 0.9):.1%} at the 90th percentile;"
            f" the first pick is {np.exp(np.log(regret).mean()) - 1:.1%} slower than the best"
        )


def main() -> None:
    text = TERMS.read_text()
    names, resources, weights = (list(column) for column in zip(*ROW.findall(text), strict=True))
    start = np.array(weights, dtype=float)
    timings = Timings.read(sys.stdin)
    held_out = timings.group % 5 == 0
    timings.report("before", timings.predict(start, resources), held_out)
    timings.report("held out", timings.predict(timings.fit(start, resources, ~held_out), resources), held_out)
    fitted = dict(zip(names, timings.fit(start, resources, np.ones_like(held_out)), strict=True))
    TERMS.write_text(ROW.sub(lambda row: f"TERM({row[1]}, {row[2]}, {fitted[row[1]]:.4g})", text))


if __name__ == "__main__":
    main()
