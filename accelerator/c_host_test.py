"""The options of one model, given as a C or C++ program gives them: through LiteRT's C library."""

import ctypes
from pathlib import Path

import ai_edge_litert
import pytest

from testing import engines
from testing.net import Net
from testing.tensors import f32

GPU = 2
RUNTIME_FOLDER, TEXT = 22, 8


class Setting(ctypes.Structure):
    _fields_ = [("key", ctypes.c_int64), ("kind", ctypes.c_int64), ("text", ctypes.c_char_p)]


def made(function, *arguments):
    handle = ctypes.c_void_p()
    if function(*arguments, ctypes.byref(handle)) != 0:
        raise RuntimeError(function.__name__)
    return handle


def compile_with(folder, payloads):
    litert = ctypes.CDLL(str(Path(ai_edge_litert.__file__).with_name("libLiteRt.so")))
    (folder / "libLiteRtGpuAccelerator.so").symlink_to(engines.LIBRARY)
    setting = Setting(RUNTIME_FOLDER, TEXT, bytes(folder))
    environment = made(litert.LiteRtCreateEnvironment, 1, ctypes.byref(setting))
    options = made(litert.LiteRtCreateOptions)
    litert.LiteRtSetOptionsHardwareAccelerators(options, GPU)
    keep = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(lambda _: None)
    for name, text in payloads.items():
        litert.LiteRtAddOpaqueOptions(options, made(litert.LiteRtCreateOpaqueOptions, name, text, keep))
    net = Net()
    (folder / "model.tflite").write_bytes(net.build(net.op("ABS", [f32(4)], f32(4))))
    model = made(litert.LiteRtCreateModelFromFile, environment, bytes(folder / "model.tflite"))
    try:
        litert.LiteRtDestroyCompiledModel(made(litert.LiteRtCreateCompiledModel, environment, model, options))
    finally:
        litert.LiteRtDestroyModel(model)
        litert.LiteRtDestroyOptions(options)
        litert.LiteRtDestroyEnvironment(environment)


def test_our_options_override_those_of_litert(tmp_path):
    theirs, ours = tmp_path / "their cache", tmp_path / "our cache"
    gpu_options = {b"gpu_options": b'precision = 1\nserialization_dir = "%s"\n' % bytes(theirs)}
    for index, more in enumerate([{b"glinfer": b"strict=1\r\ncache_dir=%s\n" % bytes(ours)}, {}]):
        assert not theirs.exists()
        (tmp_path / str(index)).mkdir()
        compile_with(tmp_path / str(index), gpu_options | more)
        assert ours.exists()
    assert theirs.exists()


def test_a_bad_option_is_named(tmp_path, capfd):
    with pytest.raises(RuntimeError, match="LiteRtCreateCompiledModel"):
        compile_with(tmp_path, {b"glinfer": b"precison=fp16"})
    assert "precison" in capfd.readouterr().err
