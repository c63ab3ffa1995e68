"""The element in headless pipelines, among them those of docs/gstreamer.md."""

import os
import re
import shutil
import subprocess

import numpy as np
import pytest
from PIL import Image

from testing.engines import ROOT
from testing.net import Net
from testing.tensors import const, f32

BUILT = ROOT / "bazel-bin/gstreamer"
WEBCAM, VIDEO_FILE = re.findall(r"```sh\n(gst-launch.*?)```", (ROOT / "docs/gstreamer.md").read_text(), re.DOTALL)
PHOTO = (
    "filesrc location=astronaut.png ! pngdec ! videoscale add-borders=false ! "
    "video/x-raw,width=640,height=480,pixel-aspect-ratio=1/1 ! imagefreeze num-buffers=3"
)
TO_PICTURES = "gldownload ! videoconvert ! video/x-raw,format=RGBA ! pngenc ! multifilesink location=%d.png"
# In the photo at 640x480.
FACE, SHUTTLE = np.s_[90:150, 240:320], np.s_[40:220, 480:620]


@pytest.fixture(scope="module")
def registry(tmp_path_factory):
    return tmp_path_factory.mktemp("gstreamer") / "registry"


@pytest.fixture
def run(tmp_path, registry):
    """Runs a shell command beside the samples, and two models: one inverts a frame and one gives its mean colour."""
    for name in ["astronaut.png", "selfie_segmentation.tflite"]:
        shutil.copy(ROOT / "build/samples" / name, tmp_path)
    net = Net()
    inverse = net.op("SUB", [const(1.0, np.float32), f32(1, 16, 16, 3)], f32(1, 16, 16, 3))
    (tmp_path / "invert.tflite").write_bytes(net.build(inverse))
    net = Net()
    mean = net.op("MEAN", [f32(1, 16, 16, 3), const([1, 2])], f32(1, 3, name="colour"))
    (tmp_path / "mean.tflite").write_bytes(net.build(mean))
    environment = os.environ | {
        "GST_PLUGIN_PATH": str(BUILT),
        "GST_REGISTRY": str(registry),
        "GST_GL_PLATFORM": "egl",
        "GST_GL_API": "gles2",
        "GST_GL_WINDOW": "egl-device",
        "G_DEBUG": "fatal-criticals",
    }

    def run(command, succeeds=True):
        done = subprocess.run(
            ["bash", "-c", command], cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=120
        )
        assert done.returncode == (0 if succeeds else 1), done.stdout + done.stderr
        return done.stdout + done.stderr

    return run


def picture(path):
    return np.asarray(Image.open(path).convert("RGBA"), np.float32)


def colour(argb, width=64, height=48, frames=1):
    return (
        f"videotestsrc pattern=solid-color foreground-color={argb:#x} num-buffers={frames} ! "
        f"video/x-raw,format=RGBA,width={width},height={height},framerate=10/1"
    )


def edges(pixels):
    return np.abs(np.diff(pixels[..., :3], axis=1)).mean()


def test_webcam_line_blurs_only_the_background(run, tmp_path):
    run(f"gst-launch-1.0 {PHOTO} ! pngenc ! multifilesink location=sharp.png")
    run(WEBCAM.replace("v4l2src", PHOTO).replace("glimagesink", TO_PICTURES))
    sharp, blurred = picture(tmp_path / "sharp.png"), picture(tmp_path / "2.png")
    assert np.abs(blurred[FACE] - sharp[FACE]).max() <= 2
    assert edges(blurred[SHUTTLE]) < edges(sharp[SHUTTLE]) / 2
    assert np.abs(blurred[SHUTTLE].mean() - sharp[SHUTTLE].mean()) < 3


def test_video_file_line_whitens_the_background(run, tmp_path):
    run(f"gst-launch-1.0 {PHOTO} ! videoconvert ! vp8enc deadline=1 ! webmmux ! filesink location=in.webm")
    run(VIDEO_FILE)
    run(f"gst-launch-1.0 filesrc location=out.webm ! decodebin ! {TO_PICTURES.removeprefix('gldownload ! ')}")
    last = picture(tmp_path / "2.png")
    assert last[SHUTTLE].min() > 240
    assert last[FACE][..., :3].mean() < 200


@pytest.mark.parametrize(("mode", "expected"), [("alpha", [200, 50, 10, 205]), ("mask", [205, 205, 205, 255])])
def test_resolution_changes(run, tmp_path, mode, expected):
    sizes = [(64, 48), (33, 71), (64, 48)]
    sources = " ".join(f"{colour(0xFFC8320A, *size)} ! join." for size in sizes)
    element = f"glinfer model=invert.tflite mode={mode} channel=1"
    run(f"gst-launch-1.0 concat name=join ! glupload ! {element} ! {TO_PICTURES} {sources}")
    for index, (width, height) in enumerate(sizes):
        wanted = np.broadcast_to(expected, (height, width, 4))
        np.testing.assert_allclose(picture(tmp_path / f"{index}.png"), wanted, atol=1)


def test_each_frame_gets_its_own_mask(run, tmp_path):
    snow = "videotestsrc pattern=snow num-buffers=4 ! video/x-raw,format=RGBA,width=16,height=16"
    run(f"gst-launch-1.0 {snow} ! glupload ! glinfer model=invert.tflite ! {TO_PICTURES}")
    frames = [picture(tmp_path / f"{index}.png") for index in range(4)]
    assert not np.array_equal(frames[0], frames[1])
    for frame in frames:
        np.testing.assert_allclose(frame[..., 3], 255 - frame[..., 0], atol=1)


def test_tensors_survive_a_seek_and_a_download(run):
    run(f"gst-launch-1.0 {colour(0xFFC8320A, frames=4)} ! pngenc ! qtmux ! filesink location=in.mov")
    pipeline = (
        "filesrc location=in.mov ! qtdemux ! pngdec ! glupload ! glcolorconvert ! "
        'glinfer model=mean.tflite mode=tensors mean=100,0,0 std=2 options="precision=fp32 cache_dir=off" ! '
        "gldownload ! videoconvert ! video/x-raw,format=I420 ! fakesink name=sink"
    )
    printed = run(f"{BUILT}/print_tensors '{pipeline}' 0.2")
    lines = re.findall(
        r"(\d+) ms: .*name=\(string\)colour, type=\(string\)float32.*\(buffer\)(\w+), .*< 1, 3 >", printed
    )
    assert [int(time) for time, _ in lines] == [0, 100, 200, 300, 200, 300], printed
    for _, data in lines:
        np.testing.assert_allclose(np.frombuffer(bytes.fromhex(data), np.float32), [50, 25, 5], rtol=1e-4)


@pytest.mark.parametrize(
    ("properties", "cause"),
    [
        ("", "property model"),
        ("model=missing.tflite", "missing.tflite"),
        ("model=astronaut.png", "TFLite"),
        ("model=invert.tflite output=1", "output 1"),
        ("model=invert.tflite channel=3", "channel"),
        ("model=invert.tflite nchw=true", "channels"),
        ("model=invert.tflite fit=crop", "fit=stretch"),
        ("model=invert.tflite mean=1,2", "mean takes"),
        ("model=invert.tflite std=0", "std must"),
        ("model=invert.tflite options=precision=fp8", "fp8"),
    ],
)
def test_a_fault_is_an_error_on_the_bus(run, properties, cause):
    pipeline = f"{colour(0)} ! glupload ! glinfer {properties} ! fakesink name=sink"
    assert re.search(f"^glinfer: .*{cause}", run(f"{BUILT}/print_tensors '{pipeline}'", succeeds=False), re.MULTILINE)
