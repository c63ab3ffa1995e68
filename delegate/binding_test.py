"""The caller's own buffers and textures as the ends of a model, through the C API."""

import ctypes
import itertools

import numpy as np
import pytest

from testing import engines
from testing.net import Net
from testing.tensors import Tensor, f32

HOST, BUFFER, TEXTURE = range(3)
SHAPE = (1, 3, 5, 4)
SIZE = ctypes.c_size_t
POINTER = ctypes.c_void_p
GL_STORAGE_BUFFER, GL_TEXTURE_2D, GL_FRAMEBUFFER = 0x90D2, 0x0DE1, 0x8D40
GL_RGBA, GL_RGBA32F, GL_FLOAT = 0x1908, 0x8814, 0x1406


@pytest.fixture(scope="module")
def gl():
    """An application's context, which is current while the tests run."""
    egl, gles = ctypes.CDLL("libEGL.so.1"), ctypes.CDLL("libGLESv2.so.2")
    egl.eglGetPlatformDisplay.restype = egl.eglCreateContext.restype = gles.glMapBufferRange.restype = POINTER
    display = POINTER(egl.eglGetPlatformDisplay(0x31DD, None, None))  # Surfaceless.
    assert egl.eglInitialize(display, None, None)
    context = POINTER(egl.eglCreateContext(display, None, None, (ctypes.c_int * 3)(0x3098, 3, 0x3038)))  # ES 3.
    assert egl.eglMakeCurrent(display, None, None, context)
    yield gles
    egl.eglMakeCurrent(display, None, None, None)
    egl.eglDestroyContext(display, context)


def upload(gl, memory, array):
    name, data = ctypes.c_uint(), POINTER(array.ctypes.data)
    if memory == BUFFER:
        gl.glGenBuffers(1, ctypes.byref(name))
        gl.glBindBuffer(GL_STORAGE_BUFFER, name)
        gl.glBufferData(GL_STORAGE_BUFFER, SIZE(array.nbytes), data, 0x88EA)
    elif memory == TEXTURE:
        height, width = array.shape[1:3]
        gl.glGenTextures(1, ctypes.byref(name))
        gl.glBindTexture(GL_TEXTURE_2D, name)
        gl.glTexStorage2D(GL_TEXTURE_2D, 1, GL_RGBA32F, width, height)
        gl.glTexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, width, height, GL_RGBA, GL_FLOAT, data)
    return name.value


def download(gl, memory, name):
    array = np.empty(SHAPE, np.float32)
    if memory == BUFFER:
        gl.glBindBuffer(GL_STORAGE_BUFFER, name)
        ctypes.memmove(
            array.ctypes.data, gl.glMapBufferRange(GL_STORAGE_BUFFER, SIZE(0), SIZE(array.nbytes), 1), array.nbytes
        )
        gl.glUnmapBuffer(GL_STORAGE_BUFFER)
    else:
        frame = ctypes.c_uint()
        gl.glGenFramebuffers(1, ctypes.byref(frame))
        gl.glBindFramebuffer(GL_FRAMEBUFFER, frame)
        gl.glFramebufferTexture2D(GL_FRAMEBUFFER, 0x8CE0, GL_TEXTURE_2D, name, 0)
        gl.glReadPixels(0, 0, SHAPE[2], SHAPE[1], GL_RGBA, GL_FLOAT, POINTER(array.ctypes.data))
        gl.glDeleteFramebuffers(1, ctypes.byref(frame))
    assert gl.glGetError() == 0
    return array


def negation():
    net = Net()
    return net, net.build(net.op("NEG", [f32(*SHAPE, name="x")], f32(name="y")))


def bind(delegate, tensor, memory, name):
    engines.checked(engines.c_api().glinfer_delegate_bind(delegate.pointer, tensor, memory, name, SIZE(0)))


@pytest.mark.parametrize("through", ["delegate", "model"])
def test_every_combination(gl, through):
    net, model = negation()
    api, zeros = engines.c_api(), np.zeros(SHAPE, np.float32)
    delegate = engines.Delegate(strict=1, context="current", wait=0)
    gpu = (
        engines.Delegated(model, delegate)
        if through == "delegate"
        else engines.Standalone(model, {"context": "current"})
    )
    gpu([zeros])
    for source, target in itertools.product([TEXTURE, BUFFER, HOST], repeat=2):
        [x] = net.sample_inputs()
        names = upload(gl, source, x), upload(gl, target, zeros)
        if through == "delegate":
            bind(delegate, b"x", source, names[0])
            bind(delegate, b"y", target, names[1])
        else:
            engines.checked(api.glinfer_model_bind_input(gpu.pointer, 0, source, names[0], SIZE(0)))
            engines.checked(api.glinfer_model_bind_output(gpu.pointer, 0, target, names[1], SIZE(0)))
        [y] = gpu([x if source == HOST else zeros])
        np.testing.assert_array_equal(y if target == HOST else download(gl, target, names[1]), -x)
        engines.checked(api.glinfer_delegate_wait(delegate.pointer))


def test_bad_bindings_say_why_and_change_nothing(gl):
    net, model = negation()
    delegate = engines.Delegate(strict=1, context="current")
    gpu, [x] = engines.Delegated(model, delegate), net.sample_inputs()
    gpu([x])
    short = upload(gl, BUFFER, x[:, :2].copy())
    for tensor, memory, name, message in [
        (b"z", BUFFER, short, "no input or output"),
        (b"x", BUFFER, short, "(?=.*240)(?=.*160)"),
        (b"y", BUFFER, 9999, "9999"),
        (b"y", TEXTURE, 9999, "9999"),
        (b"y", 3, short, "no kind of memory"),
    ]:
        with pytest.raises(RuntimeError, match=message):
            bind(delegate, tensor, memory, name)
        np.testing.assert_array_equal(gpu([x])[0], -x)


@pytest.mark.parametrize("partitions", [1, 2])
def test_an_output_may_not_overlap_an_input(gl, partitions):
    net = Net()
    y = net.op("NEG", [f32(*SHAPE, name="x")], f32(name="y"))
    if partitions == 2:
        y = net.op("CAST", [net.op("CAST", [y], Tensor("FLOAT64"))], f32())
    model = net.build(net.op("ABS", [y], f32(name="z")))
    delegate = engines.Delegate(context="current", small_partitions=1)
    gpu, [x] = engines.Delegated(model, delegate), net.sample_inputs()
    gpu([x])
    assert gpu.partitions == partitions
    buffer = upload(gl, BUFFER, x)
    bind(delegate, b"x", BUFFER, buffer)
    bind(delegate, b"z", BUFFER, buffer)
    with pytest.raises(RuntimeError, match=r'"x"\) and output . \("z"\) overlap'):
        gpu([x])
    np.testing.assert_array_equal(download(gl, BUFFER, buffer), x)


def test_a_tensor_that_the_cpu_reads_cannot_be_bound(gl):
    net = Net()
    y = net.op("NEG", [f32(*SHAPE)], f32(name="y"))
    delegate = engines.Delegate(context="current", small_partitions=1)
    _gpu = engines.Delegated(net.build(y, net.op("CAST", [y], Tensor("FLOAT64"))), delegate)
    with pytest.raises(RuntimeError, match="a node on the CPU uses it"):
        bind(delegate, b"y", BUFFER, upload(gl, BUFFER, np.zeros(SHAPE, np.float32)))
