"""The commands other than run, and what all of them share."""

import json
import subprocess

import numpy as np
import pytest

from testing import engines
from testing.net import Net
from testing.tensors import f32, i32


def two_layers():
    net = Net()
    x = f32(64, 256, name='the "input"')
    x = net.op("TANH", [net.op("FULLY_CONNECTED", [x, f32(96, 256).const(), None], f32(name="hidden"), version=1)])
    return net.build(net.op("FULLY_CONNECTED", [x, f32(8, 96).const(), None], f32(name="y"), version=1))


def with_unknown_op():
    net = Net()
    return net.build(net.op("Mystery", [net.op("NEG", [f32(4)], f32(4))], f32(4), custom=b""))


@pytest.mark.parametrize("command", ["run", "bench", "tune", "inspect", "verify", "devices"])
def test_help_has_examples(cli, command):
    assert f"Examples:\n  glinfer {command}" in cli(command, "--help").stdout


def test_version(cli):
    assert cli("--version").stdout.startswith("glinfer 0.")


def test_usage_errors(cli):
    assert "MODEL" in cli.error("run", code=2)
    assert "--frob" in cli.error("bench", "m.tflite", "--frob", code=2)
    assert "fp32|fp16" in cli.error("bench", "m.tflite", "--precision=fp8", code=2)


@pytest.mark.parametrize("command", ["run", "inspect"])
@pytest.mark.parametrize("content", [None, b"", b"not a model at all", two_layers()[:3000]], ids=range(4))
def test_bad_model_is_named(cli, command, content):
    if content is not None:
        cli.save("m.tflite", content)
    assert "m.tflite" in cli.error(command, "m.tflite")


def test_unsupported_op_is_named(cli):
    assert "Mystery" in cli.error("bench", cli.save("m.tflite", with_unknown_op()), code=4)


def test_no_gpu(cli):
    no_drivers = {"__EGL_VENDOR_LIBRARY_FILENAMES": "none.json"}
    model = cli.save("m.tflite", two_layers())
    assert "OpenGL ES 3.1" in cli.error("bench", model, code=3, **no_drivers)
    assert "OpenGL ES 3.1" in cli.error("devices", code=3, **no_drivers)
    assert "TANH" in cli("inspect", model, code=3, **no_drivers).stdout


def test_devices_can_be_picked(cli):
    last = cli.json("devices")["devices"][-1]
    assert cli.json("inspect", cli.save("m.tflite", two_layers()), "--device", last["index"])["device"] == last["name"]


def test_bench_and_its_trace(cli):
    report = cli.json("bench", cli.save("m.tflite", two_layers()), "--runs=3", "--trace=trace.json")
    assert report["runs"] == 3 and report["host_to_host_ms"] > 0 and report["gpu_resident_ms"] > 0
    events = json.loads((cli.folder / "trace.json").read_text())["traceEvents"]
    assert events
    assert [(e["name"], e["dur"]) for e in events] == [(k["kernel"], k["time_us"]) for k in report["kernels"]]
    assert sum(kernel["time_us"] for kernel in report["kernels"]) <= 1000.001 * report["gpu_resident_ms"]


def test_bench_carries_a_cache(cli):
    net = Net()
    cache, item, starts = net.add(f32(4096, 64)), net.add(f32(1, 64)), net.add(i32(2))
    updated = net.op("DYNAMIC_UPDATE_SLICE", [cache, item, starts])
    net.signature("step", {"cache": cache, "item": item, "starts": starts}, {"cache": updated})
    report = cli.json("bench", cli.save("m.tflite", net.build()), "--runs=1", "--carry")
    assert not any("4096" in kernel["kernel"] for kernel in report["kernels"])
    assert "name of an input" in cli("bench", cli.save("two.tflite", two_layers()), "--carry", code=1).stderr


@pytest.mark.parametrize("words", [["bench", "--runs=1", "--trace=./m.tflite"], ["inspect", "--dot=new/../m.tflite"]])
def test_model_is_never_overwritten(cli, words):
    assert "would replace" in cli(*words, cli.save("m.tflite", two_layers()), code=1).stderr
    assert (cli.folder / "m.tflite").read_bytes() == two_layers()


@pytest.mark.parametrize("word", ["devices", "--version"])
def test_lost_output_is_a_failure(word):
    with open("/dev/full", "w") as full:
        result = subprocess.run([engines.CLI, word], stdout=full, stderr=subprocess.PIPE, text=True)
    assert result.returncode == 1 and "cannot write to stdout" in result.stderr


def test_tuning_that_cannot_be_kept_is_a_failure(cli):
    model = cli.save("m.tflite", two_layers())
    result = cli("tune", model, "--seconds=0.05", f"--cache-dir={model}/cache", code=1)
    assert result.stdout == "" and "cannot store" in result.stderr


def test_tensor_past_a_limit_is_a_refusal(cli):
    model = cli.save("m.tflite", two_layers())
    (refusal,) = cli.json("inspect", model, "--shape=100000000,256", code=4)["refused"]
    assert "past the limit" in refusal["reason"]
    assert "more shapes than inputs" in cli.error("bench", model, "--shape=1,256", "--shape=1")


def test_tuning_is_kept(cli):
    model = cli.save("m.tflite", two_layers())
    assert cli.json("tune", model, "--seconds=0.5", "--cache-dir=cache")["after_ms"] > 0
    assert cli.json("bench", model, "--runs=1", "--cache-dir=cache")["tuned_for_seconds"] == 0.5


def test_inspect(cli):
    model = cli.save("m.tflite", two_layers())
    report = cli.json("inspect", model, "--shape=32,256", "--nodes", "--glsl=glsl", "--dot=m.dot")
    assert report["outputs"][0]["shape"] == [32, 8]
    assert report["ops"] == [{"op": "FULLY_CONNECTED", "count": 2}, {"op": "TANH", "count": 1}]
    assert [node["output"] for node in report["nodes"]][::2] == ["hidden", "y"]
    shaders = list((cli.folder / "glsl").iterdir())
    assert 0 < len(shaders) == len(report["kernels"]) < 3
    assert all(shader.read_text().startswith("#version 310 es") for shader in shaders)
    dot = (cli.folder / "m.dot").read_text()
    assert 'n0 -> n1 [label=" [32, 96]"]' in dot and r'"the \"input\""' in dot and "cluster0" in dot


def test_inspect_lists_refusals(cli):
    report = cli.json("inspect", cli.save("m.tflite", with_unknown_op()), code=4)
    assert [(row["node"], row["op"]) for row in report["refused"]] == [(1, "Mystery")]


@pytest.mark.parametrize("precision", ["fp32", "fp16"])
def test_verify_agrees(cli, precision):
    report = cli.json("verify", cli.save("m.tflite", two_layers()), f"--precision={precision}")
    assert report["outputs"][0]["result"] == "agrees" and report["inputs"] == "random"


def test_verify_names_the_first_departure(cli):
    np.save(cli.folder / "x.npy", np.random.default_rng(0).random((64, 256)))
    model = cli.save("m.tflite", two_layers())
    report = cli.json("verify", model, "x.npy", "--precision=fp16", "--tolerance=1e-6", code=5)
    assert [(row["tensor"], row["node"]) for row in report["first_departure"]] == [("hidden", 0)]
