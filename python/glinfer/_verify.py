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

from glinfer import _tolerances
from glinfer._delegate import Delegate
from glinfer._library import Error

# The places of fields in the FlatBuffer's tables.
_MODEL_SUBGRAPHS = 8
_SUBGRAPH_OUTPUTS = 8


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
    caveat: str | None = None
    """Why the comparison proves little, if the inputs were random."""

    @property
    def agrees(self) -> bool:
        return self.first_departure is None

    def __str__(self) -> str:
        lines = [f"{name}: distance {distance:.2g}" for name, distance in self.distances.items()]
        verdict = "agrees with the CPU" if self.agrees else f"departs from the CPU, first at {self.first_departure}"
        lines.append(f"{verdict} (tolerance {self.tolerance:g}), with {self.gpu_nodes} nodes on the GPU")
        lines.append(f"CPU {self.cpu_ms:.3g} ms, GPU {self.gpu_ms:.3g} ms: {self.cpu_ms / self.gpu_ms:.2g}x the speed")
        return "\n".join([*lines, self.caveat] if self.caveat else lines)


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


def _with_signature_first(content: bytes, key: str | None) -> bytes:
    """Returns the model with the signature's subgraph and the first exchanged. No op calls either by its number."""
    from ai_edge_litert import schema_py_generated as schema

    if key is None:
        return content
    model = schema.Model.GetRootAs(content)
    signatures = map(model.SignatureDefs, range(model.SignatureDefsLength()))
    subgraphs = {signature.SignatureKey().decode(): signature.SubgraphIndex() for signature in signatures}
    if key not in subgraphs:
        raise Error(f"the model has no signature {key}; it has: {', '.join(subgraphs) or 'none'}")
    patched = bytearray(content)
    start = model._tab.Vector(model._tab.Offset(_MODEL_SUBGRAPHS))
    for place, subgraph in (0, subgraphs[key]), (subgraphs[key], 0):
        entry = start + 4 * place
        struct.pack_into("<I", patched, entry, model.Subgraphs(subgraph)._tab.Pos - entry)
    return bytes(patched)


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
    """A model that has run once through the delegate, and its `reference` that has run once on the CPU."""

    def __init__(
        self, content: bytes, reference: bytes, inputs: Sequence[ArrayLike], threads: int, options: dict[str, object]
    ) -> None:
        from ai_edge_litert.interpreter import Interpreter

        self.delegate = Delegate(**options)
        self.cpu = Interpreter(model_content=reference, num_threads=threads)
        self.gpu = Interpreter(model_content=content, num_threads=threads, experimental_delegates=[self.delegate])
        details = self.cpu.get_input_details()
        if inputs and len(inputs) != len(details):
            raise TypeError(f"wanted one array for each input: {', '.join(detail['name'] for detail in details)}")
        rng = np.random.default_rng(0)
        arrays = [np.asarray(array) for array in inputs] or [_random_input(detail, rng) for detail in details]
        self._inputs = {detail["index"]: arrays[i] for i, detail in enumerate(details)}
        self.start(self.cpu)
        self.start(self.gpu)

    def start(self, interpreter: Any) -> Any:
        for index, array in self._inputs.items():
            interpreter.resize_tensor_input(index, array.shape)
        interpreter.allocate_tensors()
        self._run(interpreter)
        return interpreter

    def quantizes_activations(self) -> bool:
        computed = {int(i) for node in self.cpu._get_ops_details() for i in node["outputs"]}
        return any(t["index"] in computed and t["quantization"][0] for t in self.cpu.get_tensor_details())

    def why_random_proves_little(self, agrees: bool) -> str | None:
        if not agrees:
            return "the inputs were random, and on noise a near tie can fall either way: give real ones"
        if any(np.dtype(d["dtype"]) in (np.int32, np.int64) for d in self.cpu.get_input_details()):
            return "the inputs were random, with indices of only 0 or 1, which proves little: give real ones"
        for detail in self.cpu.get_output_details():
            values = self.cpu.get_tensor(detail["index"]) if detail["shape"].all() else np.zeros(0)
            if values.size > 1 and np.unique(values, return_counts=True)[1].max() > 0.9 * values.size:
                return f"random inputs left {detail['name']} nearly constant, which proves little: give real ones"
        return None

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
    signature: str | None = None,
    tolerance: float | None = None,
    seconds: float = 1.0,
    cpu_threads: int = min(4, os.cpu_count() or 1),
    **options: object,
) -> Verification:
    """Runs a model on the CPU and through the delegate, and times each for `seconds`. Needs ai-edge-litert.

    Without `inputs` the values are random. The options are the plug-in's.
    """
    from ai_edge_litert.interpreter import Interpreter

    from glinfer._dequantize import dequantized

    content = model if isinstance(model, bytes) else Path(model).read_bytes()
    content = _with_signature_first(content, signature)
    # With integer weights the CPU rounds float activations too, and so is further from the truth than the GPU.
    reference = dequantized(content)
    pair = _Pair(content, reference, inputs, cpu_threads, options)
    if not pair.delegate.nodes:
        raise Error("no node runs on the GPU, so there is nothing to compare")
    if tolerance is None:
        quantized = pair.quantizes_activations()
        half = str(options.get("precision")).lower() == "fp16"
        tolerance = _tolerances.QUANTIZED if quantized else _tolerances.FP16 if half else _tolerances.FP32

    distances = pair.distances()
    departures = [name for name, distance in distances if not distance <= tolerance]
    if departures:
        inner = _Pair(
            _expose_activations(content), _expose_activations(reference), inputs, cpu_threads, options
        ).distances()
        departures = [name for name, distance in inner if not distance <= tolerance] or departures
    caveat = None if inputs else pair.why_random_proves_little(not departures)
    cpu = pair.cpu if reference is content else pair.start(Interpreter(model_content=content, num_threads=cpu_threads))
    cpu_ms, gpu_ms = pair.median_ms(cpu, seconds), pair.median_ms(pair.gpu, seconds)
    return Verification(
        dict(distances), tolerance, next(iter(departures), None), pair.delegate.nodes, cpu_ms, gpu_ms, caveat
    )
