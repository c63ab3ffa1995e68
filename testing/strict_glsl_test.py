"""The check that conftest.py makes of every shader, and the kinds of shader that no other Python test compiles."""

import subprocess

import pytest

from testing import strict_glsl
from testing.engines import CLI, ROOT

MAIN = "layout(local_size_x = 1) in; void main() {}"


@pytest.mark.parametrize(
    "declaration, fault",
    [("float x = 1;", "cannot convert"), ("uniform sampler2D x;", "not highp"), ("double x;", "ERROR")],
)
def test_lax_shaders_are_caught(tmp_path, declaration, fault):
    file = tmp_path / "CS_lax.glsl"
    file.write_text(f"#version 310 es\n{declaration}\n{MAIN}")
    assert fault in "".join(strict_glsl.faults([file]))


def test_textures_and_halves_are_strict(strict_shaders, tmp_path):
    before = set(strict_shaders.iterdir())
    model = ROOT / "build/samples/selfie_segmentation.tflite"
    flags = ["--limits=es31", "--storage=texture", "--precision=fp16", "--quirks=rolled_loops,no_readonly"]
    subprocess.run([CLI, "inspect", model, f"--glsl={tmp_path}", *flags], check=True, capture_output=True)
    subprocess.run([ROOT / "bazel-bin/runtime/images_test", "--gtest_filter=*EglImages*"], check=True)
    files = sorted(set(strict_shaders.iterdir()) - before)
    if not files:
        pytest.skip("only Mesa writes out its shaders")
    assert any("image2D" in file.read_text() for file in files)
    assert strict_glsl.faults(files) == []
