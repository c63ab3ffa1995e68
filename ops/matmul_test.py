"""Matrix products against the CPU."""

import functools

import numpy as np
import pytest
from flatbuffers import flexbuffers

from testing import agreement, engines
from testing.mixed import agree
from testing.net import Net
from testing.oracle import check, check_net, check_refused, single_op, strict_delegate
from testing.tensors import Tensor, const, f32, i4, i8, i16, i32, i64, u8

each = pytest.mark.parametrize
check_dense = functools.partial(check, "FULLY_CONNECTED", version=12)
SCALES = np.array([0.002, 0.001, 0.004, 0.003, 0.0015])


@each("rows, ci, co", [(1, 1, 1), (1, 300, 5), (3, 5, 4), (7, 4, 3), (33, 67, 35)])
def test_dense(rows, ci, co):
    check_dense([f32(rows, ci), f32(co, ci).const(), f32(co).const()], fused_activation_function="RELU")


@each("largest, layers", [(1e5, 1), (5e3, 2)])
@each("rows, co", [(256, 64), (20, 301)])
def test_dense_in_half_precision_where_products_pass_the_range_of_halves(largest, layers, rows, co):
    net, random = Net(), np.random.default_rng(0)
    x = net.add(f32(rows, 300))
    if layers == 2:  # Its results are stored as halves, and fit.
        x = net.op("FULLY_CONNECTED", [x, const(np.eye(300) * 8, np.float32), None], version=12)
    weights = const(random.uniform(-2, 2, (co, 300)), np.float32)
    model = net.build(net.op("FULLY_CONNECTED", [x, weights, None], version=12))
    inputs = [random.uniform(-largest, largest, (rows, 300)).astype(np.float32)]
    outputs = engines.Standalone(model, {"precision": "fp16"})(inputs)
    assert agreement.distance(outputs[0], engines.Cpu(model)(inputs)[0]) < 2e-3


@each("shape, keep", [((2, 3, 6), True), ((2, 3, 6), False), ((3, 2, 2, 3), False), ((6,), True)])
def test_dense_shapes(shape, keep):
    check_dense([f32(*shape), f32(5, 6), None], keep_num_dims=keep)


@each(
    "weights",
    [
        i8(5, 64, scale=0.01),
        i8(5, 64, scale=SCALES),
        i4(5, 64, scale=SCALES),
        i4(5, 64, scale=np.linspace(0.01, 0.1, 10).reshape(5, 2), block=32),
    ],
)
def test_integer_weights_on_floats(weights):
    check_dense([f32(3, 64), weights.const(), f32(5).const()])


@each(
    "x, weights, bias, out",
    [
        (i8(3, 19, scale=0.05, zero=7), i8(5, 19, scale=SCALES), i32, i8(scale=0.04, zero=-9)),
        (i8(3, 18, scale=0.05, zero=7), i4(5, 18, scale=0.03), i32, i8(scale=0.04, zero=-9)),
        (u8(3, 19, scale=0.05, zero=99), u8(5, 19, scale=0.002, zero=140), i32, u8(scale=0.04, zero=120)),
        (i16(3, 19, scale=2e-4), i8(5, 19, scale=0.002), i64, i16(scale=3e-4)),
    ],
)
def test_dense_quantized(x, weights, bias, out):
    check_dense([x, weights.const(), bias(5, scale=np.multiply(x.scale, weights.scale)).const()], out=out)


def test_shuffled_weights():
    x, weights = u8(4, 32, scale=2**-7, zero=128), u8(8, 32, scale=2**-9, zero=128).const()
    operands = [x, weights, i32(8, scale=2**-16).const()]
    net_outputs = [i16(scale=2**-12), u8(4, 32, scale=2**-7, zero=128)]

    def compare(actual, expected):
        np.testing.assert_allclose(actual[0], expected[0], atol=1)

    check_dense(operands, out=net_outputs, weights_format="SHUFFLED4x16INT8", compare=compare)


@each("adj_x", [False, True])
@each("adj_y", [False, True])
def test_adjoints(adj_x, adj_y):
    a, b = (7, 3) if adj_x else (3, 7), (5, 7) if adj_y else (7, 5)
    check("BATCH_MATMUL", [f32(2, *a), f32(2, *b)], adj_x=adj_x, adj_y=adj_y)


@each(
    "a, b", [((2, 1, 3, 4), (3, 4, 5)), ((5, 3), (2, 3, 1)), ((2, 1, 2, 1, 9), (3, 1, 9, 4)), ((3, 33, 40), (40, 37))]
)
def test_batches_broadcast(a, b):
    check("BATCH_MATMUL", [f32(*a), f32(*b)])
    check("BATCH_MATMUL", [f32(*a), f32(*b).const()])


def test_batched_quantized():
    check("BATCH_MATMUL", [i8(2, 3, 9, scale=0.05, zero=4), i8(9, 5, scale=0.004, zero=-3)], out=i8(scale=0.06, zero=5))
    check("BATCH_MATMUL", [i16(2, 3, 9, scale=1e-4), i16(9, 5, scale=1e-4)], out=i16(scale=2e-3))
    check("BATCH_MATMUL", [f32(2, 3, 9), i8(9, 5, scale=0.01).const()])


def test_int32_sums_are_exact():
    check("BATCH_MATMUL", [i8(2, 3000, scale=1, lo=100), i8(3000, 3, scale=1, lo=100)], out=i32())


def test_mismatch_is_refused():
    check_refused("cannot multiply", "BATCH_MATMUL", [f32(2, 3), f32(1, 3)])
    check_refused("do not fit", "FULLY_CONNECTED", [f32(2, 3), f32(5, 4)], version=1)


def test_empty_sum():
    check("BATCH_MATMUL", [f32(3, 0), f32(0, 5)], oracle=lambda inputs: [inputs[0] @ inputs[1]])


def quant_spec(name="cint2_fp32_int4_e8m0_drq", dilation=0.0):
    return np.frombuffer(flexbuffers.Dumps({"spec": name, "act_dilation": dilation}), np.uint8)


def int2_layer(x):
    weights = Tensor("INT2", (8, 64), lo=-2, hi=1, scale=np.linspace(0.1, 0.3, 8))
    return [x, weights.const(), f32(8).const()]


@pytest.mark.parametrize("dilation", [0.0, 0.5, 3.0])
def test_quant_spec(dilation):
    ties = np.arange(-64, 64).reshape(2, 64) / 4 * (np.arange(64) < 32) * (7 + dilation) / 16
    for x in f32(5, 64, lo=-9, hi=9), f32(2, 64).holding(ties):
        net = single_op("FULLY_CONNECTED", int2_layer(x), out=f32(), quant_spec=quant_spec(dilation=dilation))
        check_net(net, oracle=net.build(), kernels=engines.OPTIMIZED)


def test_an_unknown_quant_spec_is_refused():
    check_refused('"other" is unknown', "FULLY_CONNECTED", int2_layer(f32(1, 64)), quant_spec=quant_spec("other"))


@pytest.mark.parametrize("named", [True, False])
def test_a_quant_spec_that_the_version_does_not_promise(named):
    """The delegate takes it where the tensors' names show that it lies inside the file."""
    net = single_op("FULLY_CONNECTED", int2_layer(f32(1, 64)), version=14, quant_spec=quant_spec())
    for tensor in net.graph.tensors:
        tensor.name = tensor.name if named else None
    delegate = engines.Delegate()
    agree(_gpu := engines.Delegated(net.build(), delegate), net.build(), net.sample_inputs())
    assert delegate.nodes == named


def test_int2_weights_with_no_quant_spec_stay_on_the_gpu():
    net = single_op("FULLY_CONNECTED", int2_layer(f32(1, 64)), version=14)
    assert engines.Delegated(net.build(), strict_delegate()).partitions == 1


def test_blocks_of_any_shape_are_left_to_the_cpu():
    net = single_op("FULLY_CONNECTED", [f32(1, 64), i4(8, 64, scale=np.full((8, 2), 0.5), block=32).const(), None])
    blocks = next(t.quantization.details for t in net.graph.tensors if t.quantization)
    blocks.blockSize, blocks.blockShape = 0, [1, 32]
    with pytest.raises(RuntimeError, match="kind of quantization is unknown"):
        engines.Delegated(net.build(), strict_delegate())
