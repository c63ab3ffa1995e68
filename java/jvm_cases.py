"""The Java classes on a desktop JVM. LiteRT's Python interpreter stands in for the Java one."""

import ctypes
import shutil
from pathlib import Path
from types import SimpleNamespace

import jpype
import numpy as np
import pytest

from delegate import binding_test
from delegate.binding_test import BUFFER, GL_FRAMEBUFFER, GL_RGBA, GL_TEXTURE_2D, POINTER, download, upload
from testing import engines
from testing.net import Net
from testing.tensors import const, f32

BUILT = engines.ROOT / "bazel-bin/java"
GL_RGBA8, GL_UNSIGNED_BYTE, GL_TEXTURE_EXTERNAL, EGL_GL_TEXTURE_2D = 0x8058, 0x1401, 0x8D65, 0x30B1
FRAME = np.random.default_rng(0).integers(0, 256, (4, 6, 4), np.uint8)

gl = binding_test.gl

jpype.startJVM(
    str(Path(shutil.which("javac")).resolve().parents[1] / "lib/server/libjvm.so"),
    "-Xcheck:jni",
    f"-Djava.library.path={BUILT}",
    classpath=[str(BUILT / "glinfer.jar"), str(BUILT / "stand_ins.jar")],
)
Delegate, Model = (jpype.JClass(f"org.glinfer.Glinfer{name}") for name in ["Delegate", "Model"])
Failure, System, ByteBuffer = (
    jpype.JClass(f"java.{name}") for name in ["lang.IllegalStateException", "lang.System", "nio.ByteBuffer"]
)


def invert(*shape):
    net = Net()
    return net.build(net.op("SUB", [const(1.0, np.float32), f32(*shape, name="x")], f32(*shape, name="y")))


def interpreter(handle, model):
    plugin = SimpleNamespace(_get_native_delegate_pointer=lambda: int(handle))
    return engines.Delegated(model, SimpleNamespace(plugin=plugin))


def check_runs_on_gpu(handle):
    x = np.arange(8, dtype=np.float32)
    run = interpreter(handle, invert(8))
    np.testing.assert_array_equal(run([x])[0], 1 - x)
    assert run.partitions == 1
    return run


def direct(array):
    return jpype.nio.convertToDirectBuffer(array.reshape(-1).view(np.uint8))


def byte_texture(gl, pixels):
    name = ctypes.c_uint()
    height, width, _ = pixels.shape
    gl.glGenTextures(1, ctypes.byref(name))
    gl.glBindTexture(GL_TEXTURE_2D, name)
    gl.glTexStorage2D(GL_TEXTURE_2D, 1, GL_RGBA8, width, height)
    gl.glTexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, width, height, GL_RGBA, GL_UNSIGNED_BYTE, pixels.tobytes())
    return name.value


def external_texture(gl, pixels):
    """What a SurfaceTexture gives: an external texture over an EGLImage."""
    egl = ctypes.CDLL("libEGL.so.1")
    for function in [egl.eglGetCurrentDisplay, egl.eglGetCurrentContext, egl.eglCreateImage, egl.eglGetProcAddress]:
        function.restype = POINTER
    current = POINTER(egl.eglGetCurrentDisplay()), POINTER(egl.eglGetCurrentContext())
    image = egl.eglCreateImage(*current, EGL_GL_TEXTURE_2D, POINTER(byte_texture(gl, pixels)), None)
    name = ctypes.c_uint()
    gl.glGenTextures(1, ctypes.byref(name))
    gl.glBindTexture(GL_TEXTURE_EXTERNAL, name)
    attach = ctypes.CFUNCTYPE(None, ctypes.c_uint, POINTER)(egl.eglGetProcAddress(b"glEGLImageTargetTexture2DOES"))
    attach(GL_TEXTURE_EXTERNAL, image)
    return name.value


def read_bytes(gl, texture, like):
    framebuffer, pixels = ctypes.c_uint(), np.empty_like(like)
    gl.glGenFramebuffers(1, ctypes.byref(framebuffer))
    gl.glBindFramebuffer(GL_FRAMEBUFFER, framebuffer)
    gl.glFramebufferTexture2D(GL_FRAMEBUFFER, 0x8CE0, GL_TEXTURE_2D, texture, 0)
    gl.glReadPixels(0, 0, *like.shape[1::-1], GL_RGBA, GL_UNSIGNED_BYTE, POINTER(pixels.ctypes.data))
    return pixels


def has_real_gpu():
    name = engines.c_api().glinfer_model_device_name((model := engines.Standalone(invert(8))).pointer)
    return model and not any(software in name for software in [b"llvmpipe", b"softpipe", b"SwiftShader"])


def test_delegate():
    assert Delegate.isSupported() == has_real_gpu()
    delegate = Delegate("strict=1")
    run = check_runs_on_gpu(delegate.getNativeHandle())
    assert delegate.nodeCount() == 1
    for _ in range(2):
        delegate.close()
    assert run([np.ones(8, np.float32)])[0].max() == 0
    with pytest.raises(Failure, match="closed"):
        delegate.nodeCount()
    with pytest.raises(Failure, match="precision"):
        Delegate("precision=😀")


def test_delegate_binds_a_buffer(gl):
    x = np.arange(60, dtype=np.float32).reshape(1, 3, 5, 4)
    with Delegate("context=current") as delegate:
        run = interpreter(delegate.getNativeHandle(), invert(*x.shape))
        run([x])
        delegate.bindBuffer("y", buffer := upload(gl, BUFFER, x))
        run([x])
        np.testing.assert_array_equal(download(gl, BUFFER, buffer), 1 - x)
        with pytest.raises(Failure, match='cannot bind "z"'):
            delegate.bindTexture("z", 1)


def test_on_android_the_cache_is_in_the_apps_folder(tmp_path):
    before = {key: System.getProperty(key) for key in ["java.vm.name", "java.io.tmpdir"]}
    System.setProperty("java.vm.name", "Dalvik")
    System.setProperty("java.io.tmpdir", str(tmp_path / "app 😀"))
    try:
        with Delegate() as delegate:
            check_runs_on_gpu(delegate.getNativeHandle())
    finally:
        for key, value in before.items():
            System.setProperty(key, value)
    assert list((tmp_path / "app 😀/glinfer").iterdir())


def test_drop_in_library(tmp_path):
    google = jpype.JPackage("org").tensorflow.lite.gpu
    google.GpuDelegateNative.nativeDoNothing()
    devices = google.CompatibilityList.createCompatibilityList()
    assert devices != 0
    assert google.CompatibilityList.nativeIsDelegateSupportedOnThisDevice(devices) == has_real_gpu()
    google.CompatibilityList.deleteCompatibilityList(devices)
    for folder in [None, str(tmp_path)]:
        handle = google.GpuDelegate.createDelegate(True, True, 0, folder, None, 0)
        check_runs_on_gpu(handle)
        google.GpuDelegate.deleteDelegate(handle)
    assert list(tmp_path.iterdir())


def test_model_with_buffers():
    x, y = np.arange(8, dtype=np.float32), np.zeros(8, np.float32)
    with Model(invert(8)) as model:
        assert list(model.inputShape(0)) == list(model.outputShape(0)) == [8]
        model.run([direct(x)], [direct(y)])
        np.testing.assert_array_equal(y, 1 - x)
        for inputs, outputs, cause in [
            ([direct(x[:7])], [], "input 0 needs a direct buffer of 32 bytes"),
            ([direct(x)], [ByteBuffer.allocate(32)], "output 0 needs a direct buffer"),
            ([direct(x)], [direct(y).asReadOnlyBuffer()], "read-only"),
            ([direct(x), None], [], "for each input"),
            ([None], [], "no camera input"),
        ]:
            with pytest.raises(Failure, match=cause):
                model.run(inputs, outputs)
        with pytest.raises(Failure, match="no tensor -1"):
            model.outputShape(-1)
    with pytest.raises(Failure, match="closed"):
        model.start()
    with pytest.raises(Failure, match="TFLite"):
        Model(b"no model at all")


@pytest.mark.parametrize(("external", "degrees"), [(True, 0), (True, 90), (False, 180), (False, 270)])
def test_camera_texture_to_mask_texture(gl, external, degrees):
    upright = np.rot90(FRAME, -degrees // 90)[:, ::-1].copy()
    height, width, _ = upright.shape
    frame = (external_texture if external else byte_texture)(gl, FRAME)
    mask = byte_texture(gl, 0 * upright)
    with Model(invert(1, height, width, 3), "context=current") as model:
        model.setCameraInput(0, 6, 4, external, 0, 255)
        model.setMaskOutput(0, mask, width, height, Model.Mask.CHANNEL, 1)
        matrix = model.setFrame(0, frame, degrees, True, False)
        model.start()
        np.testing.assert_allclose(read_bytes(gl, mask, upright)[..., 0], 255 - upright[..., 1], atol=1)
        x, y = np.reshape(matrix, (2, 3)) @ [0.5 / width, 0.5 / height, 1]
        assert (FRAME[int(y), int(x)] == upright[0, 0]).all()
        with pytest.raises(Failure, match="multiple of 90"):
            model.setFrame(0, frame, 45, False, False)
