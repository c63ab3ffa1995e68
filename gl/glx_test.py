"""A model runs on a thread that has a desktop application's GLX context current."""

import ctypes
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

from testing import engines
from testing.net import Net
from testing.tensors import f32


def load(library, name, arguments):
    function = getattr(ctypes.CDLL(library), name)
    function.restype = ctypes.c_void_p
    function.argtypes = [ctypes.c_void_p] * arguments
    return function


def application():
    def glx(name, *arguments):
        return load("libGLX.so.0", name, len(arguments))(*arguments)

    display = load("libX11.so.6", "XOpenDisplay", 1)(None)
    configs = glx("glXGetFBConfigs", display, 0, ctypes.byref(ctypes.c_int()))
    config = ctypes.c_void_p.from_address(configs).value
    width, height, rgba = 0x8041, 0x8040, 0x8014
    surface = glx("glXCreatePbuffer", display, config, (ctypes.c_int * 5)(width, 8, height, 8, 0))
    context = glx("glXCreateNewContext", display, config, rgba, None, 1)
    glx("glXMakeContextCurrent", display, surface, surface, context)
    assert context and glx("glXGetCurrentContext") == context

    net = Net()
    gpu = engines.Delegated(net.build(net.op("NEG", [f32(3)])), engines.Delegate(strict=1))
    assert gpu.partitions == 1
    assert gpu([np.float32([1, 2, 3])])[0].tolist() == [-1, -2, -3]
    assert (glx("glXGetCurrentContext"), glx("glXGetCurrentDrawable")) == (context, surface)


@pytest.mark.skipif(not shutil.which("Xvfb"), reason="needs Xvfb")
def test_the_glx_context_is_current_again_after_each_call():
    with subprocess.Popen(["Xvfb", "-displayfd", "1", "-nolisten", "tcp"], stdout=subprocess.PIPE, text=True) as server:
        try:
            environment = os.environ | {"DISPLAY": ":" + server.stdout.readline().strip(), "PYTHONPATH": engines.ROOT}
            subprocess.run([sys.executable, __file__], env=environment, check=True)
        finally:
            server.terminate()


if __name__ == "__main__":
    application()
