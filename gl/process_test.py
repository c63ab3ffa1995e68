"""The delegate in processes of their own: on plain EGL 1.4, and across a fork."""

import ctypes
import gc
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from testing import engines
from testing.net import Net
from testing.tensors import f32

X = np.arange(1 << 16, dtype=np.float32)


def negation():
    net = Net()
    return net.build(net.op("NEG", [f32(X.size)]))


def check(engine):
    np.testing.assert_array_equal(engine([X])[0], -X)


def in_new_process(function, **environment):
    """Runs one of this file's functions, and returns what it wrote to stderr."""
    paths = [str(engines.ROOT), *filter(None, [os.environ.get("PYTHONPATH")])]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(paths)} | environment
    result = subprocess.run(
        [sys.executable, __file__, function.__name__], env=environment, capture_output=True, text=True, timeout=120
    )
    assert result.returncode == 0, result.stderr
    return result.stderr


def run_on_the_gpu():
    check(engines.Delegated(negation(), engines.Delegate(strict=1)))


@pytest.mark.skipif("ANGLE_DEFAULT_PLATFORM" in os.environ, reason="the stand-in sits on Mesa")
def test_plain_egl_1_4(tmp_path):
    ctypes.CDLL("libEGL.so.1")
    real = re.search(r"/\S*/libEGL\.so\S*", Path("/proc/self/maps").read_text())[0]
    (tmp_path / "libEGL.so.1").symlink_to((engines.ROOT / "bazel-bin/gl/libplain_egl.so").resolve(strict=True))
    folders = os.pathsep.join([str(tmp_path), *filter(None, [os.environ.get("LD_LIBRARY_PATH")])])
    in_new_process(run_on_the_gpu, LD_LIBRARY_PATH=folders, GLINFER_REAL_EGL=real)


def fork_after_use():
    model = negation()
    delegated, standalone = engines.Delegated(model, engines.Delegate()), engines.Standalone(model)
    strict = engines.Delegated(model, engines.Delegate(strict=1))
    for engine in delegated, standalone, strict:
        check(engine)
    if child := os.fork():
        assert os.waitpid(child, 0)[1] == 0
        for engine in delegated, standalone, strict:
            check(engine)
        return
    signal.alarm(60)  # Ends a child that hangs.
    check(delegated)
    check(engines.Delegated(model, engines.Delegate()))
    for fails in standalone, strict, lambda _: engines.Standalone(model):
        with pytest.raises(RuntimeError, match="fork"):
            fails([X])
    del delegated, standalone, strict, engine
    gc.collect()  # The child then exits as usual, through the driver's handlers.


def test_a_forked_child_runs_on_the_cpu_or_is_told_why_not():
    log = in_new_process(fork_after_use)
    assert re.search(r"NEG \(node 0\) moves to the CPU: .* after fork", log)
    assert re.search(r"the model stays on the CPU: .* after fork", log)


def fork_before_use():
    engines.c_api()
    child = os.fork()
    run_on_the_gpu()
    assert child == 0 or os.waitpid(child, 0)[1] == 0


def test_a_child_that_is_forked_before_any_use_has_the_gpu():
    in_new_process(fork_before_use)


if __name__ == "__main__":
    globals()[sys.argv[1]]()
