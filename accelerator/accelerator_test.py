"""LiteRT's CompiledModel with glinfer as its GPU."""

import ctypes
import os

import numpy as np
import pytest
from ai_edge_litert.compiled_model import CompiledModel
from ai_edge_litert.environment import Environment
from ai_edge_litert.hardware_accelerator import HardwareAccelerator
from ai_edge_litert.tensor_buffer import TensorBuffer

from testing import engines
from testing.net import Net
from testing.tensors import boolean, const, f32, i8, i32, i64

CPU, GPU = HardwareAccelerator.CPU, HardwareAccelerator.GPU
HOST_BUFFER, OUR_BUFFER = 1, 147
X = np.arange(15, dtype=np.float32).reshape(3, 5)


@pytest.fixture
def make_environment(tmp_path_factory):
    def make(**options):
        folder = tmp_path_factory.mktemp("runtime")
        (folder / "libLiteRtGpuAccelerator.so").symlink_to(engines.LIBRARY)
        words = [f"{key}={value}".encode() for key, value in (engines.OPTIONS | options).items()]
        array = (ctypes.c_char_p * (len(words) + 1))(*words)
        engines.checked(engines.c_api().glinfer_accelerator_set_options(os.fsencode(folder), array))
        return Environment.create(runtime_path=str(folder))

    return make


@pytest.fixture
def compile_on_gpu(make_environment):
    """Without the CPU among its hardware, LiteRT refuses a model unless all of it runs on the GPU."""
    environment = make_environment()
    return lambda model: CompiledModel.from_buffer(model, GPU, environment)


def step_model():
    """y = 2 x + 1, with its rows reversed, so that a run in place would spoil its own input."""
    net = Net()
    x = net.add(f32(3, 5))
    reversed_rows = net.op("REVERSE_V2", [x, const([0])], f32(3, 5))
    twice = net.op("ADD", [reversed_rows, reversed_rows], f32(3, 5))
    return net.build(net.op("ADD", [twice, const(1.0, np.float32)], f32(3, 5)))


def step(x, times=1):
    return x if times == 0 else step(2 * x[::-1] + 1, times - 1)


def read(buffer, like=X):
    return np.reshape(buffer.read(like.size, like.dtype.type), like.shape)


def buffers(model):
    return model.create_input_buffers(0)[0], model.create_output_buffers(0)[0]


def kind(model):
    return model.get_input_buffer_requirements(0, 0)["supported_types"][0]


def test_each_run_sees_what_the_host_last_wrote(compile_on_gpu):
    model = compile_on_gpu(step_model())
    assert kind(model) == OUR_BUFFER
    x, y = buffers(model)
    model.run_by_index(0, [x], [y])
    np.testing.assert_array_equal(read(y), step(0 * X))
    # Every order of writing, running and reading moves the buffers between the host and the GPU in another way.
    rng = np.random.default_rng(0)
    written, result = 0 * X, step(0 * X)
    for turn, action in enumerate(rng.choice(["write", "run", "read"], 80)):
        if action == "write":
            x.write(written := X + turn)
        elif action == "run":
            model.run_by_index(0, [x], [y])
            result = step(written)
        else:
            np.testing.assert_array_equal(read(y), result)
            np.testing.assert_array_equal(read(x), written)


@pytest.mark.parametrize("in_place", [False, True])
def test_state_passes_from_run_to_run(compile_on_gpu, in_place):
    model = compile_on_gpu(step_model())
    x, y = buffers(model)
    y = x if in_place else y
    x.write(X)
    for runs in range(1, 9):
        model.run_by_index(0, [x], [y])
        x, y = y, x
        if runs in (4, 5, 8):
            np.testing.assert_array_equal(read(x), step(X, runs))


@pytest.mark.parametrize("second", ["same device", "other device", "cpu"])
def test_a_buffer_passes_to_another_model(make_environment, second):
    environment = make_environment()
    first = CompiledModel.from_buffer(step_model(), GPU, environment)
    if second == "other device":
        environment = make_environment()
    other = CompiledModel.from_buffer(step_model(), CPU if second == "cpu" else GPU, environment)
    x, y = buffers(first)
    x.write(X)
    for _ in range(2):
        first.run_by_index(0, [x], [y])
        other.run_by_index(0, [y], [x])
    np.testing.assert_array_equal(read(x), step(X, 4))


def test_host_buffers_and_ours_take_turns(compile_on_gpu):
    model = compile_on_gpu(step_model())
    ours = buffers(model)
    hosts = [TensorBuffer.create_from_host_memory(X.copy()) for _ in range(2)]
    for turn, (x, y) in enumerate([ours, hosts, ours, hosts]):
        x.write(X + turn)
        for _ in range(2):
            model.run_by_index(0, [x], [y])
        np.testing.assert_array_equal(read(y), step(X + turn))


@pytest.mark.parametrize("tensor", [i8, i32, i64, boolean])
def test_other_types_in_gpu_memory(compile_on_gpu, tensor):
    net = Net()
    model = compile_on_gpu(net.build(net.op("TRANSPOSE", [tensor(3, 3), const([1, 0])], tensor(3, 3))))
    (values,) = net.sample_inputs()
    x, y = buffers(model)
    x.write(values)
    for _ in range(3):
        model.run_by_index(0, [x], [y])
        x, y = y, x
    np.testing.assert_array_equal(read(x, values), values.T)


def test_the_cpu_takes_over_a_run_that_the_gpu_cannot_do(compile_on_gpu):
    net = Net()
    x = net.add(i64(3))
    model = compile_on_gpu(net.build(net.op("MUL", [x, x], i64(3))))
    x, y = buffers(model)
    x.write(values := np.array([1, 2, 200]))
    # The third run passes 32 bits, with its input on the GPU.
    for _ in range(3):
        model.run_by_index(0, [x], [y])
        x, y = y, x
    np.testing.assert_array_equal(read(x, values), values**8)


def test_an_input_that_the_cpu_also_reads_stays_on_the_host(make_environment):
    net = Net()
    x = net.add(f32(3, 5))
    doubled = net.op("ADD", [x, x], f32(3, 5))
    noise = net.op("MULTINOMIAL", [x, const(2)], i64(3, 2))
    model = CompiledModel.from_buffer(net.build(doubled, noise), GPU | CPU, make_environment(small_partitions=1))
    assert model.get_output_buffer_requirements(0, 0)["supported_types"][0] == OUR_BUFFER
    assert kind(model) == HOST_BUFFER
    inputs, outputs = model.create_input_buffers(0), model.create_output_buffers(0)
    inputs[0].write(X)
    model.run_by_index(0, inputs, outputs)
    np.testing.assert_array_equal(read(outputs[0]), 2 * X)


@pytest.mark.parametrize("declared_open", [True, False])
def test_resize(compile_on_gpu, declared_open):
    net = Net()
    x = net.add(f32(1, 5))
    if declared_open:
        net.graph.tensors[x].shapeSignature = [-1, 5]
    model = compile_on_gpu(net.build(net.op("ADD", [x, x], f32(1, 5))))
    model.resize_input_tensor(0, [3, 5], strict=declared_open)
    x, y = buffers(model)
    x.write(X)
    model.run_by_index(0, [x], [y])
    np.testing.assert_array_equal(read(y), 2 * X)


def test_options_belong_to_their_environment(make_environment, tmp_path):
    cached, missing = make_environment(cache_dir=tmp_path), make_environment(device="no such GPU")
    with pytest.raises(RuntimeError):
        CompiledModel.from_buffer(step_model(), GPU, missing)
    model = CompiledModel.from_buffer(step_model(), GPU, cached)
    model.run_by_index(0, *([buffer] for buffer in buffers(model)))
    assert list(tmp_path.iterdir())
    with pytest.raises(RuntimeError, match="precision"):
        make_environment(precision="fp8")


def test_an_unknown_abi_is_refused_by_name(capfd):
    accelerator = (ctypes.c_void_p * 25).in_dll(engines.c_api(), "LiteRtAcceleratorImpl")
    create_delegate = ctypes.CFUNCTYPE(ctypes.c_int, *[ctypes.c_void_p] * 5)(accelerator[5])
    header = (ctypes.c_uint16 * 4)(512, 2, 3, 0)
    assert create_delegate(header, None, None, None, None) == 8
    assert "version 2.3 of the accelerator ABI" in capfd.readouterr().err
