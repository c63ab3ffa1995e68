"""The delegate inside the stock interpreter."""

import ctypes
import gc
import os
import subprocess
import sys
import threading

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

from testing import engines
from testing.heap import heap_bytes
from testing.mixed import agree, heavy, on_cpu
from testing.net import Net
from testing.tensors import Tensor, boolean, const, f16, f32, i8, i32, i64


def mixed():
    net = Net()
    first = heavy(net, f32(1, 16, 16, 16))
    last = net.op("ADD", [heavy(net, heavy(net, on_cpu(net, first))), first])
    return net, net.build(last, first)


def small():
    net = Net()
    return net, net.build(net.op("MUL", [f32(2, 5), f32(5).const()]))


@pytest.mark.parametrize("kernels", [engines.OPTIMIZED, engines.XNNPACK])
def test_mixed_model_gives_the_results_of_the_cpu(kernels, capfd):
    net, model = mixed()
    delegate = engines.Delegate()
    gpu = engines.Delegated(model, delegate, kernels)
    assert (delegate.nodes, delegate.partitions) == (4, 2)
    assert "glinfer: CAST (nodes 1, 2) stays on the CPU: type float64" in capfd.readouterr().err
    agree(gpu, model, net.sample_inputs())
    del gpu
    assert delegate.nodes == 0


def test_strict_makes_a_refusal_an_error():
    with pytest.raises(RuntimeError, match=r"^glinfer: CAST \(nodes 1, 2\) needs the CPU: type float64.* strict=1"):
        engines.Delegated(mixed()[1], engines.Delegate(strict=1))


def test_only_the_partition_with_most_work_is_kept():
    net, model = mixed()
    delegate = engines.Delegate(max_delegated_partitions=1)
    gpu = engines.Delegated(model, delegate)
    assert (delegate.nodes, delegate.partitions) == (3, 1)
    agree(gpu, model, net.sample_inputs())


@pytest.mark.parametrize("keep, nodes", [(0, 1), (1, 2)])
def test_small_partitions(keep, nodes, capfd):
    net = Net()
    model = net.build(net.op("NEG", [on_cpu(net, heavy(net, f32(1, 16, 16, 16)))]))
    delegate = engines.Delegate(small_partitions=keep)
    agree(gpu := engines.Delegated(model, delegate), model, net.sample_inputs())
    assert delegate.nodes == gpu.partitions == nodes
    assert ("too small to repay" in capfd.readouterr().err) != keep


def test_weights_decoded_early_serve_later_partitions_the_cpu_and_the_caller():
    net = Net()
    shared, returned = (net.op("DEQUANTIZE", [f16(16, 3, 3, 16, lo=-0.1, hi=0.1).const()], f32()) for _ in range(2))
    for_cpu = net.op("DEQUANTIZE", [f16(1, 16, 16, 16).const()], f32())
    x = on_cpu(net, heavy(net, f32(1, 16, 16, 16), shared))
    model = net.build(heavy(net, heavy(net, x, shared), returned), returned, on_cpu(net, for_cpu))
    delegate = engines.Delegate()
    agree(gpu := engines.Delegated(model, delegate), model, net.sample_inputs())
    assert (delegate.nodes, gpu.partitions) == (5, 2)


def test_a_shape_that_crosses_a_border_is_left_to_the_cpu():
    net = Net()
    x = heavy(net, f32(1, 16, 16, 16))
    shape = net.op("SHAPE", [x], i32(), out_type="INT32")
    model = net.build(heavy(net, net.op("RESHAPE", [on_cpu(net, x), shape], f32(1, 16, 16, 16))))
    agree(gpu := engines.Delegated(model, engines.Delegate()), model, net.sample_inputs())
    assert gpu.partitions == 2


def test_shapes_that_depend_on_data_stay_on_the_cpu(capfd):
    net = Net()
    positive = net.op("GREATER", [heavy(net, f32(1, 16, 16, 16, lo=0)), const(0.5)], boolean())
    model = net.build(net.op("ADD", [net.op("WHERE", [positive], i64()), const(1, np.int64)]))
    delegate = engines.Delegate(small_partitions=1)
    gpu = engines.Delegated(model, delegate)
    for _ in range(2):
        agree(gpu, model, net.sample_inputs())
    assert delegate.nodes == 2
    assert "ADD (node 3) stays on the CPU: the shape of one of its inputs depends on data" in capfd.readouterr().err


@pytest.mark.parametrize("keep, counts", [(0, (0, 0)), (1, (3, 2))])
def test_loop_bodies_are_delegated_if_they_repay_it(keep, counts):
    net = Net()
    condition, body = Net(parent=net), Net(parent=net)
    count, _ = condition.add(i32()), condition.add(f32(3))
    condition.build(condition.op("LESS", [count, const(4)], boolean()))
    body.build(body.op("ADD", [i32(), const(1)]), body.op("MUL", [f32(3), const(1.5)]))
    loop = net.op("WHILE", [i32().holding(0), f32(3)], [i32(), f32(3)], cond_subgraph_index=1, body_subgraph_index=2)
    model = net.build(*loop)
    delegate = engines.Delegate(small_partitions=keep)
    agree(_gpu := engines.Delegated(model, delegate), model, net.sample_inputs())
    assert (delegate.nodes, delegate.partitions) == counts


@pytest.mark.parametrize("kernels", [engines.OPTIMIZED, engines.XNNPACK])
def test_resize_from_a_declared_shape_that_is_too_small(kernels):
    net = Net()
    x = net.add(f32(1, 1, 1, 3))
    net.graph.tensors[x].shapeSignature = [1, -1, -1, 3]
    y = net.op("CONV_2D", [x, f32(4, 3, 3, 3).const(), f32(4).const()], padding="VALID")
    model = net.build(net.op("RESHAPE", [y, net.op("SHAPE", [y], i32(), out_type="INT32")]))
    gpu, standalone = engines.Delegated(model, engines.Delegate(strict=1), kernels), engines.Standalone(model)
    for shape in [(1, 5, 7, 3), (2, 9, 4, 3), (1, 5, 7, 3)]:
        for engine in gpu, standalone:
            agree(engine, model, [f32(*shape).sample(net.rng)])
    with pytest.raises(RuntimeError, match="glinfer: node 0 .CONV_2D."):
        gpu([f32(1, 5, 7, 2).sample(net.rng)])
    agree(gpu, model, [f32(1, 5, 7, 3).sample(net.rng)])


def test_applied_after_allocation_it_still_follows_resizes():
    net = Net()
    shape = net.op("SHAPE", [f32(2, 3)], i32(), out_type="INT32")
    model = net.build(net.op("BROADCAST_TO", [Tensor("FLOAT64").const(), shape]))
    delegate, gpu = engines.Delegate(small_partitions=1), engines.Cpu(model)
    gpu(net.sample_inputs())
    gpu.interpreter._interpreter.ModifyGraphWithDelegate(delegate.pointer.value)
    assert delegate.nodes == 1
    agree(gpu, model, [f32(4, 5).sample(net.rng)])
    del gpu


def test_only_the_node_past_the_limits_of_the_device_is_refused(capfd):
    net = Net()
    huge = net.op("TILE", [heavy(net, f32(1, 16, 16, 16)), const([1, 100, 100, 1])])
    delegate = engines.Delegate(limits="es31")
    _gpu = engines.Delegated(net.build(huge), delegate)
    assert "TILE (node 1) stays on the CPU: the tensor float32[1, 1600, 1600, 16]" in capfd.readouterr().err
    assert delegate.nodes == 1


def test_resize_of_a_mixed_model():
    net, model = mixed()
    gpu = engines.Delegated(model, engines.Delegate(), engines.XNNPACK)
    for shape in [(1, 16, 16, 16), (2, 5, 3, 16), (1, 16, 16, 16)]:
        agree(gpu, model, [f32(*shape).sample(net.rng)])


def test_state_persists_and_resets():
    net = Net()
    weights = [f32(5, 3).const(), f32(5, 5).const(), f32(5).const()]
    model = net.build(net.op("RNN", [f32(1, 3), *weights, f32(1, 5).variable()], fused_activation_function="TANH"))
    gpu, standalone, inputs = (
        engines.Delegated(model, engines.Delegate(strict=1)),
        engines.Standalone(model),
        net.sample_inputs(),
    )
    for engine, reset in [
        (gpu, gpu.interpreter.reset_all_variables),
        (standalone, lambda: engines.c_api().glinfer_model_reset_state(standalone.pointer)),
    ]:
        first = engine(inputs)[0]
        assert not np.allclose(engine(inputs)[0], first)
        reset()
        np.testing.assert_array_equal(engine(inputs)[0], first)


def test_signatures():
    net = Net()
    other = Net(parent=net)
    x, y = net.add(f32(3)), other.add(i8(2, scale=0.5))
    net.signature("negate", {"x": x}, {"minus": net.op("NEG", [x])})
    other.signature("decode", {"y": y}, {"real": other.op("DEQUANTIZE", [y], f32())})
    delegate = engines.Delegate(strict=1)
    interpreter = engines.Delegated(net.build(), delegate).interpreter
    assert delegate.partitions == 2
    assert interpreter.get_signature_runner("decode")(y=np.int8([2, 6, -4]))["real"].tolist() == [1, 3, -2]
    assert interpreter.get_signature_runner("negate")(x=np.float32([1, 2]))["minus"].tolist() == [-1, -2]


def test_sparse_weights():
    sparsity = schema.SparsityParametersT(
        traversalOrder=[0, 1],
        dimMetadata=[
            schema.DimensionMetadataT(denseSize=2),
            schema.DimensionMetadataT(
                schema.DimensionType.SPARSE_CSR,
                0,
                schema.SparseIndexVector.Int32Vector,
                schema.Int32VectorT([0, 1, 3]),
                schema.SparseIndexVector.Int32Vector,
                schema.Int32VectorT([2, 0, 1]),
            ),
        ],
    )
    net = Net()
    dense = net.op("DENSIFY", [f32(2, 3, sparsity=sparsity).const([1, 2, 3])], f32(2, 3))
    model = net.build(net.op("ADD", [f32(2, 3), dense]))
    agree(engines.Delegated(model, engines.Delegate(strict=1)), model, net.sample_inputs())


def test_one_delegate_serves_models_that_differ_only_in_weights():
    delegate = engines.Delegate(strict=1)
    for seed in range(4):
        net = Net(seed)
        model = net.build(net.op("MUL", [f32(2, 5), f32(5).const()]))
        agree(engines.Delegated(model, delegate), model, net.sample_inputs())


@pytest.mark.parametrize("shared", [False, True])
def test_interpreters_made_on_one_thread_run_at_once_on_others(shared):
    net, model = small()
    delegates = [engines.Delegate(strict=1)] * 3 if shared else [engines.Delegate(strict=1) for _ in range(3)]
    done = []

    def work(gpu, rng):
        for _ in range(50):
            agree(gpu, model, [f32(2, 5).sample(rng)])
        done.append(gpu)

    threads = [
        threading.Thread(target=work, args=(engines.Delegated(model, delegate), rng))
        for delegate, rng in zip(delegates, net.rng.spawn(3), strict=True)
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(done) == 3


@pytest.mark.parametrize("shared", [False, True])
def test_create_run_destroy_cycles_leave_memory_flat(shared):
    """GLINFER_CYCLES sets the number of cycles."""
    net, model = small()
    kept, inputs = engines.Delegate(strict=1), net.sample_inputs()

    def after(cycles):
        for _ in range(cycles):
            engines.Delegated(model, kept if shared else engines.Delegate(strict=1, quiet=1))(inputs)
        gc.collect()
        return heap_bytes()

    before = after(10)
    assert after(int(os.environ.get("GLINFER_CYCLES", 40))) - before < 200_000


def test_runs_that_moved_to_the_cpu_leave_memory_flat():
    net = Net()
    x = heavy(net, net.op("MUL", [f32(1, 16, 16, 16), net.op("CAST", [i64().holding(1 << 40)], f32())]))
    x = net.op("RESHAPE", [x, net.op("SHAPE", [x], i32(), out_type="INT32")])
    gpu = engines.Delegated(net.build(net.op("BATCH_MATMUL", [x, x])), engines.Delegate())
    inputs = net.sample_inputs()

    def after(runs):
        for _ in range(runs):
            gpu(inputs)
        gc.collect()
        return heap_bytes()

    before = after(20)
    assert after(500) - before < 8_000


@pytest.mark.parametrize(
    "options, message",
    [
        ({"precison": "fp16"}, 'unknown option "precison"; the options are precision, storage'),
        ({"precision": "int4"}, 'option precision takes fp32.fp16, not "int4"'),
        ({"quirks": "nonsense"}, "nonsense"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        engines.Delegate(**options)


def test_a_software_renderer_is_called_slow_unless_quiet(capfd):
    software = "SwiftShader" if "ANGLE_DEFAULT_PLATFORM" in os.environ else "pipe"
    engines.Delegated(small()[1], engines.Delegate(device=software, quiet=True))
    assert capfd.readouterr().err == ""
    delegate = engines.Delegate(device=software)
    for _ in range(2):
        engines.Delegated(small()[1], delegate)
    assert capfd.readouterr().err.count("slow") == 1


def test_with_no_such_gpu_the_cpu_runs_the_model(capfd):
    net, model = small()
    delegate = engines.Delegate(device="no such GPU")
    agree(_gpu := engines.Delegated(model, delegate), model, net.sample_inputs())
    assert delegate.nodes == 0
    assert "the model stays on the CPU" in capfd.readouterr().err
    with pytest.raises(RuntimeError, match="no such GPU"):
        engines.Delegated(model, engines.Delegate(device="no such GPU", strict=1))


def test_with_no_driver_the_cpu_runs_the_model():
    program = """
from testing import engines, net, tensors
model = net.Net()
gpu = engines.Delegated(model.build(model.op("NEG", [tensors.f32().holding(2)])), engines.Delegate())
print(gpu.partitions, gpu(model.sample_inputs())[0])
"""
    environment = os.environ | {"__EGL_VENDOR_LIBRARY_FILENAMES": "/no/such/driver.json", "LD_LIBRARY_PATH": ""}
    result = subprocess.run([sys.executable, "-c", program], cwd=engines.ROOT, env=environment, capture_output=True)
    assert result.stdout == b"0 -2.0\n"
    assert b"the model stays on the CPU" in result.stderr


class GoogleOptions(ctypes.Structure):
    _fields_ = [
        ("is_precision_loss_allowed", ctypes.c_int32),
        ("inference_preference", ctypes.c_int32),
        ("inference_priorities", ctypes.c_int32 * 3),
        ("experimental_flags", ctypes.c_int64),
        ("max_delegated_partitions", ctypes.c_int32),
        ("serialization_dir", ctypes.c_char_p),
        ("model_token", ctypes.c_char_p),
    ]


def test_drop_in(tmp_path, capfd):
    library = ctypes.CDLL(str(engines.LIBRARY.with_name("libtensorflowlite_gpu_delegate.so")))
    library.TfLiteGpuDelegateOptionsV2Default.restype = GoogleOptions
    library.TfLiteGpuDelegateV2Create.restype = ctypes.c_void_p
    options = library.TfLiteGpuDelegateOptionsV2Default()
    assert (options.is_precision_loss_allowed, *options.inference_priorities) == (-1, 1, 0, 0)
    assert (options.experimental_flags, options.max_delegated_partitions, options.model_token) == (1, 1, None)

    options.serialization_dir, options.max_delegated_partitions = os.fsencode(tmp_path), 2
    pointer = library.TfLiteGpuDelegateV2Create(ctypes.byref(options))
    net = Net()
    x = on_cpu(net, heavy(net, f32(1, 16, 16, 16)))
    for _ in range(4):  # Enough layers for their plan to be stored, as not every driver's programs can be.
        x = heavy(net, x)
    model = net.build(x)
    gpu = engines.Cpu(model)
    gpu.interpreter._interpreter.ModifyGraphWithDelegate(pointer)
    gpu._allocated = True  # As in Google's samples, nothing calls AllocateTensors.
    for shape in (1, 16, 16, 16), (2, 5, 3, 16):
        agree(gpu, model, [f32(*shape).sample(net.rng)])
    assert library.glinfer_delegate_partition_count(ctypes.c_void_p(pointer)) == 2
    assert any(tmp_path.iterdir())
    del gpu
    library.TfLiteGpuDelegateV2Delete(ctypes.c_void_p(pointer))

    options.inference_preference = 9
    assert library.TfLiteGpuDelegateV2Create(ctypes.byref(options)) is None
    assert "inference_preference takes" in capfd.readouterr().err


def test_the_library_exports_only_its_api():
    symbols = subprocess.check_output(["nm", "-D", "--defined-only", "-j", engines.LIBRARY], text=True).split()
    assert "glinfer_model_run" in symbols
    assert all(symbol.startswith(("glinfer_", "tflite_plugin_", "LiteRtAcceleratorImpl")) for symbol in symbols)
