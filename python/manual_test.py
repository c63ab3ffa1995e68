"""Runs the manual's `glinfer` commands and Python examples with the installed wheel."""

import os
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest

from testing.engines import ROOT
from testing.net import Net
from testing.tensors import const, f32


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


@pytest.fixture
def run(installed, tmp_path):
    """Runs a program in a folder that holds the files which the examples name."""
    net = Net()
    mean = net.op("MEAN", [f32(1, 32, 32, 3, name="image"), const([1, 2])], f32(1, 3))
    (tmp_path / "model.tflite").write_bytes(net.build(net.op("SOFTMAX", [mean], f32(1, 3), beta=1.0)))
    (tmp_path / "labels.txt").write_text("red\ngreen\nblue\n")
    np.save(tmp_path / "input.npy", np.ones((32, 32, 3)))
    (tmp_path / "photos").mkdir()
    for name in ["photo.png", "photos/photo.png"]:
        shutil.copy(ROOT / "build/samples/astronaut.png", tmp_path / name)
    paths = {"PATH": f"{installed}/bin:{os.environ['PATH']}", "PYTHONPATH": str(installed)}
    paths["XDG_CACHE_HOME"] = str(tmp_path / "cache")
    return lambda *command: subprocess.run(command, cwd=tmp_path, env=os.environ | paths, check=True)


@pytest.mark.parametrize("page", ["README.md", "docs/cli.md"])
def test_commands(run, page):
    commands = [line for block in examples(page, "sh") for line in block.splitlines() if line.startswith("glinfer ")]
    assert commands
    # A short search tests the command as well as a long one.
    run("bash", "-ec", re.sub(r"--seconds=\d+", "--seconds=0.2", "\n".join(commands)))


@pytest.mark.parametrize("page", ["README.md", "docs/python.md", "docs/compiled_model.md"])
def test_python(run, page):
    blocks = examples(page, "python")
    assert blocks
    run(sys.executable, "-c", "\n".join(blocks))
