"""Runs a model with the delegate in whichever interpreter this Python has. It needs nothing else of the project.

run_in_host.py LIBRARY FOLDER [KEY=VALUE...]

FOLDER holds model.tflite and inputs.npz, and gets outputs.npz.
"""

from __future__ import annotations

import importlib
import importlib.util
import sys
from pathlib import Path

import numpy as np


def main(library: str, folder: str, *options: str) -> None:
    package = "tflite_runtime" if importlib.util.find_spec("tflite_runtime") else "ai_edge_litert"
    host = importlib.import_module(f"{package}.interpreter")
    delegate = host.load_delegate(library, dict(option.split("=") for option in options))
    interpreter = host.Interpreter(str(Path(folder, "model.tflite")), experimental_delegates=[delegate])
    indices = [detail["index"] for detail in interpreter.get_input_details()]
    inputs = np.load(Path(folder, "inputs.npz"))
    for i, index in enumerate(indices):
        interpreter.resize_tensor_input(index, inputs[f"arr_{i}"].shape)
    interpreter.allocate_tensors()
    for i, index in enumerate(indices):
        interpreter.set_tensor(index, inputs[f"arr_{i}"])
    interpreter.invoke()
    outputs = [interpreter.get_tensor(detail["index"]) for detail in interpreter.get_output_details()]
    np.savez(Path(folder, "outputs.npz"), *outputs)


if __name__ == "__main__":
    main(*sys.argv[1:])
