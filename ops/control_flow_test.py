"""WHILE, IF and resource variables against the CPU."""

import numpy as np
import pytest

from testing import engines
from testing.control_flow import assign, branch, initialize, loop, read, repeat
from testing.net import Net
from testing.oracle import check_net
from testing.tensors import boolean, const, f32, i32, i64

each_count = pytest.mark.parametrize("count", [const(0), const(5), i32(lo=0, hi=6)], ids=["none", "constant", "open"])


def check(net, *outputs, runs=4):
    check_net(net, *outputs, runs=runs, delegate=False)


def layer(net, x):
    return net.op("TANH", [net.op("FULLY_CONNECTED", [x, f32(6, 6).const(), None], f32(2, 6))], f32(2, 6))


@each_count
def test_values_change_places(count):
    net = Net()
    outputs = repeat(net, count, [f32(2, 6), f32(2, 6)], lambda body, i, a, b: [b, layer(body, a)])
    check(net, *outputs)


@each_count
def test_work_before_between_and_after_loops(count):
    net = Net()
    x = layer(net, net.add(f32(2, 6)))
    y, _ = repeat(net, count, [x, x], lambda body, i, a, fixed: [body.op("ADD", [a, layer(body, fixed)]), fixed])
    (z,) = repeat(net, const(3), [layer(net, y)], lambda body, i, a: [layer(body, a)])
    check(net, net.op("ADD", [net.op("MUL", [x, y]), z]), y)


@each_count
def test_an_inner_count_follows_the_outer_turn(count):
    net = Net()
    outputs = repeat(net, count, [f32(2, 6)], lambda outer, i, a: repeat(outer, i, [a], lambda b, j, c: [layer(b, c)]))
    check(net, *outputs)


def test_a_condition_on_floats():
    def is_small(net, x):
        return [net.op("LESS", [net.op("SUM", [x, const([0])], f32()), const(100.0)], boolean())]

    net = Net()
    check(net, *loop(net, [f32(5, lo=0.1, hi=3)], is_small, lambda body, x: [body.op("ADD", [x, x], f32(5))]))


def test_a_list_grows():
    def append(net, i, tokens):
        total = net.op("SUM", [tokens, const([0])], i32(1), keep_dims=True)
        return [net.op("CONCATENATION", [tokens, total], i32(1), axis=0)]

    net = Net()
    (tokens,) = repeat(net, const(6), [i32(1, lo=1, hi=9)], append)
    check(net, tokens, runs=1)


def set_item(net, items, i, item, skipped=1):
    """Writes into a list as the converter does."""

    def vector(first, rest):
        return net.op("CONCATENATION", [net.op("RESHAPE", [first, const([1])], i32(1)), const([rest] * 2)], i32(3))

    head = net.op("SLICE", [items, const([0, 0, 0]), vector(i, -1)], f32(1, 2, 6))
    after = vector(net.op("ADD", [i, const(skipped)], i32()), 0)
    tail = net.op("SLICE", [items, after, const([-1] * 3)], f32(1, 2, 6))
    for part in (head, tail):
        net.graph.tensors[part].shapeSignature = [-1, 2, 6]
    row = net.op("RESHAPE", [item, const([1, 2, 6])], f32(1, 2, 6))
    return net.op("CONCATENATION", [head, row, tail], f32(1, 2, 6))


def sequence_layer(steps, count, skipped=1):
    def step(body, i, items, h):
        h = layer(body, h)
        return [set_item(body, items, i, h, skipped), h]

    net = Net()
    return net, repeat(net, count, [f32(steps, 2, 6), f32(2, 6)], step)[0]


@each_count
def test_a_sequence_output(count):
    check(*sequence_layer(6, count))


def test_a_sequence_output_is_not_written_out():
    def dispatches(steps):
        net, items = sequence_layer(steps, const(steps))
        return engines.Standalone(net.build(items)).summary().dispatches

    assert dispatches(3000) < 2 * dispatches(6)


def test_an_insertion_is_not_taken_for_a_write():
    check(*sequence_layer(6, const(3), skipped=0), runs=1)


def test_a_check_in_a_loop_fails_the_run():
    net = Net()
    add_row = lambda body, i, x, rows: [body.op("ADD", [x, body.op("GATHER", [rows, i], f32(3))]), rows]  # noqa: E731
    gpu = engines.Standalone(net.build(repeat(net, i32(), [f32(3), f32(4, 3)], add_row)[0]))
    x, rows = np.zeros(3, np.float32), np.ones((4, 3), np.float32)
    with pytest.raises(RuntimeError, match="out of range"):
        gpu([np.int32(2**31 - 1), x, rows])
    np.testing.assert_array_equal(gpu([np.int32(4), x, rows])[0], [4, 4, 4])


@pytest.mark.parametrize("condition", [boolean(1), const([True]), const([False])])
def test_branches(condition):
    net = Net()
    then = lambda inner, x: repeat(inner, const(3), [x], lambda body, i, y: [layer(body, y)])  # noqa: E731
    check(net, *branch(net, condition, [f32(2, 6)], then, lambda inner, x: [inner.op("NEG", [x], f32(2, 6))]), runs=6)


def test_a_branch_that_is_not_taken_neither_fails_nor_hangs():
    def harm(net, x, i):
        x = net.op("ADD", [x, net.op("GATHER", [x, i], f32())], f32(3))
        return [*repeat(net, i, [x], lambda body, j, y: [body.op("NEG", [y], f32(3))]), i]

    net = Net()
    inputs = [f32(3), i32().holding(2**31 - 1)]
    outputs = branch(net, boolean(1).holding([False]), inputs, harm, lambda inner, x, i: [x, i])
    check(net, outputs[0], runs=1)


def test_variables():
    net = Net()
    initialize(net, total=f32(2, 6).const(), calls=i64().const(7), gain=f32().const(0.5))
    total = net.op("ADD", [read(net, "total", f32(2, 6)), f32(2, 6)], f32(2, 6))
    assign(net, "total", total)
    assign(net, "calls", net.op("ADD", [read(net, "calls", i64()), i64().const(1)], i64()))
    check(net, net.op("MUL", [total, read(net, "gain", f32())]), read(net, "calls", i64()))


@each_count
def test_variables_in_loops_and_branches(count):
    def advance(net, x):
        assign(net, "h", layer(net, net.op("ADD", [read(net, "h", f32(2, 6)), x], f32(2, 6))))
        return [x]

    def turn(net, i, x):
        return branch(net, net.op("NOT_EQUAL", [i, const(2)], boolean()), [x], advance, lambda inner, y: [y])

    net = Net()
    initialize(net, h=f32(2, 6).const())
    repeat(net, count, [f32(2, 6)], turn)
    check(net, read(net, "h", f32(2, 6)))


def assert_refused(reason, net, *outputs):
    with pytest.raises(RuntimeError, match=reason):
        engines.Standalone(net.build(*outputs))


def test_a_variable_keeps_its_shape():
    net = Net()
    initialize(net, h=f32(3).const())
    assign(net, "h", f32(4))
    assert_refused(r'"h" is float32\[3\], and cannot become float32\[4\]', net, read(net, "h", f32(3)))


def test_shapes_change_only_with_a_constant_count():
    def grow(net, i, x):
        return [net.op("CONCATENATION", [x, const([1.0])], f32(1))]

    net = Net()
    assert_refused(r"changes from \[1\] to \[2\]", net, *repeat(net, i32(), [f32(1)], grow))
    net = Net()
    assert_refused("limited to 1024 turns", net, *repeat(net, const(2**30), [f32(1)], grow))


def test_a_subgraph_that_calls_itself():
    net = Net()
    y = net.op("IF", [boolean(1)], boolean(1), then_subgraph_index=0, else_subgraph_index=0)
    net.graph.operators[0].inputs *= 2
    assert_refused("subgraph 0 calls itself", net, y)


def test_nesting_is_limited():
    def nest(net, x, depth):
        return repeat(net, const(2), [x], lambda body, i, y: nest(body, y, depth - 1)) if depth else [layer(net, x)]

    net = Net()
    check(net, *nest(net, f32(2, 6), 3), runs=1)
    net = Net()
    assert_refused("limited to 8 levels", net, *nest(net, f32(2, 6), 9))
