"""The ways to adopt glinfer, each from outside the checkout.

Those that rebuild everything run only with GLINFER_REBUILD=1. They take what is committed. GLINFER_BAZEL may name
another Bazel, such as version 7.
"""

import os
import shlex
import shutil
import subprocess
import sys

import pytest

from testing.engines import ROOT
from testing.net import Net
from testing.tensors import const, f32

rebuilds = pytest.mark.skipif(not os.environ.get("GLINFER_REBUILD"), reason="set GLINFER_REBUILD=1")


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.fixture
def model(tmp_path):
    """A model that gives 42 for an input of ones."""
    net = Net()
    (tmp_path / "m.tflite").write_bytes(net.build(net.op("SUM", [f32(1, 42), const([1])])))
    return tmp_path / "m.tflite"


def test_c_program_against_the_archive(tmp_path, model):
    run(ROOT / "tools/archive", ROOT / "bazel-bin", "here", tmp_path)
    (archive,) = tmp_path.glob("*.tar.gz")
    run("tar", "-xf", archive, "--strip-components=1", cwd=tmp_path)
    flags = run("pkg-config", "--cflags", "--libs", tmp_path / "lib/pkgconfig/glinfer.pc")
    run("cc", "-std=c99", "-Wall", "-Werror", ROOT / "examples/run_model.c", *shlex.split(flags), cwd=tmp_path)
    assert run(tmp_path / "a.out", model) == "42\n"
    assert "SUM" in run(tmp_path / "bin/glinfer", "inspect", model)


@rebuilds
def test_pip_installs_the_git_url(tmp_path, model):
    run(sys.executable, "-m", "venv", tmp_path)
    run(tmp_path / "bin/pip", "install", f"git+{ROOT.as_uri()}")
    script = f"import glinfer, numpy; print(glinfer.Model('{model}')(numpy.ones(42))[0])"
    assert run(tmp_path / "bin/python", "-c", script, cwd=tmp_path) == "[42.]\n"
    assert "SUM" in run(tmp_path / "bin/glinfer", "inspect", model)


@rebuilds
@pytest.mark.parametrize("source", ["path", "git", "own_libraries"])
def test_bazel_consumer(tmp_path, model, source):
    workspace = shutil.copytree(ROOT / "examples/bazel_consumer", tmp_path / "consumer")
    text = (workspace / "WORKSPACE").read_text().replace("../..", str(ROOT))
    # Stand-ins spare Bazel's own downloads.
    flags = [f"--override_repository={p.name}={p}" for p in (ROOT / "third_party/offline").iterdir() if p.is_dir()]
    if source == "git":
        commit = run("git", "rev-parse", "HEAD", cwd=ROOT).strip()
        text = text.replace(f'path = "{ROOT}"', f'remote = "{ROOT.as_uri()}", commit = "{commit}"')
        load = 'load("@bazel_tools//tools/build_defs/repo:git.bzl", "git_repository")\n'
        text = text.replace("local_repository", load + "git_repository")
    if source == "own_libraries":
        run(ROOT / "tools/setup_portable")
        build_file = "@glinfer//third_party/portable:abseil.BUILD.bazel"
        text += f'new_local_repository(name="absl", path="{ROOT}/build/portable/abseil", build_file="{build_file}")\n'
        with open(workspace / "BUILD.bazel", "a") as file:
            file.write('cc_library(name="flatbuffers", visibility=["//visibility:public"])\n')
        flags += ["--@glinfer//third_party:absl=@absl//:library", "--@glinfer//third_party:flatbuffers=@//:flatbuffers"]
    (workspace / "WORKSPACE").write_text(text)

    bazel = os.environ.get("GLINFER_BAZEL", "bazel")
    if not run(bazel, "--version").startswith(("bazel 4", "bazel no_version")):
        flags.append("--noenable_bzlmod")
    run(bazel, "--batch", f"--output_base={tmp_path}/base", "build", *flags, "//:main", cwd=workspace)
    assert run(workspace / "bazel-bin/main", model) == "42\n"
    assert ("libabsl" in run("ldd", workspace / "bazel-bin/main")) == (source != "own_libraries")
