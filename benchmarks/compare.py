"""Times models in glinfer and its peers, side by side.

    python -m benchmarks.compare MODEL_OR_FOLDER... --glinfer= --glinfer=precision=fp16 --out=results

An engine is timed only if its outputs agree with the CPU's. The engines take
turns in short rounds, so that drift in the machine falls on all alike.
"""

from __future__ import annotations

import argparse
import collections
import contextlib
import dataclasses
import json
import statistics
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from benchmarks import clock, contenders, report
from benchmarks.contenders import Started, Worker
from testing import agreement, engines

ROUNDS = 5
PEERS = ("litert-gpu", "litert-gpu-fp16", "xnnpack")


@dataclasses.dataclass
class Entry:
    """One engine with its settings, and the name of each mode that is timed."""

    start: Callable[..., Started]
    arguments: tuple[Any, ...]
    names: dict[str, str]
    cache: str  # Entries with the same name here share a cache folder.
    half: bool = False
    first: bool = False  # Finds the cache empty and fills it; is not timed further.

    @property
    def name(self) -> str:
        return self.names["host"]


def _options(words: Sequence[str]) -> dict[str, str]:
    return dict(word.split("=", 1) for word in words if word)


def _entries(arguments: argparse.Namespace) -> Iterator[Entry]:
    for i, text in enumerate(arguments.glinfer or [""]):
        options, name = _options(text.split(",")), f"glinfer {text}".strip()
        half, cache = options.get("precision") == "fp16", f"glinfer{i}"
        yield Entry(contenders.start_plugin, (options,), {"host": f"{name} no cache"}, cache, half, first=True)
        options = {key: value for key, value in options.items() if key != "tune"}
        yield Entry(contenders.start_plugin, (options,), {"host": f"{name} plug-in"}, cache, half)
        names = {"host": f"{name} API", "lent": f"{name} API, lent memory", "resident": f"{name} resident"}
        yield Entry(contenders.start_api, (options,), names, cache, half)
    for peer in arguments.peers:
        half = peer.endswith("fp16")
        if peer == "xnnpack":
            yield Entry(contenders.start_xnnpack, (arguments.threads,), {"host": f"XNNPACK x{arguments.threads}"}, peer)
        else:
            yield Entry(contenders.start_litert_gpu, (half,), {"host": f"LiteRT GPU fp{16 if half else 32}"}, peer)
    for path, *words in arguments.delegate:
        name = " ".join([Path(path).stem, *words])
        yield Entry(contenders.start_delegate, (path, _options(words)), {"host": name}, "delegates")


class Benchmark:
    """Measures one model after another, and gathers the figures."""

    def __init__(self, arguments: argparse.Namespace, caches: Path) -> None:
        self._arguments = arguments
        self._caches = caches
        self.results: dict[str, Any] = {"megahertz": [], "failures": []} | {
            key: collections.defaultdict(dict)
            for key in ("ms", "paced_ms", "start_ms", "dispatches", "memory", "distance")
        }

    def measure_device(self) -> None:
        with clock.held() as held, contextlib.closing(Worker(str(self._caches))) as worker:
            self.results |= worker.call(contenders.describe_device) | {"clock_held": held}

    def measure(self, paths: Sequence[Path]) -> None:
        """Starts the models at once, and times them one after another."""
        with contextlib.ExitStack() as stack:
            with clock.held():
                with ThreadPoolExecutor(len(paths)) as pool:
                    started = list(pool.map(lambda path: self._start_all(path, stack), paths))
                for path, running in zip(paths, started, strict=True):
                    self._time(path.stem, running)
            for path, running in zip(paths, started, strict=True):
                for entry, worker in running if self._arguments.paced else ():
                    paced = worker.sample("host", self._arguments.paced, period=1 / 30)
                    # The clock takes the first half to settle.
                    self.results["paced_ms"][path.stem][entry.name] = statistics.median(paced[len(paced) // 2 :])

    def _time(self, model: str, running: Sequence[tuple[Entry, Worker]]) -> None:
        samples: dict[str, list[float]] = collections.defaultdict(list)
        for _ in range(ROUNDS):
            for entry, worker in running:
                for mode, name in entry.names.items():
                    samples[name] += worker.sample(mode, self._arguments.seconds / ROUNDS)
        self.results["megahertz"].append(clock.megahertz())
        self.results["ms"][model] = {name: statistics.median(ms) for name, ms in samples.items()}
        self.results["ms"][model] |= report.stated_baseline().get(model, {})
        print(model, json.dumps(self.results["ms"][model]), file=sys.stderr, flush=True)

    def _start_all(self, path: Path, stack: contextlib.ExitStack) -> list[tuple[Entry, Worker]]:
        """Returns the engines that run the model and agree with the CPU."""
        workers = [
            (entry, stack.enter_context(contextlib.closing(Worker(str(self._cache(path, entry))))))
            for entry in _entries(self._arguments)
        ]
        model = path.read_bytes()
        inputs = agreement.sample_inputs(model, self._arguments.photo)
        expected = {half: agreement.Expectation(model, inputs, half) for half in {e.half for e, _ in workers}}
        running = []
        for entry, worker in workers:
            try:
                started = worker.call(entry.start, model, inputs, *entry.arguments)
                distance = expected[entry.half].check(started.outputs, lenient=not entry.name.startswith("glinfer"))
            except Exception as error:  # Whatever stops one engine, the others go on.
                self.results["failures"].append(f"{entry.name} is not timed on {path.stem}: {error!r}")
                continue
            if entry.start is contenders.start_api:
                for key, figure in started.details.items():
                    self.results[key][path.stem][entry.name] = figure
            elif self._arguments.together == 1:
                self.results["start_ms"][path.stem][entry.name] = started.seconds * 1e3
            if entry.first:
                worker.close()  # A driver may keep its own cache from other processes until this one ends.
            else:
                self.results["distance"][path.stem][entry.name] = distance
                running.append((entry, worker))
        return running

    def _cache(self, path: Path, entry: Entry) -> Path:
        folder = self._caches / path.stem / entry.cache
        folder.mkdir(parents=True, exist_ok=True)
        return folder


def _parse(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("models", nargs="+", type=Path, help=".tflite files, or folders of them")
    add("--glinfer", action="append", metavar="KEY=VALUE,...", help="one set of glinfer's options; may be repeated")
    add("--peers", nargs="*", choices=PEERS, default=["litert-gpu", "xnnpack"], help="default: %(default)s")
    add("--delegate", nargs="+", action="append", default=[], metavar=("PATH", "KEY=VALUE"), help="another plug-in")
    add("--threads", type=int, default=4, help="of XNNPACK; default: %(default)s")
    add("--seconds", type=float, default=0.5, help="to time each engine and mode for; default: %(default)s")
    add("--paced", type=float, default=2, help="seconds at 30 runs a second, or 0; default: %(default)s")
    add("--together", type=int, default=1, metavar="N", help="starts N models at once, and does not time their starts")
    add("--photo", type=Path, default=engines.ROOT / "build/samples/astronaut.png", help="the input of image models")
    add("--cache", type=Path, help="keeps programs and tuned schedules for later runs, whose starts are then warm")
    add("--out", type=Path, help="a folder for results.json and chart.png")
    return parser.parse_args(argv)


def main(argv: Sequence[str] | None = None) -> int:
    """Returns 1 if glinfer itself failed on a model."""
    arguments = _parse(argv)
    paths = [path for given in arguments.models for path in sorted(given.glob("*.tflite")) or [given]]
    with tempfile.TemporaryDirectory() as scratch:
        benchmark = Benchmark(arguments, (arguments.cache or Path(scratch)).resolve())
        benchmark.measure_device()
        for first in range(0, len(paths), arguments.together):
            benchmark.measure(paths[first : first + arguments.together])
            if arguments.out:  # Each time, so that an interrupted run loses little.
                arguments.out.mkdir(parents=True, exist_ok=True)
                (arguments.out / "results.json").write_text(json.dumps(benchmark.results, indent=1))
    print(report.tables(benchmark.results))
    if arguments.out:
        report.draw(benchmark.results, arguments.out / "chart.png")
    return int(any(failure.startswith("glinfer") for failure in benchmark.results["failures"]))


if __name__ == "__main__":
    sys.exit(main())
