"""A program that works on the CPU still works with the delegate, and keeps the GPU where it can."""

import ctypes
import gc
import subprocess

import numpy as np
import pytest

from testing import engines
from testing.mixed import agree, heavy, on_cpu, open_input
from testing.net import Net
from testing.oracle import assert_close
from testing.tensors import boolean, const, f16, f32, i8, i32, i64

TIMESTAMP = 1_700_000_000_123_456


@pytest.mark.parametrize("kernels", [engines.OPTIMIZED, engines.XNNPACK])
def test_a_resize_past_a_limit_of_the_device_runs_on_the_cpu_and_back(kernels, capfd):
    net = Net()
    product = net.op("MUL", [open_input(net, f32(1, 1), 0), open_input(net, f32(1, 1), 1)])
    model = net.build(net.op("REDUCE_MAX", [product, const([1])]), product)
    gpu = engines.Delegated(model, engines.Delegate(limits="es31"), kernels)
    for size, moves in (5, False), (5800, True), (7, False):
        agree(gpu, model, [f32(size, 1).sample(net.rng), f32(1, size).sample(net.rng)])
        assert ("(nodes 0, 1) move to the CPU: the tensor float32[5800, 5800]" in capfd.readouterr().err) == moves


def recurrent(net, x, shape):
    weights = [f32(3, 2).const(), f32(3, 3).const(), f32(3).const(), f32(1, 3).variable()]
    return net.op("UNIDIRECTIONAL_SEQUENCE_RNN", [x, *weights], f32(*shape), fused_activation_function="TANH")


def suppressed(net):
    """Returns scores of an open length, and how many boxes are picked. The GPU picks among 2,048 at most."""
    boxes, scores = open_input(net, f32(1, 4), 0), net.op("ABS", [open_input(net, f32(1), 0)])
    _, count = net.op(
        "NON_MAX_SUPPRESSION_V4", [boxes, scores, const(3000), const(0.5), const(0.99)], [i32(3000), i32()]
    )
    return scores, count


def boxes_and_scores(net, count):
    return [f32(count, 4).sample(net.rng), f32(count).sample(net.rng)]


def test_a_resize_past_a_limit_of_an_op_runs_on_the_cpu(capfd):
    net = Net()
    model = net.build(*suppressed(net))
    gpu = engines.Delegated(model, engines.Delegate())
    gpu.interpreter.resize_tensor_input(0, (3000, 4))
    gpu.interpreter.resize_tensor_input(1, (3000,))
    gpu.interpreter.allocate_tensors()
    assert gpu.interpreter.get_output_details()[0]["shape"].tolist() == [3000]
    for _ in range(2):
        agree(gpu, model, boxes_and_scores(net, 3000))
    assert capfd.readouterr().err.count("to the CPU") == 1
    with pytest.raises(RuntimeError, match="2048"):
        engines.Delegated(model, engines.Delegate(strict=1))(boxes_and_scores(net, 3000))


def test_shapes_that_the_cpu_learns_only_in_the_run(capfd):
    net = Net()
    scores, count = suppressed(net)
    shape = net.op("REVERSE_V2", [net.op("SHAPE", [scores], i32(1), out_type="INT32"), const([0])], i32(1))
    model = net.build(net.op("RESHAPE", [scores, shape]), count)
    gpu = engines.Delegated(model, engines.Delegate())
    for size in 2100, 4, 2200:
        agree(gpu, model, boxes_and_scores(net, size))
    assert "to the CPU" in capfd.readouterr().err


def test_a_shape_that_the_cpu_refuses_too_is_an_error():
    net = Net()
    gpu = engines.Delegated(net.build(heavy(net, f32(1, 16, 16, 16))), engines.Delegate())
    with pytest.raises(RuntimeError, match="glinfer: node 0 .CONV_2D."):
        gpu([f32(1, 4, 4, 5).sample(net.rng)])


def test_bad_data_fails_one_run_and_keeps_the_gpu(capfd):
    net = Net()
    model = net.build(net.op("GATHER", [f32(5, 3), i64(2, lo=0, hi=4)]))
    gpu, (table, indices) = engines.Delegated(model, engines.Delegate()), net.sample_inputs()
    with pytest.raises(RuntimeError, match="out of range"):
        gpu([table, indices + 9])
    agree(gpu, model, [table, indices])
    assert "CPU" not in capfd.readouterr().err


@pytest.mark.parametrize("value", [5, TIMESTAMP, -TIMESTAMP, 2**31 - 1])
@pytest.mark.parametrize("op", ["ADD", "MUL", "MAXIMUM"])
def test_int64_past_32_bits(op, value):
    net = Net()
    model = net.build(net.op(op, [i64(2).holding([value, 1]), const(3, np.int64)]))
    agree(engines.Delegated(model, engines.Delegate()), model, net.sample_inputs())


def test_a_timestamp_beside_a_network_leaves_the_network_on_the_gpu(capfd):
    net = Net()
    later = net.op("ADD", [i64(1).holding([TIMESTAMP]), const(40_000, np.int64)])
    rows = net.op("GATHER", [f32(9, 4).const(), net.op("ADD", [i64(3, lo=0, hi=7), const(1, np.int64)])])
    model = net.build(later, rows)
    delegate = engines.Delegate()
    agree(_gpu := engines.Delegated(model, delegate), model, net.sample_inputs())
    log = capfd.readouterr().err
    assert delegate.nodes == 2
    assert "ADD (node 0) stays on the CPU: it passes on int64" in log and "move" not in log


def test_state_survives_a_run_that_moves_to_the_cpu():
    net = Net()
    tick = net.op("CAST", [net.op("FLOOR_MOD", [i64(2), const(7, np.int64)])], f32())
    model = net.build(recurrent(net, net.op("MUL", [f32(1, 4, 2, lo=-0.1, hi=0.1), tick]), (1, 4, 3)))
    gpu, cpu = engines.Delegated(model, engines.Delegate()), engines.Cpu(model)
    for time in 3, TIMESTAMP, 4:
        inputs = [np.int64([time, 1]), net.sample_inputs()[1]]
        assert_close(gpu(inputs)[0], cpu(inputs)[0])


def test_the_cpu_takes_over_kernels_with_scratch_tensors_and_encoded_weights(capfd):
    net = Net()
    weights = net.op("DEQUANTIZE", [f16(16, 3, 3, 16, lo=-0.1, hi=0.1).const()], f32())
    x = net.op("RESHAPE", [heavy(net, f32(1, 16, 16, 16), weights), const([4, 32, 32])])
    x = net.op("FULLY_CONNECTED", [net.op("BATCH_MATMUL", [x, x]), i8(8, 32, scale=0.01).const(), None], f32())
    model = net.build(
        net.op("ADD", [x, net.op("CAST", [net.op("LESS", [i64().holding(TIMESTAMP), i64()], boolean())], f32())])
    )
    gpu = engines.Delegated(model, engines.Delegate())
    for _ in range(2):
        agree(gpu, model, net.sample_inputs())
    assert capfd.readouterr().err.count("move to the CPU: an int64 value does not fit") == 1


def test_an_op_that_only_xnnpack_has_is_evaluated_on_the_host(capfd):
    net = Net()
    sign = net.op("CAST", [net.op("LESS", [i64(), i64().holding(TIMESTAMP)], boolean())], f32())
    operands = [net.op("MUL", [f32(1, 4, 4, 3), sign], f32(1, 4, 4, 3)), f32(2, 2, 2, 3).const(), f32(2).const()]
    same_with_stride_2 = np.int32([1, 2, 2]).tobytes()
    model = net.build(net.op("Convolution2DTransposeBias", operands, f32(1, 8, 8, 2), custom=same_with_stride_2))
    agree(engines.Delegated(model, engines.Delegate()), model, net.sample_inputs(), engines.XNNPACK)
    assert "move to the CPU" in capfd.readouterr().err


@pytest.mark.parametrize("shape", [(), (2, 1)])
def test_a_reshape_whose_shape_tensor_has_no_data(shape):
    net = Net()
    x, empty = net.add(f32(2, 3)), net.add(i32(*shape))
    net.graph.inputs.remove(empty)
    model = net.build(net.op("NEG", [net.op("RESHAPE", [x, empty], new_shape=[3, 2])]))
    for gpu in engines.Delegated(model, engines.Delegate(strict=1)), engines.Standalone(model):
        agree(gpu, model, net.sample_inputs())


def test_an_open_size_is_priced_as_an_image():
    net = Net()
    y = heavy(net, heavy(net, open_input(net, f32(1, 1, 1, 16), 1, 2)))
    model = net.build(net.op("WHERE", [net.op("GREATER", [y, const(9.0)], boolean())], i64()), y)
    delegate = engines.Delegate()
    agree(_gpu := engines.Delegated(model, delegate), model, [f32(1, 24, 32, 16).sample(net.rng)])
    assert delegate.nodes == 3


def test_the_cpu_infers_the_shapes_that_a_file_does_not_store():
    net = Net()
    model = net.build(heavy(net, on_cpu(net, f32(1, 16, 16, 16), shape=())))
    delegate = engines.Delegate()
    agree(_gpu := engines.Delegated(model, delegate), model, net.sample_inputs())
    assert delegate.nodes == 1


def test_a_shape_that_nobody_knows_is_given_as_the_reason(capfd):
    net = Net()
    engines.Delegated(net.build(heavy(net, net.op("Unknown", [f32(1, 16, 16, 16)], f32()))), engines.Delegate())
    assert "CONV_2D (node 1) stays on the CPU: the file does not store the shape" in capfd.readouterr().err


@pytest.mark.parametrize("kernels", [engines.OPTIMIZED, engines.XNNPACK])
def test_the_delegate_may_be_destroyed_before_the_interpreter(kernels):
    net = Net()
    model = net.build(net.op("NEG", [on_cpu(net, heavy(net, f32(1, 16, 16, 16)))]))
    api, gpu = engines.c_api(), engines.Cpu(model, kernels)
    api.glinfer_delegate_create.restype = ctypes.c_void_p
    delegate = ctypes.c_void_p(api.glinfer_delegate_create(None))
    gpu.interpreter._interpreter.ModifyGraphWithDelegate(delegate.value)
    assert api.glinfer_delegate_node_count(delegate) == 1
    api.glinfer_delegate_destroy(delegate)
    for shape in (1, 16, 16, 16), (2, 5, 3, 16):
        agree(gpu, model, [f32(*shape).sample(net.rng)])
    del gpu
    gc.collect()


def test_closing_the_library_does_not_unload_the_kernels():
    assert "NODELETE" in subprocess.check_output(["readelf", "--dynamic", engines.LIBRARY], text=True)


def many_reasons(net):
    """Adds a cause, 30 of its consequences, and 20 more causes, after a node that is too small."""
    x = net.op("WHERE", [net.op("GREATER", [f32(4), const(0.0)], boolean())], i64())
    for _ in range(30):
        x = net.op("ADD", [x, const(1, np.int64)])
    for size in range(2, 22):
        net.op("ADD", [f32(size), f32(size + 1)])
    return x


def test_refusals_take_ten_lines_at_most_for_all_subgraphs(capfd):
    net = Net()
    for other in (Net(parent=net) for _ in range(5)):
        other.build(many_reasons(other))
    engines.Delegated(net.build(many_reasons(net)), engines.Delegate())
    lines = [line for line in capfd.readouterr().err.splitlines() if line.startswith("glinfer")]
    assert len(lines) <= 10
    assert "WHERE (node 1) stays on the CPU" in lines[-9] and "other reasons" in lines[-1]


def test_the_callback_hears_of_causes_before_consequences(capfd):
    net = Net()
    x = net.op("WHERE", [net.op("GREATER", [f32(4), const(0.0)], boolean())], i64())
    for op in ["ADD", "MUL"] * 4:
        x = net.op(op, [x, const(1, np.int64)])
    model = net.build(x, net.op("STABLEHLO_AND", [i32(2), i32(2)]))
    delegate, lines = engines.Delegate(), []
    log = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_char_p)(lambda _, line: lines.append(line.decode()))
    engines.checked(engines.c_api().glinfer_delegate_set_log(delegate.pointer, log, None))
    engines.Delegated(model, delegate)
    assert "glinfer" not in capfd.readouterr().err
    assert lines[-4:] == [
        "WHERE (node 1) stays on the CPU: the shape of its output depends on data",
        "STABLEHLO_AND (node 10) stays on the CPU: the op is not supported",
        "GREATER (node 0) stays on the CPU: its partition is too small to repay the transfers",
        "ADD, MUL (nodes 2, 3, 4, 5, 6 and 3 more) stay on the CPU: the shape of one of its inputs depends on data",
    ]
    with pytest.raises(
        RuntimeError, match=r"^glinfer: WHERE \(node 1\) needs the CPU: the shape of its output .* strict=1"
    ):
        engines.Delegated(model, engines.Delegate(strict=1))
