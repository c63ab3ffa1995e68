"""Composites, which are replaced by their decompositions."""

import numpy as np
import pytest

from testing import engines
from testing.net import Net
from testing.oracle import check_net
from testing.tensors import const, f32, i32, i64


def call(net, body, inputs, outputs=1):
    options = {"name": "test.op", "composite_attributes": [0], "decomposition_subgraph_index": body.index}
    return net.op("STABLEHLO_COMPOSITE", inputs, out=[f32()] * outputs, **options)


def rms_norm(parent):
    """Returns a subgraph from x and a gain to the result and the mean square."""
    body = Net(parent=parent)
    x, gain = body.add(f32(3, 5)), body.add(f32(5))
    power = body.op("MEAN", [body.op("SQUARE", [x]), const([-1])], keep_dims=True)
    body.build(body.op("MUL", [body.op("MUL", [x, body.op("RSQRT", [power])]), gain]), power)
    return body


def test_one_decomposition_serves_two_calls():
    net = Net()
    body = rms_norm(net)
    y, power = call(net, body, [f32(3, 5), f32(5).const()], 2)
    z, _ = call(net, body, [net.op("TANH", [y]), f32(5)], 2)
    check_net(net, z, power)


def test_nested():
    net = Net()
    outer = Net(parent=net)
    outer.build(call(outer, rms_norm(net), [f32(3, 5), f32(5).const()], 2)[0])
    check_net(net, *call(net, outer, [f32(3, 5)]))


def test_recursion_is_refused():
    net = Net()
    model = net.build(*call(net, net, [f32(3)]))
    with pytest.raises(RuntimeError, match="subgraph 0 calls itself"):
        engines.Standalone(model)(net.sample_inputs())


def test_inputs_and_outputs_keep_their_order():
    net = Net()
    body = Net(parent=net)
    a, unused, b = (body.add(f32(4)) for _ in range(3))
    difference = body.op("SUB", [a, b])
    body.build(body.op("MUL", [difference, const(3.0)]), difference)
    body.graph.inputs = [b, unused, a]
    body.graph.outputs.reverse()
    check_net(net, *call(net, body, [f32(4), f32(4), f32(4)], 2))


def test_the_delegate_claims_the_decomposition_only_once():
    net = Net()
    model = net.build(net.op("TANH", [call(net, rms_norm(net), [f32(3, 5), f32(5).const()], 2)[0]]))
    delegate = engines.Delegate(strict=1)
    gpu = engines.Delegated(model, delegate)
    assert (gpu.partitions, delegate.partitions, delegate.nodes) == (1, 1, 2)


def test_a_decomposition_with_a_cpu_op_is_delegated_on_its_own():
    net = Net()
    body = Net(parent=net)
    unique, _ = body.op("UNIQUE", [body.op("CEIL", [f32(9)])], out=[f32(), i32()], idx_out_type="INT32")
    body.build(body.op("SUM", [unique, const([0])]))
    model, inputs = net.build(*call(net, body, [f32(9)])), net.sample_inputs()
    delegate = engines.Delegate(small_partitions=1)
    gpu = engines.Delegated(model, delegate)
    assert (gpu.partitions, delegate.nodes) == (0, 1)
    assert gpu(inputs) == engines.Cpu(model)(inputs)


def test_a_composite_follows_its_partition_to_the_cpu():
    net = Net()
    y, _ = call(net, rms_norm(net), [f32(3, 5), f32(5).const()], 2)
    model = net.build(net.op("MUL", [y, net.op("CAST", [i64()], out=f32())]))
    inputs = [net.sample_inputs()[0], np.array(2**40)]
    gpu = engines.Delegated(model, engines.Delegate(small_partitions=1))
    assert gpu.partitions == 1
    np.testing.assert_allclose(gpu(inputs), engines.Cpu(model)(inputs), 1e-5)
