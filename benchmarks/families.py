"""Times every op family on the GPU, and ranks the cases by how far they are from their floors.

    python -m benchmarks.families --only 'conv.*float32' --out results

A case's floor is one dispatch for each dependent step, plus the larger of its
bytes over the device's bandwidth and its arithmetic over the device's peak.
Small and awkward cases are timed only if they agree with the CPU. Processes
build and compile the cases together, and then take turns to time them.
"""

from __future__ import annotations

import argparse
import collections
import contextlib
import ctypes
import json
import math
import os
import re
import statistics
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import clock, contenders
from benchmarks.family_cases import CASES, HALF, SIZES, Case, Work, values
from testing import agreement, engines
from testing.net import Net
from testing.tensors import DTYPES

SAMPLES = 3
SAMPLE_SECONDS = 0.003
PROFILE_RUNS = 4

# A case's line of the results. One that failed has only a name and an error.
Row = dict[str, Any]

_KERNEL_CALLBACK = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_char_p, ctypes.c_double)


def floor_us(row: Row, peaks: Mapping[str, Any]) -> float:
    """Returns the least time that the case could take on a device with these peaks."""
    streaming_ns = max(row["bytes"] / peaks["gb_per_s"], row["flops"] / peaks["gflop_per_s"])
    return float(row["steps"] * peaks["dispatch_us"] + streaming_ns / 1e3)


def bytes_read(case: Case, net: Net) -> int:
    """Returns the size of the inputs, state and weights. Half precision halves only weights."""
    total = 0
    for tensor in net.tensors:  # Results have no shape here.
        halved = case.kind is HALF and tensor.role == "constant" and tensor.type == "FLOAT32"
        total += math.prod(tensor.shape or [0]) * (2 if halved else np.dtype(DTYPES[tensor.type]).itemsize)
    return total


def model_of(case: Case, scale: float = 1) -> bytes:
    """Returns a .tflite file that holds just the case."""
    net = Net()
    case.build(net, scale)
    return net.build()


class _Signature(engines.Standalone):
    """One case of a loaded model. The cases share a GL context, which is slow to make."""

    def __init__(self, model: engines.Standalone, key: str) -> None:
        self._api = engines.c_api()
        self._api.glinfer_model_signature.restype = ctypes.c_void_p
        self.pointer = ctypes.c_void_p(engines.checked(self._api.glinfer_model_signature(model.pointer, key.encode())))

    def output_bytes(self) -> int:
        infos = [engines.TensorInfo() for _ in range(self._api.glinfer_model_output_count(self.pointer))]
        for i, info in enumerate(infos):
            engines.checked(self._api.glinfer_model_output(self.pointer, i, ctypes.byref(info)))
        return sum(info.bytes for info in infos)

    def kernels(self, runs: int) -> list[tuple[float, str, str]]:
        """Returns the seconds, name and schedule of each kernel. With no runs, none is timed."""
        found = []
        each = _KERNEL_CALLBACK(lambda _, name, schedule, s: found.append((s, name.decode(), schedule.decode())))
        engines.checked(self._api.glinfer_model_profile(self.pointer, runs, each, None))
        return found


# The state of a worker process: its cases that are ready to be timed.
_ready: dict[str, _Signature] = {}


def _first_run(case: Case, net: Net, work: Work, gpu: _Signature) -> Row:
    inputs = [values(tensor) for tensor in (net.tensors[i] for i in net.graph.inputs)]
    if case.size == "large":
        engines.checked(engines.c_api().glinfer_model_run(gpu.pointer, engines.addresses(inputs), None))
    else:
        for actual, expected in zip(gpu(inputs), engines.Cpu(model_of(case))(inputs), strict=True):
            parts = np.float32 if expected.dtype.kind == "c" else expected.dtype
            distance = agreement.distance(actual.view(parts), expected.view(parts))
            if not distance <= (0 if expected.dtype == np.int32 else case.kind.tolerance):
                raise RuntimeError(f"an output is {distance:.2g} from the CPU's")
    return {
        "shapes": [array.shape for array in inputs],
        "bytes": bytes_read(case, net) + gpu.output_bytes(),
        "flops": work.flops,
        "steps": work.steps,
        "dispatches": len(gpu.kernels(0)),
    }


def _prepare(cases: Sequence[int], scale: float) -> list[Row]:
    """Compiles, runs and checks cases of one precision, which are given by their indices."""
    root = Net()
    nets = [root, *(Net(parent=root) for _ in cases[1:])]
    built = [(CASES[i], net, CASES[i].build(net, scale)) for i, net in zip(cases, nets, strict=True)]
    model = engines.Standalone(root.build(), {"precision": "fp16" if CASES[cases[0]].kind is HALF else "fp32"})
    rows = []
    for case, net, work in built:
        start = time.perf_counter()
        try:
            _ready[case.name] = gpu = _Signature(model, case.name)
            row = _first_run(case, net, work, gpu) | {"prepare_s": time.perf_counter() - start}
        except RuntimeError as error:
            row = {"error": str(error)}
        rows.append({"name": case.name} | row)
    return rows


def _time(name: str, dispatches: int) -> Row:
    gpu = _ready[name]
    gpu.resident_seconds(1)  # The GPU may have to switch to this process.
    once = gpu.resident_seconds(1)
    if once < SAMPLE_SECONDS:  # Then waiting for the GPU is much of one run's time.
        once = gpu.resident_seconds(8)
    runs = math.ceil(SAMPLE_SECONDS / once)
    samples = SAMPLES if once < 10 * SAMPLE_SECONDS else 1
    seconds = statistics.median(gpu.resident_seconds(runs) for _ in range(samples))
    kernels = gpu.kernels(PROFILE_RUNS if dispatches > 1 else 0)
    # The steps of a loop are one kernel, run many times.
    totals: dict[tuple[str, str], list[float]] = collections.defaultdict(list)
    for kernel_seconds, *key in kernels:
        totals[key[0], key[1]].append(kernel_seconds if dispatches > 1 else seconds)
    ranked = sorted(totals.items(), key=lambda item: -sum(item[1]))
    return {
        "us": seconds * 1e6,
        "kernels": [{"name": k, "schedule": s, "count": len(t), "us": sum(t) * 1e6} for (k, s), t in ranked],
    }


def _peaks(worker: contenders.Worker) -> dict[str, Any]:
    readings = [worker.call(contenders.describe_device) for _ in range(SAMPLES)]
    return {key: statistics.median_low(reading[key] for reading in readings) for key in readings[0]}


def _shares(cases: Sequence[Case], jobs: int) -> list[list[int]]:
    """Deals the cases' indices to about `jobs` workers, each of one precision."""
    shares = []
    for half in (False, True):
        alike = sorted((c for c in cases if (c.kind is HALF) == half), key=lambda c: SIZES.index(c.size))
        count = min(len(alike), math.ceil(jobs * len(alike) / len(cases)))
        shares += [[CASES.index(case) for case in alike[i::count]] for i in range(count)]
    return shares


def measure(cases: Sequence[Case], scale: float, jobs: int) -> dict[str, Any]:
    """Returns the device's peaks, and a row for each case."""
    with contextlib.ExitStack() as stack:
        cache = stack.enter_context(tempfile.TemporaryDirectory())
        held = stack.enter_context(clock.held())
        shares = _shares(cases, jobs)
        workers = [stack.enter_context(contextlib.closing(contenders.Worker(cache))) for _ in shares]
        start = time.perf_counter()
        with ThreadPoolExecutor(len(shares)) as pool:
            prepared = [pool.submit(w.call, _prepare, share, scale) for w, share in zip(workers, shares, strict=True)]
        print(f"prepared {len(cases)} cases in {time.perf_counter() - start:.1f} s", file=sys.stderr)

        timed: list[Row] = []
        for worker, share, rows in zip(workers, shares, prepared, strict=True):
            if error := rows.exception():
                timed += [{"name": CASES[i].name, "error": f"its process failed: {error}"} for i in share]
                continue
            timed += [r if "error" in r else r | worker.call(_time, r["name"], r["dispatches"]) for r in rows.result()]
        print(f"timed them by {time.perf_counter() - start:.1f} s", file=sys.stderr)
        # Last, because cases that are timed right after the peaks come out slow and erratic.
        peaks = _peaks(next((w for w, rows in zip(workers, prepared, strict=True) if not rows.exception()), workers[0]))
        timed = [row if "error" in row else row | {"floor_us": floor_us(row, peaks)} for row in timed]
        return {**peaks, "clock_held": held, "megahertz": clock.megahertz(), "cases": timed}


def table(results: Mapping[str, Any]) -> str:
    """Returns the results as Markdown, with the worst case first."""
    timed = [row for row in results["cases"] if "error" not in row]
    lines = [
        f"{results['device']}: a dispatch takes {results['dispatch_us']:.2f} us; "
        f"{results['gb_per_s']:.0f} GB/s; {results['gflop_per_s']:.0f} GFLOP/s.",
        "",
        "| Case | Times its floor | us | Floor, us | Dispatches | Slowest kernel | Its us | Its schedule |",
        "|" + "---|" * 8,
    ]
    for row in sorted(timed, key=lambda row: row["floor_us"] / row["us"]):
        kernel = row["kernels"][0]
        repeats = f", {kernel['count']} times" if kernel["count"] > 1 else ""
        lines.append(
            f"| {row['name']} | {row['us'] / row['floor_us']:.1f} | {row['us']:.1f} | {row['floor_us']:.1f} "
            f"| {row['dispatches']} | {kernel['name']}{repeats} | {kernel['us']:.1f} | {kernel['schedule']} |"
        )
    lines.append("")
    for size in SIZES:
        if ratios := [row["us"] / row["floor_us"] for row in timed if f"-{size}-" in row["name"]]:
            lines.append(
                f"- {size}: {sum(ratio <= 3 for ratio in ratios)} of {len(ratios)} within 3 times their floors; "
                f"geometric mean {statistics.geometric_mean(ratios):.2f}"
            )
    return "\n".join(lines + [f"- {row['name']} failed: {row['error']}" for row in results["cases"] if "error" in row])


def main(argv: Sequence[str] | None = None) -> int:
    """Returns 1 if a case failed."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("--only", type=re.compile, default="", metavar="REGEX", help="searched in names such as add-small-int8")
    add("--scale", type=float, default=1, help="multiplies the batch of large cases; default: %(default)s")
    add("--jobs", type=int, default=os.cpu_count(), help="processes that compile; default: %(default)s")
    add("--out", type=Path, help="a folder for families.json")
    add("--write", type=Path, metavar="FOLDER", help="only saves the cases there, as .tflite files")
    arguments = parser.parse_args(argv)
    cases = [case for case in CASES if arguments.only.search(case.name)]
    if not cases:
        parser.error(f"no case matches {arguments.only.pattern}")
    if arguments.scale <= 0 or arguments.jobs <= 0:
        parser.error("--scale and --jobs must be positive")
    if arguments.write:
        arguments.write.mkdir(parents=True, exist_ok=True)
        for case in cases:
            (arguments.write / f"{case.name}.tflite").write_bytes(model_of(case, arguments.scale))
        return 0
    results = measure(cases, arguments.scale, arguments.jobs)
    if arguments.out:
        arguments.out.mkdir(parents=True, exist_ok=True)
        (arguments.out / "families.json").write_text(json.dumps(results))
    print(table(results))
    return int(any("error" in row for row in results["cases"]))


if __name__ == "__main__":
    sys.exit(main())
