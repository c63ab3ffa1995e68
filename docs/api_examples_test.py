"""The examples of cpp_api.md and delegate.md."""

import re
import subprocess

import numpy as np
import pytest

from testing import engines
from testing.net import Net
from testing.tensors import const, f32


@pytest.fixture
def model(tmp_path):
    net = Net()
    path = tmp_path / "model.tflite"
    path.write_bytes(net.build(net.op("MUL", [f32(2, 4), const(3.0)])))
    return path


def test_cpp_and_c(model):
    printed = subprocess.check_output([engines.ROOT / "bazel-bin/docs/api_examples", model], text=True)
    assert printed.split() == ["1.5"] * 5


def test_python(model, monkeypatch):
    [code] = re.findall(r"```python\n(.*?)```", (engines.ROOT / "docs/delegate.md").read_text(), re.DOTALL)
    monkeypatch.chdir(model.parent)
    names = {}
    exec(code.replace("libglinfer_delegate.so", str(engines.LIBRARY)), names)
    interpreter = names["interpreter"]
    assert interpreter._get_ops_details()[-1]["op_name"] == "DELEGATE"
    interpreter.set_tensor(0, np.ones((2, 4), np.float32))
    interpreter.invoke()
    assert (interpreter.get_tensor(2) == 3).all()
