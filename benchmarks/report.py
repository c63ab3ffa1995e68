"""Turns the benchmark's results into tables and a chart.

python -m benchmarks.report results.json [chart.png]
"""

from __future__ import annotations

import csv
import json
import statistics
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

# For each model, for each engine, one figure.
Figures = Mapping[str, Mapping[str, float]]

STATED = " (stated)"


def stated_baseline() -> dict[str, dict[str, float]]:
    """Returns the figures of the peers that are in no package."""
    lines = Path(__file__).with_name("stated_baseline.csv").read_text().splitlines()
    rows = csv.DictReader(line for line in lines if not line.startswith("#"))
    return {row.pop("model"): {name + STATED: float(ms) for name, ms in row.items()} for row in rows}


def _engines(figures: Figures) -> list[str]:
    return list(dict.fromkeys(engine for row in figures.values() for engine in row))


def _markdown(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _table(figures: Figures) -> str:
    engines = _engines(figures)
    rows = [[model, *(f"{row[e]:.4g}" if e in row else "-" for e in engines)] for model, row in figures.items()]
    columns = [[row.get(engine, 0) for row in figures.values()] for engine in engines]
    means = [f"{statistics.geometric_mean(column):.4g}" if all(column) else "-" for column in columns]
    return _markdown(["Model", *engines], [*rows, ["**geometric mean**", *means]])


def _ratios(times: Figures) -> str:
    """Compares like with like, over the models that both engines ran."""
    rows = []
    for ours in (engine for engine in _engines(times) if engine.startswith("glinfer")):
        for peer in (engine for engine in _engines(times) if not engine.startswith("glinfer")):
            ratios = {model: row[peer] / row[ours] for model, row in times.items() if peer in row and ours in row}
            if ratios and all((trait in ours) == (trait in peer) for trait in ("resident", "fp16")):
                least = min(ratios, key=ratios.__getitem__)
                mean = statistics.geometric_mean(ratios.values())
                rows.append([ours, peer, str(len(ratios)), f"{mean:.2f}", f"{ratios[least]:.2f} ({least})"])
    return _markdown(["Engine", "Against", "Models", "Times as fast", "Least"], rows)


def tables(results: Mapping[str, Any]) -> str:
    """Returns all the results as Markdown."""
    clock = "held up" if results["clock_held"] else "not controlled"
    readings = sorted(set(filter(None, results["megahertz"])))
    parts = [
        f"{results['device']}; clock {clock}{f' at {readings} MHz' if readings else ''}; "
        f"one dependent dispatch costs {results['dispatch_us']:.1f} us.",
        "Median milliseconds, interleaved. Stated figures were not measured in this run: see stated_baseline.csv.",
        _table(results["ms"]),
        _ratios(results["ms"]),
    ]
    for key, title in (
        ("paced_ms", "Median milliseconds at 30 runs a second, with the clock left to the driver."),
        ("start_ms", "Milliseconds from loading to the first result. Creating the delegate is not counted."),
        ("dispatches", "Dispatches in a run."),
        ("memory", "Activation memory, over the most bytes that are alive at once."),
        ("distance", "Relative L2 distance from the CPU."),
    ):
        if any(results[key].values()):
            parts += [title, _table(results[key])]
    return "\n\n".join(parts + results["failures"])


def draw(results: Mapping[str, Any], path: Path) -> None:
    """Draws a dot for each engine's time from host to host."""
    from matplotlib.figure import Figure  # Slow to import, and needed only here.
    from matplotlib.ticker import FormatStrFormatter, LogLocator, NullFormatter

    times = results["ms"]
    figure = Figure(figsize=(9, 2 + 0.3 * len(times)), layout="constrained")
    axes = figure.subplots()
    for engine in _engines(times):
        ours = engine.startswith("glinfer")
        if "resident" not in engine and (not ours or engine.endswith("plug-in")):
            values = [row.get(engine, float("nan")) for row in times.values()]
            axes.plot(values, list(times), "o" if ours else "D", markersize=8 if ours else 5, label=engine)
    axes.set(xscale="log", xlabel="milliseconds, host to host (less is better)", title=results["device"])
    axes.xaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), major_formatter=FormatStrFormatter("%g"))
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.invert_yaxis()
    axes.grid(alpha=0.3)
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    figure.savefig(path, dpi=110)


if __name__ == "__main__":
    saved = json.loads(Path(sys.argv[1]).read_text())
    print(tables(saved))
    for chart in sys.argv[2:]:
        draw(saved, Path(chart))
