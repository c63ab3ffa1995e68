"""The engines that the benchmark times. Each lives in a process of its own.

So one engine's driver, threads or crash cannot touch another, and a start is
as cold as a user's. A run is from input in host memory to output in host
memory, except in the "resident" mode, which leaves both on the GPU.
"""

from __future__ import annotations

import ctypes
import dataclasses
import multiprocessing
import os
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import numpy as np
from ai_edge_litert.compiled_model import CompiledModel
from ai_edge_litert.hardware_accelerator import HardwareAccelerator
from ai_edge_litert.interpreter import load_delegate
from ai_edge_litert.options import GpuOptions, Options

from testing import engines
from testing.net import Net
from testing.tensors import Array, f32

QUEUED_RUNS = 50  # In one sample of the resident mode.

# Workers are copies of one process that has done the imports and nothing else.
PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload([__name__])


@dataclasses.dataclass
class Started:
    """What an engine has to show after its first run."""

    outputs: list[Array]
    seconds: float  # From the model's bytes to that result.
    details: dict[str, float] = dataclasses.field(default_factory=dict)


# The state of a worker process: how to run its model once, in each mode.
_modes: dict[str, Callable[[], Any]] = {}
_kept: list[Array] = []  # Arrays that a mode knows only by their addresses.


def _start_interpreter(model: bytes, inputs: Sequence[Array], **arguments: Any) -> Started:
    start = time.perf_counter()
    cpu = engines.Cpu(model, engines.XNNPACK, **arguments)
    outputs = cpu(inputs)
    _modes["host"] = cpu.interpreter.invoke
    return Started(outputs, time.perf_counter() - start)


def start_xnnpack(model: bytes, inputs: Sequence[Array], threads: int) -> Started:
    return _start_interpreter(model, inputs, num_threads=threads)


def start_delegate(model: bytes, inputs: Sequence[Array], path: str, options: Mapping[str, str]) -> Started:
    return _start_interpreter(model, inputs, experimental_delegates=[load_delegate(path, options)])


def start_plugin(model: bytes, inputs: Sequence[Array], options: Mapping[str, str]) -> Started:
    delegate = engines.Delegate(strict=1, **options)
    started = _start_interpreter(model, inputs, experimental_delegates=[delegate.plugin])
    if delegate.nodes == 0:
        raise RuntimeError("no node was delegated")
    return started


def start_api(model: bytes, inputs: Sequence[Array], options: Mapping[str, str]) -> Started:
    """Runs glinfer::Model, through the C functions that forward to it."""
    start = time.perf_counter()
    gpu = engines.Standalone(model, options)
    outputs = gpu(inputs)
    seconds = time.perf_counter() - start
    api, results = engines.c_api(), [array.copy() for array in outputs]
    sources, targets = engines.addresses(inputs), engines.addresses(results)
    for i, array in enumerate(inputs):
        ctypes.memmove(engines.checked(api.glinfer_model_input_memory(gpu.pointer, i)), sources[i], array.nbytes)
    _kept.extend([*inputs, *results])
    _modes["host"] = lambda: engines.checked(api.glinfer_model_run(gpu.pointer, sources, targets))
    _modes["lent"] = lambda: engines.checked(api.glinfer_model_run(gpu.pointer, None, None))
    _modes["resident"] = lambda: gpu.resident_seconds(QUEUED_RUNS)
    summary = gpu.summary()
    details = {
        "dispatches": summary.dispatches,
        "memory": summary.activation_bytes / summary.live_bytes if summary.live_bytes else 1,
    }
    return Started(outputs, seconds, details)


def start_litert_gpu(model: bytes, inputs: Sequence[Array], half: bool) -> Started:
    """Runs LiteRT's own accelerator, unless it would leave work to the CPU."""
    details = engines.Cpu(model).interpreter.get_output_details()
    start = time.perf_counter()
    options = Options(HardwareAccelerator.GPU, gpu_options=GpuOptions(enforce_f32=not half))
    compiled = CompiledModel.from_buffer(model, options=options)
    if not compiled.is_non_cpu_fully_accelerated():
        raise RuntimeError("it does not run the whole model on the GPU")
    sources, targets = compiled.create_input_buffers(0), compiled.create_output_buffers(0)
    sizes = [(int(detail["shape"].prod()), detail["dtype"]) for detail in details]

    def run() -> list[Array]:
        for source, array in zip(sources, inputs, strict=True):
            source.write(array)
        compiled.run_by_index(0, sources, targets)
        return [target.read(*size) for target, size in zip(targets, sizes, strict=True)]

    _modes["host"] = run
    outputs = [np.reshape(array, detail["shape"]) for array, detail in zip(run(), details, strict=True)]
    return Started(outputs, time.perf_counter() - start)


def describe_device() -> dict[str, Any]:
    """Returns the name of the GPU, and what it can do at best."""
    net = Net()
    gpu = engines.Standalone(net.build(net.op("RELU", [f32(4)])))
    api, peaks = engines.c_api(), (ctypes.c_double * 3)()
    engines.checked(api.glinfer_model_peaks(gpu.pointer, peaks))
    return {
        "device": api.glinfer_model_device_name(gpu.pointer).decode(),
        "dispatch_us": peaks[0] * 1e6,
        "gb_per_s": peaks[1] / 1e9,
        "gflop_per_s": peaks[2] / 1e9,
    }


def _sample(mode: str, seconds: float, period: float) -> list[float]:
    run = _modes[mode]
    run()
    samples: list[float] = []
    end = time.perf_counter() + seconds
    while (start := time.perf_counter()) < end or not samples:
        result = run()
        elapsed = time.perf_counter() - start
        samples.append(1e3 * (result if mode == "resident" else elapsed))
        if elapsed < period:
            time.sleep(period - elapsed)
    return samples


def _use_cache(folder: str) -> None:
    os.environ["XDG_CACHE_HOME"] = folder  # The drivers' caches follow it too.


class Worker:
    """A process that holds one model in one engine."""

    def __init__(self, cache: str) -> None:
        self._pool = ProcessPoolExecutor(1, PROCESSES)
        self._pool.submit(_use_cache, cache)

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Calls one of the functions above in the process."""
        return self._pool.submit(function, *arguments).result()

    def sample(self, mode: str, seconds: float, period: float = 0) -> list[float]:
        """Returns the milliseconds of each run, one every `period` seconds."""
        return self._pool.submit(_sample, mode, seconds, period).result()

    def close(self) -> None:
        self._pool.shutdown()
