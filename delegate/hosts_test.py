"""The delegate in old and new interpreters. tools/on_old_hosts installs the old ones."""

import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

from testing import engines
from testing.net import Net
from testing.oracle import assert_close
from testing.tensors import const, f32, i64

OLD = {path.parent.name: path.parent / "bin/python" for path in sorted(engines.ROOT.glob("build/hosts/*/complete"))}


@pytest.fixture(params=["newest", *OLD])
def host(request):
    return request.param


def check_in(host, folder, model, inputs, *options):
    """Compares the delegate in `host` with the newest CPU kernels, and returns its log."""
    (folder / "model.tflite").write_bytes(model)
    np.savez(folder / "inputs.npz", *inputs)
    # glibc then fills memory, so that no byte past the end of a struct is zero by luck.
    environment = os.environ | {"MALLOC_PERTURB_": "1", "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0"}
    script = engines.ROOT / "testing/run_in_host.py"
    command = [OLD.get(host, sys.executable), script, engines.LIBRARY, folder, *options]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    for actual, expected in zip(np.load(folder / "outputs.npz").values(), engines.Cpu(model)(inputs), strict=True):
        assert_close(actual, expected)
    return result.stderr


def ops_whose_options_grew(net, offset=False, activation="NONE"):
    cut = [f32(8), const([2]), const([5]), const([1])]
    spread = [const([1, 4, 4, 2]), f32(2, 2, 2, 3).const(), f32(1, 2, 2, 3)]
    strides = {"padding": "SAME", "stride_w": 2, "stride_h": 2}
    return [
        net.op("STRIDED_SLICE", cut, version=1, offset=offset),
        net.op("TRANSPOSE_CONV", spread, f32(), version=1, fused_activation_function=activation, **strides),
        net.op("FULLY_CONNECTED", [f32(2, 3), f32(4, 3).const(), f32(4).const()], version=1),
    ]


def test_no_option_is_read_past_the_end_of_its_struct(host, tmp_path):
    net = Net()
    model = net.build(*(output for _ in range(4) for output in ops_whose_options_grew(net)))
    check_in(host, tmp_path, model, net.sample_inputs(), "strict=1")


def test_a_host_that_has_an_option_is_followed_whatever_the_version_of_the_node(host, tmp_path):
    if host < "2.14":
        pytest.skip("the host lacks these options")
    net = Net()
    model = net.build(*ops_whose_options_grew(net, offset=True, activation="RELU"))
    check_in(host, tmp_path, model, net.sample_inputs(), "strict=1")


def test_the_cpu_kernels_of_the_host_take_over(host, tmp_path):
    net = Net()
    seconds = net.op("CAST", [i64(1).holding([1 << 40])], f32(), version=1)
    x = net.op("DIV", [net.op("MUL", [f32(1, 8, 8, 4), seconds], version=1), seconds], version=1)
    x = net.op("CONV_2D", [x, f32(6, 3, 3, 4).const(), f32(6).const()], version=1, padding="SAME")
    x = net.op("RESHAPE", [x, const([64, 6])])
    model = net.build(net.op("SOFTMAX", [net.op("MEAN", [x, const([0])], version=1)], version=1, beta=1))
    assert "move to the CPU" in check_in(host, tmp_path, model, net.sample_inputs())


@pytest.mark.skipif(not shutil.which("clang++"), reason="needs Clang")
@pytest.mark.parametrize("target", ["i386-linux-gnu", "armv7-linux-gnueabihf", "aarch64-linux-gnu"])
def test_the_layouts_hold_on_other_processors(target, tmp_path):
    """Compiles the header's static_asserts, with no C++ library for the target."""
    (tmp_path / "absl/types").mkdir(parents=True)
    (tmp_path / "absl/types/span.h").write_text(
        "namespace absl { template <class T> struct Span { T* p; size_t n; }; }"
    )
    for name in "stddef", "stdint":
        (tmp_path / f"c{name}").write_text(f"#include <{name}.h>")
    flags = [f"--target={target}", "-std=c++17", "-ffreestanding", "-nostdlibinc", "-fsyntax-only", "-I", tmp_path]
    subprocess.run(["clang++", *flags, "-x", "c++", engines.ROOT / "delegate/tflite_abi.h"], check=True)
