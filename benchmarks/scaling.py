"""Shows how the time and memory of compiling grow with a model's size.

python -m benchmarks.scaling
"""

import os
import subprocess
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from testing import engines
from testing.net import Net
from testing.tensors import f32

# Nodes, the side of the image, and channels. The last two have ten times the activations and the weights.
SIZES = [(300, 56, 96), (3000, 56, 96), (300, 177, 96), (300, 56, 304)]


def write_network(path: Path, nodes: int, side: int, channels: int) -> None:
    """Writes blocks of a depthwise convolution, a pointwise one and an addition."""
    net = Net()
    x = net.add(f32(1, side, side, channels))
    for _ in range(nodes // 3):
        y = net.op("DEPTHWISE_CONV_2D", [x, f32(1, 3, 3, channels).const(), f32(channels).const()])
        y = net.op("CONV_2D", [y, f32(channels, 1, 1, channels).const(), f32(channels).const()])
        x = net.op("ADD", [x, y], fused_activation_function="RELU6")
    path.write_bytes(net.build(x))


def compile_cost(path: Path) -> tuple[float, float]:
    """Returns the processor seconds and the peak megabytes of `glinfer inspect`, with no cache."""
    with subprocess.Popen([engines.CLI, "inspect", path, "--cache-dir=off"], stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1e3


def main() -> None:
    print("| Nodes | Tensors | File, MB | Processor time, s | Peak memory, MB |\n|---|---|---|---|---|")
    # A program's peak starts at its parent's, so another process builds the models.
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1) as builder:
        path = Path(folder, "model.tflite")
        for nodes, side, channels in SIZES:
            builder.submit(write_network, path, nodes, side, channels).result()
            seconds, peak = compile_cost(path)
            size = path.stat().st_size / 1e6
            print(f"| {nodes} | {side}x{side}x{channels} | {size:.0f} | {seconds:.1f} | {peak:.0f} |")


if __name__ == "__main__":
    main()
