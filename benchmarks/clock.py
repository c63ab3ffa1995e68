"""Keeps the GPU's clock from moving under a benchmark.

NVIDIA's driver lowers the clock several times over under light load, so the
lighter engine would measure slower than it is. An idle CUDA context in another
process holds the clock up, and changes no setting.
"""

from __future__ import annotations

import contextlib
import ctypes
import shutil
import subprocess
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor

from benchmarks.contenders import PROCESSES


def _open_context() -> bool:
    try:
        cuda = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    return bool(cuda.cuInit(0) == 0 and cuda.cuDevicePrimaryCtxRetain(ctypes.byref(ctypes.c_void_p()), 0) == 0)


@contextlib.contextmanager
def held() -> Iterator[bool]:
    """Holds the clock up for the block, and yields whether it could."""
    with ProcessPoolExecutor(1, PROCESSES) as pool:
        yield pool.submit(_open_context).result()


def megahertz() -> int | None:
    """Returns the clock of the first GPU's cores, where the driver tells it."""
    if shutil.which("nvidia-smi") is None:
        return None
    command = ["nvidia-smi", "--id=0", "--query-gpu=clocks.sm", "--format=csv,noheader,nounits"]
    reading = subprocess.run(command, capture_output=True, text=True).stdout.strip()
    return int(reading) if reading.isdigit() else None
