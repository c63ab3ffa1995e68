"""Compiles every shader of each model with Mesa's compilers for phones and the Raspberry Pi.

Each driver runs under qemu on a kernel interface that does nothing. So its limits, the schedules that follow from them
and its compiler are real, but no shader executes. The exit status is 1 if a shader fails to compile or spills.
"""

from __future__ import annotations

import argparse
import os
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
MOBILE = ROOT / "build/mobile"


@dataclass(frozen=True)
class Driver:
    shim: str
    environment: str
    # Patterns in what the compiler prints. Each match of `spills` is a count, or else one instruction.
    registers: str
    spills: str


DRIVERS = {
    "adreno": Driver(
        "freedreno",
        "MESA_LOADER_DRIVER_OVERRIDE=msm FD_GPU_ID=630 IR3_SHADER_DEBUG=cs FD_MESA_DEBUG=serialc",
        r"(\d+) full, \d+ constlen",
        r"\bstp\.[uf]\d+ p\[r()",
    ),
    "mali": Driver(
        "panfrost",
        "MESA_LOADER_DRIVER_OVERRIDE=panfrost PAN_GPU_ID=7212 BIFROST_MESA_DEBUG=shaderdb",
        r"(\d+) threads",
        r"(\d+):\d+ spills",
    ),
    "v3d": Driver(
        "v3d",
        "MESA_LOADER_DRIVER_OVERRIDE=v3d V3D_DEBUG=shaderdb,precompile",
        r"(\d+) max-temps",
        r"(\d+):\d+ spills",
    ),
}


@dataclass(frozen=True)
class Result:
    error: str = ""
    registers: int = 0  # Of 32 bits, for each thread.
    spills: int = 0


def parse(name: str, log: str) -> Result:
    """Reads what a driver printed about one shader."""
    driver = DRIVERS[name]
    failure = re.search(r"FAILED: (.*)", log)
    figure = re.search(driver.registers, log)
    if failure or not figure:
        return Result(failure[1] if failure else "the compiler gave no code: " + log.strip()[-200:])
    # Adreno counts vectors of four. Mali tells only whether half of its 64 were enough.
    count = int(figure[1])
    registers = 4 * count if name == "adreno" else 64 // count if name == "mali" else count
    return Result("", registers, sum(int(match or 1) for match in re.findall(driver.spills, log)))


def probe(driver: Driver, files: list[Path]) -> subprocess.CompletedProcess[str]:
    root = MOBILE / "root"
    environment = dict(word.split("=") for word in driver.environment.split())
    environment["MESA_SHADER_CACHE_DISABLE"] = "true"
    environment["__EGL_VENDOR_LIBRARY_DIRS"] = str(root / "usr/share/glvnd/egl_vendor.d")
    preload = f"LD_PRELOAD=lib{driver.shim}_noop_drm_shim.so"
    command = ["qemu-aarch64", "-L", str(root), "-E", preload, str(MOBILE / "probe"), *map(str, files)]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, check=False)


def compile_all(name: str, sources: list[str]) -> list[Result]:
    """Goes on past a shader that crashes or hangs the compiler."""
    results: list[Result] = []
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, f"{i}.comp") for i in range(len(sources))]
        for file, source in zip(files, sources, strict=True):
            file.write_text(source)
        while len(results) < len(files):
            run = probe(DRIVERS[name], files[len(results) :])
            logs = run.stderr.split("\n@@\n")[1:] or [run.stderr]
            if run.returncode:
                logs[-1] = "FAILED: the compiler crashed or hung:  " + " ".join(logs[-1].split())[-200:]
            results += [parse(name, log) for log in logs]
    return results


def report(name: str, device: str, model: Path, options: list[str], verbose: bool) -> bool:
    """Prints one model's line, after those of its bad shaders, and returns whether there were none."""
    command = [str(ROOT / "bazel-bin/testing/mobile/emit_shaders"), str(model), *options]
    emitted = subprocess.run(command, input=device, capture_output=True, text=True, check=False)
    if emitted.returncode:
        print(f"{model.stem:40} {emitted.stderr.strip()}")
        return False
    parts = re.split(r"^@@ (.*)\n", emitted.stdout, flags=re.MULTILINE)
    titles = dict(zip(parts[2::2], parts[1::2], strict=True))
    results = compile_all(name, list(titles))
    for title, result in zip(titles.values(), results, strict=True):
        if verbose or result.error or result.spills:
            print(f"    {title}: {result.error or f'{result.registers} registers, {result.spills} spills'}")
    failed = sum(bool(result.error) for result in results)
    spilling = sum(bool(result.spills) for result in results)
    registers = max((result.registers for result in results), default=0)
    print(f"{model.stem:40} {len(results):7} {failed:6} {registers:9} {spilling:8}", flush=True)
    return not failed and not spilling


def main() -> int:
    parser = argparse.ArgumentParser("tools/mobile_shaders", description=__doc__)
    parser.add_argument("models", nargs="+", type=Path, metavar="MODEL")
    parser.add_argument("--driver", action="append", choices=DRIVERS, help="all three by default")
    parser.add_argument("--option", action="append", default=[], metavar="KEY=VALUE", help="such as precision=fp16")
    parser.add_argument("--verbose", action="store_true", help="list every shader")
    arguments = parser.parse_args()
    clean = True
    for name in arguments.driver or DRIVERS:
        device = probe(DRIVERS[name], [])
        if device.returncode:
            sys.exit(f"The {name} driver does not start: {device.stderr.strip()}")
        renderer = device.stdout.split('"')[1]
        print(f"\n{renderer:40} shaders failed registers spilling")
        for model in arguments.models:
            clean &= report(name, device.stdout, model, arguments.option, arguments.verbose)
    return 0 if clean else 1


if __name__ == "__main__":
    sys.exit(main())
