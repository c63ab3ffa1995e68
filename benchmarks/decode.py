"""Times a language model from Python, host to host, with its cache on the GPU and its logits read back.

python -m benchmarks.decode MODEL.tflite [option=value ...]

The model has the signatures `decode` and `prefill_N`, as LiteRT's converter for PyTorch writes them. The glinfer
package must be installed.
"""

from __future__ import annotations

import contextlib
import re
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import glinfer
import numpy as np
from numpy.typing import NDArray

POSITIONS = (64, 1000)
PROMPT = 128
SECONDS = 0.7  # For each measurement, after as long again to warm up.


def inputs_at(model: glinfer.Model, first: int) -> list[NDArray[Any]]:
    """Returns the inputs for tokens from position `first` on."""
    (count,) = next(tensor.shape for tensor in model.inputs if tensor.name == "input_pos")
    positions = np.arange(first, first + count)
    arrays = []
    for tensor in model.inputs:
        if tensor.name == "mask":
            visible = np.arange(tensor.shape[-1]) <= positions[:, None]
            values = visible if tensor.dtype == bool else np.where(visible, 0, -1e9)
        else:
            values = {"input_pos": positions, "tokens": positions % 100}[tensor.name]
        arrays.append(values.astype(tensor.dtype).reshape(tensor.shape))
    return arrays


def median_milliseconds(work: Callable[[], object]) -> float:
    """Returns the time of one call."""
    for _ in ("warming up", "measuring"):
        times: list[float] = []
        while sum(times) < SECONDS:
            start = time.perf_counter()
            work()
            times.append(time.perf_counter() - start)
    return 1e3 * statistics.median(times)


def host_megabytes(field: str) -> int:
    """Returns one line of the kernel's account of this process."""
    return int(re.findall(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[0]) // 1024


def gpu_megabytes() -> int | None:
    """Returns the memory that all processes use on the first GPU, where the driver tells it."""
    if shutil.which("nvidia-smi") is None:
        return None
    command = ["nvidia-smi", "--id=0", "--query-gpu=memory.used", "--format=csv,noheader,nounits"]
    with contextlib.suppress(ValueError):
        return int(subprocess.run(command, capture_output=True, text=True).stdout)
    return None


def main(path: str, *words: str) -> None:
    """Prints the times and the memory."""
    gpu_before, start = gpu_megabytes(), time.perf_counter()
    options: dict[str, Any] = dict(word.split("=", 1) for word in words)
    decode = glinfer.Model(path, "decode", **options)
    decode.carry()
    decode(*inputs_at(decode, 0))
    seconds = time.perf_counter() - start
    print(f"{Path(path).name} on {decode.device}: the first token after {seconds:.1f} s", flush=True)
    for position in POSITIONS:
        token = inputs_at(decode, position)
        milliseconds = median_milliseconds(lambda: decode(*token))  # noqa: B023
        print(f"A token at position {position}: {milliseconds:.3f} ms", flush=True)

    key = next(key for key in decode.signatures if key.startswith("prefill_"))
    prefill = decode.signature(key)
    prefill.carry()
    chunks = [inputs_at(prefill, first) for first in range(0, PROMPT, int(key.removeprefix("prefill_")))]
    milliseconds = median_milliseconds(lambda: [prefill(*chunk) for chunk in chunks])
    print(f"A prefill of {PROMPT} tokens, by {len(chunks)} x {key}: {milliseconds:.2f} ms")

    cache = sum(int(np.prod(state.shape)) * state.dtype.itemsize for state in decode.states)
    print(f"The file has {Path(path).stat().st_size >> 20} MiB, and the cache {cache >> 20} MiB")
    print(f"Host memory: {host_megabytes('VmRSS')} MiB now, {host_megabytes('VmHWM')} MiB at most")
    gpu_after = gpu_megabytes()
    if gpu_before is not None and gpu_after is not None:
        print(f"GPU memory: {gpu_after - gpu_before} MiB")


if __name__ == "__main__":
    main(*sys.argv[1:])
