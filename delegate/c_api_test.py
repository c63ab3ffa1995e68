"""Models through the C API, and so through the C++ API beneath it."""

import ctypes

import numpy as np
import pytest

from testing import engines
from testing.engines import checked
from testing.net import Net
from testing.tensors import f32, i8


def describe(function, model, index):
    info = engines.TensorInfo()
    checked(function(model, index, ctypes.byref(info)))
    return info.name, info.type, info.shape[: info.rank], info.bytes, info.scale, info.zero_point


def difference():
    net = Net()
    return engines.Standalone(net.build(net.op("SUB", [f32(2, 3), f32(2, 3)])))


def test_signatures_name_their_tensors_and_outlive_each_other():
    net, api = Net(), engines.c_api()
    other = Net(parent=net)
    x, y = net.add(f32(3)), other.add(i8(1, 2, scale=0.5, zero=4))
    net.signature("negate", {"x": x}, {"minus": net.op("NEG", [x])})
    other.signature("decode", {"y": y}, {"real": other.op("DEQUANTIZE", [y], f32())})
    first = engines.Standalone(net.build())
    api.glinfer_model_signature_key.restype = ctypes.c_char_p
    api.glinfer_model_signature.restype = ctypes.c_void_p
    assert [api.glinfer_model_signature_key(first.pointer, i) for i in (0, 1, 2, -1)] == [
        b"negate",
        b"decode",
        None,
        None,
    ]
    with pytest.raises(RuntimeError, match='no signature "encode"; it has "negate", "decode"'):
        checked(api.glinfer_model_signature(first.pointer, b"encode"))

    second = ctypes.c_void_p(checked(api.glinfer_model_signature(first.pointer, b"decode")))
    del first
    assert describe(api.glinfer_model_input, second, 0) == (b"y", b"int8", [1, 2], 2, 0.5, 4)
    assert describe(api.glinfer_model_output, second, 0) == (b"real", b"float32", [1, 2], 8, 0, 0)
    codes, real = np.int8([6, 0]), np.empty(2, np.float32)
    checked(api.glinfer_model_run(second, engines.addresses([codes]), engines.addresses([real])))
    assert real.tolist() == [1, -2]
    api.glinfer_model_destroy(second)


def test_lent_memory_and_a_run_in_two_halves():
    gpu, api = difference(), engines.c_api()
    api.glinfer_model_output_memory.restype = ctypes.c_void_p

    def view(address):
        return np.ctypeslib.as_array((ctypes.c_float * 6).from_address(checked(address)))

    lent, own = view(api.glinfer_model_input_memory(gpu.pointer, 0)), np.ones(6, np.float32)
    result = view(api.glinfer_model_output_memory(gpu.pointer, 0))
    for start in (0, 10):
        lent[:] = np.arange(start, start + 6)
        checked(api.glinfer_model_start(gpu.pointer, (ctypes.c_void_p * 2)(None, own.ctypes.data)))
        checked(api.glinfer_model_wait(gpu.pointer, None))
        assert result.tolist() == list(range(start - 1, start + 5))
    with pytest.raises(RuntimeError, match="no run has started"):
        checked(api.glinfer_model_wait(gpu.pointer, None))


def test_shapes_that_do_not_fit_are_an_error_until_they_do():
    gpu = difference()
    with pytest.raises(RuntimeError, match=r"node 0 \(SUB\).*\[2, 4\] and \[2, 3\]"):
        gpu([np.ones((2, 4), np.float32), np.ones((2, 3), np.float32)])
    assert gpu([np.ones((2, 4), np.float32), np.ones((1, 4), np.float32)])[0].shape == (2, 4)


@pytest.mark.parametrize(
    "input_index, shape, message",
    [(2, [1], "no input 2"), (0, [-1, 3], r"-1"), (0, [1] * 9, "rank"), (0, [2**20, 2**20], "elements")],
)
def test_bad_resizes(input_index, shape, message):
    gpu, sizes = difference(), (ctypes.c_int * len(shape))(*shape)
    with pytest.raises(RuntimeError, match=message):
        checked(engines.c_api().glinfer_model_resize(gpu.pointer, input_index, sizes, len(shape)))


def test_bad_files(tmp_path):
    api = engines.c_api()
    (tmp_path / "empty").touch()
    (tmp_path / "text").write_text("not a model at all")
    for name, message in [("absent", "No such file"), ("", "not a file"), ("empty", "empty"), ("text", "(?i)tflite")]:
        with pytest.raises(RuntimeError, match=message):
            checked(api.glinfer_model_load(bytes(tmp_path / name), None))


def test_null_handles():
    api = engines.c_api()
    for call in (api.glinfer_model_run, api.glinfer_model_load, api.glinfer_delegate_wait):
        with pytest.raises(RuntimeError, match="null"):
            checked(call(None, None, None))
    api.glinfer_model_destroy(None)
    api.glinfer_delegate_destroy(None)
