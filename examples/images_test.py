"""The examples of docs/images.md."""

import re
import subprocess

import numpy as np
from PIL import Image

from testing.engines import ROOT, XNNPACK, Cpu

SAMPLES = ROOT / "build/samples"
SIZE = (1920, 1080)


def test_mask_agrees_with_the_cpu(tmp_path):
    model = SAMPLES / "selfie_segmentation.tflite"
    frame = Image.open(SAMPLES / "astronaut.png").convert("RGBA").resize(SIZE)
    (tmp_path / "frame").write_bytes(frame.tobytes())
    subprocess.run([ROOT / "bazel-bin/examples/selfie_mask", model, tmp_path / "frame", tmp_path / "mask"], check=True)
    mask = np.fromfile(tmp_path / "mask", np.uint8).reshape(1080, 1920, 4)

    seen = np.dstack([band.convert("F").resize((256, 256), Image.BILINEAR) for band in frame.split()[:3]])
    (small,) = Cpu(model.read_bytes(), XNNPACK)([seen[None] / 255])
    wanted = 255 * np.asarray(Image.fromarray(small[0, ..., 0]).resize(SIZE, Image.BILINEAR))
    assert 0.2 < np.mean(wanted > 128) < 0.8
    assert np.abs(mask - wanted[..., None]).max() < 1


def test_image_tensors_blend_stripes():
    output = subprocess.check_output([ROOT / "bazel-bin/examples/image_tensors"], text=True)
    assert abs(float(output.split()[-1]) - 0.5) < 1e-3


def test_the_page_quotes_these_programs():
    sources = "".join((ROOT / f"examples/{name}.cc").read_text() for name in ("selfie_mask", "image_tensors"))
    blocks = re.findall(r"```cpp\n(.*?)```", (ROOT / "docs/images.md").read_text(), re.DOTALL)
    assert blocks
    for block in blocks:
        assert "".join(block.split()) in "".join(sources.split())
