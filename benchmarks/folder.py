"""Times `glinfer run` on a folder of photos, and shows how much of that the GPU is in use.

    python -m benchmarks.folder MODEL...

The GPU counts as in use from a photo's upload until its outputs are back. Both
figures leave out the start, and the first tenth of the photos.
"""

from __future__ import annotations

import argparse
import json
import subprocess
import tempfile
import time
from pathlib import Path

from PIL import Image

from benchmarks import clock
from testing import engines

SIZES = [(640, 480), (1920, 1080)]


def measure(runner: Path, model: Path, photos: Path, out: Path | None) -> tuple[float, float]:
    """Returns the photos in a second, and the share of the time for which one is on the GPU."""
    command = [str(runner), "run", str(model), str(photos), "--json", *([f"--out={out}"] if out else [])]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        lines = [(time.perf_counter(), line) for line in process.stdout or ()]
    if process.returncode != 0:
        raise subprocess.CalledProcessError(process.returncode, command)
    (start, _), *steady = lines[len(lines) // 10 :]
    seconds = steady[-1][0] - start
    return len(steady) / seconds, sum(json.loads(line)["time_ms"] for _, line in steady) / 1e3 / seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--photo", type=Path, default=engines.ROOT / "build/samples/astronaut.png")
    parser.add_argument("--runner", type=Path, default=engines.CLI, help="default: the one that Bazel built")
    parser.add_argument("--count", type=int, default=600, help="of photos; default: %(default)s")
    arguments = parser.parse_args()
    print("| Model | JPEG | Writes | Photos a second | GPU in use |\n|---|---|---|---|---|")
    for width, height in SIZES:
        with tempfile.TemporaryDirectory() as photos, clock.held():
            first = Path(photos, "0.jpg")
            Image.open(arguments.photo).convert("RGB").resize((width, height)).save(first, quality=90)
            for i in range(1, arguments.count):
                Path(photos, f"{i}.jpg").hardlink_to(first)
            for model in arguments.models:
                for writes in ("no", "yes"):
                    with tempfile.TemporaryDirectory() as out:
                        rate, share = measure(
                            arguments.runner, model, Path(photos), Path(out) if writes == "yes" else None
                        )
                    print(f"| {model.stem} | {width}x{height} | {writes} | {rate:.0f} | {share:.0%} |", flush=True)


if __name__ == "__main__":
    main()
