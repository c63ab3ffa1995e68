"""Gives the tests a cache of their own, and holds every shader that any of them compiles to strict GLSL ES 3.10."""

import os
from pathlib import Path

import pytest

from testing import strict_glsl


@pytest.fixture(scope="session", autouse=True)
def strict_shaders(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shaders")
    with pytest.MonkeyPatch.context() as patch:
        # Mesa keeps its own cache, which only saves time. Ours would hide shaders.
        patch.setenv("MESA_SHADER_CACHE_DIR", os.environ.get("MESA_SHADER_CACHE_DIR", str(Path.home() / ".cache")))
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("MESA_SHADER_DUMP_PATH", str(folder))
        yield folder
    assert strict_glsl.faults(sorted(folder.glob("CS_*.glsl"))) == []
