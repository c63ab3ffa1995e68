"""States that are updated in place, and runs that are stopped."""

import signal
import threading

import numpy as np
import pytest

from testing import engines
from testing.control_flow import assign, initialize, loop, read
from testing.net import Net
from testing.oracle import assert_close
from testing.tensors import boolean, const, f32, i8, i32

each = pytest.mark.parametrize


def write_slice(net, cache, item, position):
    starts = net.op("CONCATENATION", [const([0]), position, const([0])], i32(3))
    return net.op("DYNAMIC_UPDATE_SLICE", [cache, item, starts], net.tensors[cache].like())


def scatter(fold):
    """Both rows of the item go to the same position."""

    def write(net, cache, item, position):
        body = Net(parent=net)
        a, b = body.add(f32()), body.add(f32())
        body.build(body.op(fold, [a, b]) if fold else b)
        options = {"update_window_dims": [0, 2], "inserted_window_dims": [1], "index_vector_dim": 1}
        options |= {"scatter_dims_to_operand_dims": [1], "update_computation_subgraph_index": body.index}
        indices = net.op("RESHAPE", [net.op("CONCATENATION", [position, position], i32(2)), const([2, 1])])
        return net.op("STABLEHLO_SCATTER", [cache, indices, item], **options)

    return write


def cached(write=write_slice, reads="new", cache=None):
    """A model that puts two rows into a cache, and sums the cache as it was, as it is now, or both."""
    net, cache = Net(), cache or f32(3, 40, 6)
    item = f32(3, 2, 6) if cache.type == "FLOAT32" else i8(3, 2, 6)
    inputs = {"cache": net.add(cache), "item": net.add(item), "position": net.add(i32(1, lo=0, hi=3))}
    old, item, position = inputs.values()
    if reads == "itself":
        item = net.op("ADD", [item, net.op("SLICE", [old, const([0, 1, 0]), const([3, 2, 6])])])
    new = write(net, old, item, position)
    summed = net.op("SUB", [new, old]) if reads == "both" else old if reads == "old" else new
    net.signature("step", inputs, {"cache": new, "sum": net.op("SUM", [net.op("CAST", [summed], f32()), const([1])])})
    return net


def check_carried(glinfer, net, **options):
    model = net.build()
    cpu, gpu = engines.Cpu(model), glinfer.Model(model, **engines.OPTIONS | options)
    gpu.carry()
    cache = net.sample_inputs()[0]
    gpu.write_state("cache", cache)
    for _ in range(4):
        inputs = net.sample_inputs()[1:]
        cache, *expected = cpu([cache, *inputs])
        assert_close(gpu(*inputs)[0], expected[0])
        assert_close(gpu.read_state("cache"), cache)
    return gpu


@each("reads", ["new", "old", "both", "itself"])
def test_a_slice_is_updated(glinfer, reads):
    check_carried(glinfer, cached(reads=reads))


@each("fold", [None, "STABLEHLO_ADD"])
def test_rows_are_scattered(glinfer, fold):
    check_carried(glinfer, cached(scatter(fold)))


def test_a_narrow_cache(glinfer):
    check_carried(glinfer, cached(cache=i8(3, 40, 6)))


@each("write", [write_slice, scatter(None)])
@each("position", [-1, 40, 2**31 - 1])
def test_a_position_past_the_cache(glinfer, write, position):
    gpu = check_carried(glinfer, cached(write))
    before = gpu.read_state("cache")
    with pytest.raises(glinfer.Error, match=r"past the end of the cache.* \[3, 40, 6\]$"):
        gpu(np.ones((3, 2, 6)), [position])
    np.testing.assert_array_equal(gpu.read_state("cache"), before)


@each("write", [write_slice, scatter(None), scatter("STABLEHLO_ADD")])
def test_a_late_failure_says_what_became_of_the_state(glinfer, write):
    """Only a state that is updated in place can be half changed, so this also shows that these are."""
    net = Net()
    inputs = {"cache": net.add(f32(3, 40, 6)), "item": net.add(f32(3, 2, 6)), "position": net.add(i32(1))}
    new = write(net, *inputs.values())
    index = net.op("CAST", [net.op("SUM", [new, const([0, 1, 2])])], i32())
    net.signature("step", inputs, {"cache": new, "picked": net.op("GATHER", [const([5.0, 6.0]), index])})
    gpu = glinfer.Model(net.build())
    gpu.carry()
    with pytest.raises(glinfer.Error, match='out of range; .* "cache", are half changed'):
        gpu(np.ones((3, 2, 6)), [0])
    for use in (lambda: gpu(np.zeros((3, 2, 6)), [0]), lambda: gpu.read_state("cache")):
        with pytest.raises(glinfer.Error, match="write it or reset it"):
            use()
    gpu.reset_state()
    assert gpu(np.zeros((3, 2, 6)), [0])[0] == 5


@each("write", [write_slice, scatter("STABLEHLO_ADD")])
def test_a_repeated_run_updates_once(glinfer, write):
    """The guard repeats a run in which a Winograd layer meets a huge value."""
    net = Net()
    inputs = {"cache": net.add(f32(3, 8, 6)), "image": net.add(f32(1, 48, 48, 64)), "position": net.add(i32(1))}
    cache, image, position = inputs.values()
    y = net.op("CONV_2D", [image, f32(64, 3, 3, 64, lo=-0.1, hi=0.1).const(), f32(64).const()])
    item = net.op("RESHAPE", [net.op("SLICE", [y, const([0, 3, 3, 0]), const([1, 1, 1, 36])]), const([3, 2, 6])])
    net.signature("step", inputs, {"cache": write(net, cache, item, position), "y": y})
    gpu = glinfer.Model(net.build())
    gpu.carry()
    before, pixels, _ = net.sample_inputs()
    pixels[0, 1, 1, 0] = 1e30  # In the pixel's patch, but outside its window.
    gpu.write_state("cache", before)
    gpu(pixels, [2])
    assert_close(gpu.read_state("cache"), engines.Cpu(net.build())([before, pixels, np.int32([2])])[0], 1e-3)


def test_start_reports_a_position_past_the_cache(glinfer):
    gpu, api = check_carried(glinfer, cached()), glinfer._library.api
    before, item = gpu.read_state("cache"), np.ones((3, 2, 6), np.float32)
    position = np.int32([39])
    assert not api.glinfer_model_start(gpu._handle, engines.addresses([before, item, position]))
    assert b"past the end of the cache" in api.glinfer_last_error()
    np.testing.assert_array_equal(gpu.read_state("cache"), before)


def test_signatures_share_resource_variables(glinfer):
    push = Net()
    initialize(push, cache=f32(3, 40, 6).const(np.ones((3, 40, 6))))
    item, position = push.add(f32(3, 2, 6)), push.add(i32(1))
    assign(push, "cache", write_slice(push, read(push, "cache", f32(3, 40, 6)), item, position))
    push.signature("push", {"item": item, "position": position}, {})
    total = Net(parent=push)
    total.signature("total", {}, {"sum": total.op("SUM", [read(total, "cache", f32(3, 40, 6)), const([0, 1, 2])])})
    pusher = glinfer.Model(push.build())
    reader = pusher.signature("total")
    for count, position in enumerate([0, 38]):
        assert reader()[0] == 720 - 36 * count
        pusher(np.zeros((3, 2, 6)), [position])
    assert pusher.read_state("cache").sum() == 648
    pusher.reset_state()
    assert reader()[0] == 720


def endless_unless_negative():
    net = Net()
    is_positive = lambda inner, x: [inner.op("GREATER", [x, const(0.0)], boolean())]  # noqa: E731
    return net.build(*loop(net, [f32()], is_positive, lambda body, x: [body.op("ABS", [x], f32())]))


def test_a_time_limit(glinfer):
    model = glinfer.Model(endless_unless_negative(), time_limit=0.05)
    with pytest.raises(glinfer.Error, match="time limit of 0.05 s"):
        model(1)


def test_another_thread_cancels(glinfer):
    model, stopped = glinfer.Model(endless_unless_negative(), time_limit=60), threading.Event()

    def keep_cancelling():
        while not stopped.wait(0.01):
            model.cancel()

    canceller = threading.Thread(target=keep_cancelling)
    canceller.start()
    try:
        with pytest.raises(glinfer.Error, match="cancelled"):
            model(1)
    finally:
        stopped.set()
        canceller.join()
    assert model(-2)[0] == -2


def test_ctrl_c(glinfer):
    model = glinfer.Model(endless_unless_negative(), time_limit=60)
    model(-1)
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt) as raised:
            threading.Timer(0.2, signal.raise_signal, [signal.SIGINT]).start()
            model(1)
    finally:
        signal.signal(signal.SIGINT, previous)
    assert "cancelled" in str(raised.value.__context__)
    assert model(-2)[0] == -2
