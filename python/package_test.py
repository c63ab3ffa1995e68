"""The Python module, as pip installs it."""

import gc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter

from testing.net import Net
from testing.tensors import const, f32, i8, i32


def echo(tensor):
    net = Net()
    return net.build(net.op("RESHAPE", [tensor, const(tensor.shape)]))


def subtract():
    net = Net()
    a, b = net.add(f32(1, 3)), net.add(f32(1))
    net.signature("main", {"a": a, "b": b}, {"difference": net.op("SUB", [a, b])})
    return net.build()


def dense(weights):
    net = Net()
    x = net.op("FULLY_CONNECTED", [f32(16, 64), weights.const(), None], f32(16, 32, name="hidden"), version=3)
    return net.build(net.op("TANH", [x], f32(16, 32, name="y")))


def test_delegate_in_the_stock_interpreter(glinfer):
    delegate = glinfer.delegate(strict=True, precision="fp16")
    interpreter = Interpreter(model_content=subtract(), experimental_delegates=[delegate])
    result = interpreter.get_signature_runner()(a=np.float32([[1, 2, 3]]), b=np.float32([1]))
    assert result["difference"].tolist() == [[0, 1, 2]]
    assert (delegate.nodes, delegate.partitions) == (1, 1)


def test_delegate_and_interpreter_may_be_collected_in_any_order(glinfer):
    delegate = glinfer.delegate(strict=True)
    delegate.user = Interpreter(model_content=subtract(), experimental_delegates=[delegate])
    delegate.user.allocate_tensors()
    del delegate
    assert gc.collect() > 0


def test_errors_name_their_cause(glinfer, tmp_path):
    with pytest.raises(glinfer.Error, match="the options are precision"):
        glinfer.delegate(precison="fp16")
    with pytest.raises(glinfer.Error, match="missing.tflite"):
        glinfer.Model(tmp_path / "missing.tflite")
    model = glinfer.Model(subtract())
    with pytest.raises(ValueError, match=r"takes \[1, 3\], not \[2\]"):
        model([1, 2], [1])
    with pytest.raises(TypeError, match="each input: a, b"):
        model([1, 2, 3], a=[1, 2, 3])
    with pytest.raises(ValueError, match="cannot hold"):
        glinfer.Model(echo(i32(1)))([2**40])
    with pytest.raises(TypeError, match="quantized"):
        glinfer.Model(echo(i8(1, scale=0.5)))([1.0])


def test_model_by_name_and_resized(glinfer):
    model = glinfer.Model(subtract(), signature="main")
    assert model.signatures == ["main"]
    assert model(b=1, a=[1, 2, 3])[0].tolist() == [[0, 1, 2]]
    model.resize("a", (2, 2))
    assert model.outputs == [glinfer.TensorInfo("difference", np.float32, (2, 2), 0, 0)]
    assert model(np.arange(4).reshape(2, 2).T, 1)[0].tolist() == [[-1, 1], [0, 2]]


def test_threads_share_a_model(glinfer):
    model = glinfer.Model(subtract())
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda i: model([i, i, i], 1)[0][0, 2], range(100))) == list(range(-1, 99))


def test_frames_and_arrays_in_turn(glinfer):
    model = glinfer.Model(echo(f32(1, 4, 4, 3)))
    pixels = np.random.default_rng(0).integers(0, 256, (4, 8, 3), np.uint8)
    (left,) = model(glinfer.Frame(pixels, std=1, region=(2, 2, 4, 4, 0)))
    np.testing.assert_allclose(left[0], pixels[:, :4], atol=0.01)
    np.testing.assert_allclose(model(left)[0], left)
    (centre,) = model(glinfer.Frame(pixels[..., ::-1], "bgr", fit="crop", mean=(1, 2, 3), std=2, mirror=True))
    np.testing.assert_allclose(centre[0], (pixels[:, 5:1:-1] - np.array([1, 2, 3])) / 2, atol=0.01)
    np.testing.assert_allclose(model.frame_matrix @ [0, 1, 1], [6, 4])


def test_yuv_and_grey(glinfer):
    red = np.uint8([[81] * 4] * 4 + [[90, 240] * 2] * 2)  # BT.601, limited range.
    (rgb,) = glinfer.Model(echo(f32(1, 2, 2, 3)))(glinfer.Frame(red, "nv12"))
    np.testing.assert_allclose(rgb[0, 0, 0], [1, 0, 0], atol=0.01)
    (luma,) = glinfer.Model(echo(f32(1, 2, 2, 1)))(glinfer.Frame(np.tile(np.uint8([0, 0, 255]), (2, 2, 1)), "bgr"))
    np.testing.assert_allclose(luma, 0.299, atol=0.001)


def test_verify(glinfer):
    result = glinfer.verify(dense(f32(32, 64)), seconds=0)
    assert result.agrees and result.gpu_nodes == 2 and result.cpu_ms > 0 and result.gpu_ms > 0
    assert result.caveat is None
    assert glinfer.verify(dense(f32(32, 64)), seconds=0, tolerance=1e-12).first_departure == "hidden"


def test_verify_compares_integer_weights_as_floats(glinfer):
    result = glinfer.verify(dense(i8(32, 64, scale=0.002)), seconds=0)
    assert result.tolerance == 1e-3 and result.distances["y"] < 1e-5


def test_verify_takes_a_signature_and_doubts_random_indices(glinfer):
    first = Net()
    x = first.add(f32(2))
    first.signature("negate", {"x": x}, {"y": first.op("NEG", [x], f32(2, name="negated"))})
    second = Net(parent=first)
    ids = second.add(i32(3))
    second.signature(
        "look up", {"ids": ids}, {"y": second.op("GATHER", [f32(9, 4).const(), ids], f32(3, 4, name="rows"))}
    )
    result = glinfer.verify(second.build(), signature="look up", seconds=0)
    assert result.distances == {"rows": 0} and "proves little" in str(result)
    assert glinfer.verify(second.build(), np.int32([8, 2, 5]), signature="look up", seconds=0).caveat is None
    with pytest.raises(glinfer.Error, match="negate, look up"):
        glinfer.verify(second.build(), signature="other")
