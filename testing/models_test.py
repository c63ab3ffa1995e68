"""Whole models against the CPU interpreter, through the delegate and the CLI.

GLINFER_MODELS names a folder that is searched for .tflite files. Their images
are GLINFER_PHOTO, or else the sample photo. `pytest -rP` prints the distances.
"""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

from testing import agreement, engines

FOLDER = os.environ.get("GLINFER_MODELS")
PHOTO = Path(os.environ.get("GLINFER_PHOTO", engines.ROOT / "build/samples/astronaut.png"))
MODELS = (
    sorted(Path(FOLDER).rglob("*.tflite")) if FOLDER else [engines.ROOT / "build/samples/selfie_segmentation.tflite"]
)


@pytest.fixture(scope="module", params=MODELS, ids=lambda path: path.stem)
def case(request):
    model = request.param.read_bytes()
    inputs = agreement.sample_inputs(model, PHOTO)
    half = engines.OPTIONS.get("precision") == "fp16"
    return request.param, inputs, agreement.Expectation(model, inputs, half)


def test_delegate(case):
    path, inputs, expectation = case
    model = path.read_bytes()
    delegate = engines.Delegate(strict=1)
    gpu = engines.Delegated(model, delegate, engines.XNNPACK)
    assert delegate.nodes >= len(engines.Cpu(model).interpreter._get_ops_details())
    assert gpu.partitions == 1
    print(f"{path.stem}: {expectation.check(gpu(inputs)):.2g}")


def test_cli(case, tmp_path):
    path, inputs, expectation = case
    files = [tmp_path / f"input{i}.npy" for i in range(len(inputs))]
    for file, array in zip(files, inputs, strict=True):
        np.save(file, array)
    flags = [f"--{key.replace('_', '-')}={value}" for key, value in engines.OPTIONS.items()]
    command = [engines.CLI, "run", path, *files, f"--out={tmp_path / 'out'}", "--json", *flags]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    outputs = [np.load(output["file"]) for output in json.loads(result.stdout)["outputs"]]
    print(f"{path.stem}: {expectation.check(outputs):.2g}")
