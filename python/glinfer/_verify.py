"""Compares the delegate with LiteRT's CPU interpreter, in results and in time."""

from __future__ import annotations

import os
import statistics
import struct
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from glinfer._delegate import Delegate
from glinfer._library import Error

_TOLERANCES = {"fp32": 1e-3, "fp16": 2e-2, "quantized": 5e-2}
_SUBGRAPH_OUTPUTS = 8  # The field's place in the FlatBuffer's table.


@dataclass(frozen=True)
class Verification:
    """What `verify` found. Printing it gives a summary."""

    distances: dict[str, float]
    """The relative L2 distance of each output."""
    tolerance: float
    first_departure: str | None
    """The name of the first tensor past the tolerance, if an output is."""
    gpu_nodes: int
    cpu_ms: float
    gpu_ms: float

    @property
    def agrees(self) -> bool:
        return self.first_departure is None

    def __str__(self) -> str:
        lines = [f"{name}: distance {distance:.2g}" for name, distance in self.distances.items()]
        verdict = "agrees with the CPU" if self.agrees else f"departs from the CPU, first at {self.first_departure}"
        lines.append(f"{verdict} (tolerance {self.tolerance:g}), with {self.gpu_nodes} nodes on the GPU")
        lines.append(f"CPU {self.cpu_ms:.3g} ms, GPU {self.gpu_ms:.3g} ms: {self.cpu_ms / self.gpu_ms:.2g}x the speed")
        return "\n".join(lines)


def _random_input(detail: dict[str, Any], rng: np.random.Generator) -> NDArray[Any]:
    dtype, shape = np.dtype(detail["dtype"]), detail["shape"]
    if dtype.kind in "fc":
        return np.asarray(rng.random(shape), dtype)
    low, high = (np.iinfo(dtype).min, np.iinfo(dtype).max) if detail["quantization"][0] else (0, 1)
    return np.asarray(rng.integers(low, 255 if dtype == np.uint8 else high, shape, endpoint=True), dtype)


def _distance(actual: NDArray[Any], expected: NDArray[Any], zero: int) -> float:
    x, y = actual.astype(np.complex128), expected.astype(np.complex128)
    differ = (x != y) & ~(np.isnan(x) & np.isnan(y))
    if not differ.any():
        return 0.0
    with np.errstate(all="ignore"):
        return float(np.linalg.norm((x - y)[differ]) / np.linalg.norm(y[np.isfinite(y)] - zero))


def _expose_activations(content: bytes) -> bytes:
    """Returns the model with every tensor that depends on an input as an output, in the order of their nodes."""
    from ai_edge_litert import schema_py_generated as schema

    graph = schema.Model.GetRootAs(content).Subgraphs(0)
    live = set(graph.InputsAsNumpy().tolist())
    outputs: list[int] = []
    for node in map(graph.Operators, range(graph.OperatorsLength())):
        if not live.isdisjoint(map(node.Inputs, range(node.InputsLength()))):
            results = node.OutputsAsNumpy().tolist()
            outputs += results
            live.update(results)
    # The new list goes at the end of the file, so that nothing else moves.
    patched = bytearray(content) + bytes(-len(content) % 4)
    field = graph._tab.Pos + graph._tab.Offset(_SUBGRAPH_OUTPUTS)
    struct.pack_into("<I", patched, field, len(patched) - field)
    return bytes(patched) + struct.pack(f"<I{len(outputs)}i", len(outputs), *outputs)


class _Pair:
    """A model that has run once on the CPU and once through the delegate."""

    def __init__(self, content: bytes, inputs: Sequence[ArrayLike], threads: int, options: dict[str, object]) -> None:
        from ai_edge_litert.interpreter import Interpreter

        self.delegate = Delegate(**options)
        self.cpu = Interpreter(model_content=content, num_threads=threads)
        self.gpu = Interpreter(model_content=content, num_threads=threads, experimental_delegates=[self.delegate])
        details = self.cpu.get_input_details()
        if inputs and len(inputs) != len(details):
            raise TypeError(f"wanted one array for each input: {', '.join(detail['name'] for detail in details)}")
        rng = np.random.default_rng(0)
        arrays = [np.asarray(array) for array in inputs] or [_random_input(detail, rng) for detail in details]
        self._inputs = {detail["index"]: arrays[i] for i, detail in enumerate(details)}
        for interpreter in self.cpu, self.gpu:
            for index, array in self._inputs.items():
                interpreter.resize_tensor_input(index, array.shape)
            interpreter.allocate_tensors()
            self._run(interpreter)

    def distances(self) -> list[tuple[str, float]]:
        gpu, cpu = self.gpu.get_tensor, self.cpu.get_tensor
        return [
            (d["name"], _distance(gpu(d["index"]), cpu(d["index"]), d["quantization"][1]))
            for d in self.cpu.get_output_details()
            if d["shape"].all()
        ]

    def median_ms(self, interpreter: Any, seconds: float) -> float:
        times = [self._run(interpreter)]
        while (seconds := seconds - times[-1]) > 0:
            times.append(self._run(interpreter))
        return 1e3 * statistics.median(times)

    def _run(self, interpreter: Any) -> float:
        for index, array in self._inputs.items():
            interpreter.set_tensor(index, array)
        start = time.perf_counter()
        interpreter.invoke()
        return time.perf_counter() - start


def verify(
    model: str | os.PathLike[str] | bytes,
    *inputs: ArrayLike,
    tolerance: float | None = None,
    seconds: float = 1.0,
    cpu_threads: int = min(4, os.cpu_count() or 1),
    **options: object,
) -> Verification:
    """Runs a model on the CPU and through the delegate, and times each for `seconds`. Needs ai-edge-litert.

    Without `inputs` the values are random. The options are the plug-in's.
    """
    content = model if isinstance(model, bytes) else Path(model).read_bytes()
    pair = _Pair(content, inputs, cpu_threads, options)
    if not pair.delegate.nodes:
        raise Error("no node runs on the GPU, so there is nothing to compare")
    if tolerance is None:
        # The CPU rounds activations even where only the weights are quantized.
        quantized = any(t["quantization_parameters"]["scales"].size for t in pair.cpu.get_tensor_details())
        tolerance = _TOLERANCES["quantized" if quantized else str(options.get("precision") or "fp32").lower()]

    distances = pair.distances()
    departures = [name for name, distance in distances if not distance <= tolerance]
    if departures:
        inner = _Pair(_expose_activations(content), inputs, cpu_threads, options).distances()
        departures = [name for name, distance in inner if not distance <= tolerance] or departures
    cpu_ms, gpu_ms = pair.median_ms(pair.cpu, seconds), pair.median_ms(pair.gpu, seconds)
    return Verification(dict(distances), tolerance, next(iter(departures), None), pair.delegate.nodes, cpu_ms, gpu_ms)
