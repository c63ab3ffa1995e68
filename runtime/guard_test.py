"""Whole models whose values leave the range of a fast form. The rest is in guard_test.cc."""

import numpy as np
import pytest

from testing import engines
from testing.control_flow import repeat
from testing.net import Net
from testing.tensors import const, f32, i32

SIDE, CHANNELS = 48, 64


def convolution_and_rnn():
    """A Winograd layer, and a variable that remembers one of its pixels."""
    net = Net()
    weights = f32(CHANNELS, 3, 3, CHANNELS, lo=-0.1, hi=0.1).const()
    y = net.op("CONV_2D", [f32(1, SIDE, SIDE, CHANNELS), weights, f32(CHANNELS).const()])
    pixel = net.op("SLICE", [y, const([0, 3, 3, 0]), const([1, 1, 1, CHANNELS])])
    row = net.op("RESHAPE", [pixel, const([1, CHANNELS])])
    cell = [f32(5, CHANNELS).const(), f32(5, 5).const(), f32(5).const(), f32(1, 5).variable()]
    return net, net.build(net.op("RNN", [row, *cell], fused_activation_function="NONE"), y)


@pytest.mark.parametrize("through", ["delegate", "model", "start"])
def test_variables_advance_once_from_the_right_values(through):
    net, model = convolution_and_rnn()
    cpu, api = engines.Cpu(model), engines.c_api()
    if through == "delegate":
        gpu = engines.Delegated(model, engines.Delegate(strict=1))
    else:
        gpu = engines.Standalone(model, {"guard": "defer"})
    for run in range(3):
        [x] = net.sample_inputs()
        if run == 1:
            x[0, 1, 1, 0] = 1e30  # In the pixel's patch, but outside its window.
        expected = cpu([x])[0]
        if through == "start" and run == 1:
            engines.checked(api.glinfer_model_start(gpu.pointer, engines.addresses([x])))
        else:
            np.testing.assert_allclose(gpu([x])[0], expected, rtol=1e-3, atol=1e-3)


def test_a_run_with_a_loop_is_repeated_whole():
    def convolve(body, turn, x):
        weights = f32(CHANNELS, 3, 3, CHANNELS, lo=-0.1, hi=0.1).const()
        return [body.op("CONV_2D", [x, weights, f32(CHANNELS).const()], f32(1, SIDE, SIDE, CHANNELS))]

    net = Net()
    (y,) = repeat(net, i32().holding(2), [f32(1, SIDE, SIDE, CHANNELS)], convolve)
    model = net.build(net.op("SLICE", [y, const([0, 5, 5, 0]), const([1, 1, 1, CHANNELS])]))
    inputs = net.sample_inputs()
    inputs[1][0, 1, 1, 0] = 1e30  # It reaches the pixel's patch, but not the pixel.
    np.testing.assert_allclose(engines.Standalone(model)(inputs)[0], engines.Cpu(model)(inputs)[0], atol=1e-3)
