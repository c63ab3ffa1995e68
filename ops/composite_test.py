"""Composites, which the file reader replaces by their decompositions."""

import pytest

from testing import engines
from testing.net import Net
from testing.oracle import assert_close, check_net
from testing.tensors import const, f32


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
    check_net(net, z, power, delegate=False)


def test_nested():
    net = Net()
    outer = Net(parent=net)
    outer.build(call(outer, rms_norm(net), [f32(3, 5), f32(5).const()], 2)[0])
    check_net(net, *call(net, outer, [f32(3, 5)]), delegate=False)


def test_recursion_is_refused():
    net = Net()
    model = net.build(*call(net, net, [f32(3)]))
    with pytest.raises(RuntimeError, match="limited to 8 levels"):
        engines.Standalone(model)(net.sample_inputs())


def test_the_delegate_takes_the_decomposition():
    net = Net()
    model = net.build(*call(net, rms_norm(net), [f32(3, 5), f32(5).const()], 2))
    delegate, inputs = engines.Delegate(small_partitions=1), net.sample_inputs()
    gpu = engines.Delegated(model, delegate)
    assert delegate.nodes == 5
    for ours, theirs in zip(gpu(inputs), engines.Cpu(model)(inputs), strict=True):
        assert_close(ours, theirs)
