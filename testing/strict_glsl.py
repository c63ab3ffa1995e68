"""Checks compute shaders against the letter of GLSL ES 3.10, which desktop drivers do not enforce."""

from __future__ import annotations

import re
import subprocess
from collections.abc import Sequence
from pathlib import Path

BATCH = 500


def faults(files: Sequence[Path]) -> list[str]:
    found = []
    for file in files:
        source = file.read_text()
        if not source.startswith("#version 310 es\n"):
            found.append(f"{file}: another version")
        # Without one, a phone reads them at half precision or less.
        if re.search(r"(?<!highp )\b[iu]?(sampler|image)(2D|3D|External)", source):
            found.append(f"{file}: a sampler or image is not highp")
    for first in range(0, len(files), BATCH):
        command = ["glslangValidator", "--quiet", "-S", "comp", *map(str, files[first : first + BATCH])]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        if result.returncode:
            found.append(result.stdout + result.stderr)
    return found
