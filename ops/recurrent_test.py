import subprocess

import pytest

from testing import engines
from testing.net import Net
from testing.oracle import check, check_net, check_refused, single_op
from testing.tensors import f32, i8, i16, i32, u8

RUNS = 3  # So that state has to carry over.


def real(*shape):
    return f32(*shape).const()


def hybrid(*shape):
    return i8(*shape, scale=0.007).const()


def old_hybrid(*shape):
    return u8(*shape, scale=0.007).const()


def rnn(weights, inputs=3, units=5, batch=2):
    return [weights(units, inputs), weights(units, units), real(units), f32(batch, units).variable()]


@pytest.mark.parametrize("weights, activation", [(real, "RELU"), (hybrid, "TANH"), (old_hybrid, "NONE")])
def test_rnn(weights, activation):
    check("RNN", [f32(2, 3), *rnn(weights)], fused_activation_function=activation, runs=RUNS)


@pytest.mark.parametrize("x, time_major", [(f32(2, 6, 3), False), (f32(6, 2, 3), True)])
def test_sequence_rnn(x, time_major):
    options = {"time_major": time_major, "fused_activation_function": "TANH"}
    check("UNIDIRECTIONAL_SEQUENCE_RNN", [x, *rnn(real)], runs=RUNS, **options)


@pytest.mark.parametrize(
    "auxiliary, options",
    [
        ([None] * 3, {"merge_outputs": True, "out": f32()}),
        ([f32(2, 2, 3), None, None], {"time_major": True, "out": [f32(), f32()]}),
        ([f32(2, 2, 3), real(5, 3), real(4, 3)], {"out": [f32(), f32()]}),
    ],
)
def test_bidirectional_rnn(auxiliary, options):
    inputs = [f32(2, 2, 3), *rnn(real), *rnn(real, units=4), *auxiliary]
    check("BIDIRECTIONAL_SEQUENCE_RNN", inputs, fused_activation_function="TANH", runs=RUNS, **options)


@pytest.mark.parametrize("weights, rank, bias", [(real, 1, real(6)), (real, 2, None), (hybrid, 3, real(2))])
def test_svdf(weights, rank, bias):
    inputs = [f32(2, 5), weights(6, 5), weights(6, 3), bias, f32(2, 18).variable()]
    check("SVDF", inputs, rank=rank, fused_activation_function="RELU", runs=4)


def test_integer_svdf():
    inputs = [i8(2, 5, scale=0.01, zero=9), hybrid(6, 5), i16(6, 3, scale=1e-4, lo=-9000, hi=9000).const()]
    inputs += [i32(3, scale=2e-8, lo=-1e7, hi=1e7).const(), i16(2, 18, scale=2e-4).variable()]
    check("SVDF", inputs, out=i8(scale=0.03, zero=-4), rank=2, fused_activation_function="RELU", runs=4)


def lstm(features, weights=real, vector=None, bias=real, cells=5):
    """Returns the 17 weights of an LSTM on 3 inputs, and the size of its output."""
    outputs = 4 if "projection" in features else cells

    def gates(make, *shape):
        return [None if "coupled" in features else make(*shape), *(make(*shape) for _ in range(3))]

    recurrent = gates(weights, cells) if "diagonal" in features else gates(weights, cells, outputs)
    peepholes = gates(vector or weights, cells)[:3] if "peephole" in features else [None] * 3
    projection = [weights(outputs, cells), bias(outputs)] if "projection" in features else [None] * 2
    return [*gates(weights, cells, 3), *recurrent, *peepholes, *gates(bias, cells), *projection], outputs


def norms(features, make=real):
    if "norm" not in features:
        return [None] * 4
    return [None if "coupled" in features else make(5), make(5), make(5), make(5)]


def float_lstm(features, weights=real):
    operands, outputs = lstm(features, weights)
    return [*operands, f32(2, outputs).variable(), f32(2, 5).variable(), *norms(features)]


@pytest.mark.parametrize(
    "features, weights, options",
    [
        ("", real, {}),
        ("coupled peephole", real, {"cell_clip": 0.3, "fused_activation_function": "RELU6"}),
        ("projection norm peephole", real, {"proj_clip": 0.5}),
        ("coupled projection norm peephole", hybrid, {}),
    ],
)
def test_lstm(features, weights, options):
    options = {"fused_activation_function": "TANH"} | options
    check("LSTM", [f32(2, 3), *float_lstm(features, weights)], runs=RUNS, **options)


@pytest.mark.parametrize(
    "x, features, weights, options",
    [
        (f32(2, 19, 3), "", real, {}),
        (f32(4, 2, 3), "peephole projection", old_hybrid, {"time_major": True}),
        (f32(2, 3, 3), "diagonal", real, {"diagonal_recurrent_tensors": True}),
    ],
)
def test_sequence_lstm(x, features, weights, options):
    inputs = [x, *float_lstm(features, weights)]
    check("UNIDIRECTIONAL_SEQUENCE_LSTM", inputs, fused_activation_function="TANH", runs=RUNS, **options)


def test_lstm_without_the_operands_of_normalisation():
    check("LSTM", [f32(2, 3), *float_lstm("")[:19]], fused_activation_function="TANH", runs=RUNS)


@pytest.mark.parametrize(
    "auxiliary, options",
    [
        # Merged with the batch first, the CPU kernel reads past the end of its state.
        ([None] * 9, {"merge_outputs": True, "out": f32()}),
        ([f32(2, 2, 3), *[None] * 8], {"time_major": False, "out": [f32(), f32()]}),
        ([f32(2, 2, 3), *(real(5, 3) for _ in range(8))], {"out": [f32(), f32()]}),
    ],
)
def test_bidirectional_lstm(auxiliary, options):
    states = [f32(2, size).variable() for size in (4, 5, 4, 5)]
    inputs = [f32(2, 2, 3), *lstm("peephole projection")[0], *lstm("projection")[0], *states, *auxiliary]
    check("BIDIRECTIONAL_SEQUENCE_LSTM", inputs, fused_activation_function="TANH", runs=RUNS, **options)


@pytest.mark.parametrize(
    "op, x, features, options",
    [
        ("UNIDIRECTIONAL_SEQUENCE_LSTM", (2, 4, 3), "", {"cell_clip": 0.6}),
        ("LSTM", (2, 3), "coupled peephole", {}),
        ("LSTM", (2, 3), "norm projection", {"proj_clip": 0.4}),
    ],
)
def test_integer_lstm(op, x, features, options):
    def vector(*shape):
        return i16(*shape, scale=2**-15).const()

    def bias(*shape):
        return i32(*shape, scale=7e-5, lo=-9000, hi=9000).const()

    operands, outputs = lstm(features, hybrid, vector, bias)
    output = {"scale": 1 / 128, "zero": 3}
    states = [i8(2, outputs, **output).variable(), i16(2, 5, scale=2**-12).variable()]
    inputs = [i8(*x, scale=0.01, zero=-5), *operands, *states, *norms(features, vector)]
    intermediates = [*[i16(scale=2e-4)] * 4, i8(**output)]
    options = {"fused_activation_function": "TANH", "kernels": engines.OPTIMIZED} | options
    check(op, inputs, out=i8(**output), intermediates=intermediates, runs=RUNS, **options)


def test_basic_lstm():
    inputs = [f32(2, 3), f32(2, 5), real(20, 8), real(20), f32(2, 5)]
    check("LSTM", inputs, out=[f32()] * 4, kernel_type="BASIC", fused_activation_function="TANH")


def test_quantized_basic_lstm():
    unit, state = {"scale": 1 / 128, "zero": 128}, {"scale": 2**-11}
    weights = [u8(20, 8, scale=0.005, zero=120).const(), i32(20, scale=0.005 / 128, lo=-9000, hi=9000).const()]
    inputs = [u8(2, 3, **unit), u8(2, 5, **unit), *weights, i16(2, 5, lo=-4000, hi=4000, **state)]
    out = [u8(**unit), i16(**state), u8(**unit), i16(scale=2**-12)]
    check("LSTM", inputs, out=out, kernel_type="BASIC", fused_activation_function="TANH")


def test_steps_share_programs(tmp_path):
    net = single_op("UNIDIRECTIONAL_SEQUENCE_LSTM", [f32(2, 512, 3), *float_lstm("")], fused_activation_function="TANH")
    (tmp_path / "model").write_bytes(net.build())
    subprocess.check_output([engines.CLI, "inspect", tmp_path / "model", f"--glsl={tmp_path}"])
    assert 1 < len({path.read_text() for path in tmp_path.glob("*.comp")}) < 25


@pytest.mark.parametrize("steps, time_major", [(192, True), (131, False)])
def test_long_sequences_are_loops(steps, time_major):
    x = f32(steps, 2, 3) if time_major else f32(2, steps, 3)
    weights = lambda *shape: f32(*shape, lo=-0.3, hi=0.3).const()  # noqa: E731
    options = {"time_major": time_major, "fused_activation_function": "TANH", "out": [f32(), f32()]}
    check("BIDIRECTIONAL_SEQUENCE_RNN", [x, *rnn(weights), *rnn(weights, units=4), *[None] * 3], runs=2, **options)


def test_a_longer_sequence_takes_no_more_kernels():
    def lstm(steps):
        inputs = [f32(2, steps, 3), *float_lstm("")]
        return single_op("UNIDIRECTIONAL_SEQUENCE_LSTM", inputs, fused_activation_function="TANH")

    short, long = (engines.Standalone(lstm(steps).build()).summary().dispatches for steps in (200, 5000))
    assert long <= 1.2 * short
    check_net(lstm(5000), delegate=False, tolerance=1e-3)


def test_the_steps_of_all_nodes_together_are_limited():
    net = Net()
    x = net.add(f32(2, 128, 5))
    for _ in range(3000):
        x = net.op("UNIDIRECTIONAL_SEQUENCE_RNN", [x, *rnn(real, inputs=5)])
    with pytest.raises(RuntimeError, match="steps written out"):
        engines.Standalone(net.build(x))


def test_refusals():
    check_refused("state", "RNN", [f32(3, 3), *rnn(real)])
