"""The package's float copy of a hybrid model, without the library that importing the package loads."""

import runpy
from pathlib import Path

dequantized = runpy.run_path(str(Path(__file__).parents[1] / "python/glinfer/_dequantize.py"))["dequantized"]
