"""Every op on edge values, against the CPU. testing/edge_oracle.py states the rule.

Each test is named after its op, so `-k` picks ops. GLINFER_SEEDS=FIRST:LAST runs other seeds than 0.
"""

import re
import struct

import numpy as np
import pytest

from ops.composite_test import call, rms_norm
from ops.conversion_test import sparse
from ops.landmarks_test import CROP, REGION, cropped, transform_of, transformed
from ops.recurrent_test import float_lstm, lstm, real, rnn
from ops.resampling_test import resample
from ops.stablehlo_test import FOLDS, gather_options, scatter, windows
from testing import engines
from testing.control_flow import assign, branch, initialize, read, repeat
from testing.edge_oracle import FLOATS, FLOOR, LARGEST, SEEDS, Kind, check_edges, edge_values, is_right
from testing.net import Net
from testing.oracle import HALF_PRECISION, single_op
from testing.tensors import boolean, c64, const, f16, f32, i8, i16, i32, i64, u8, u16, u32

pytestmark = pytest.mark.skipif(HALF_PRECISION, reason="halves round more than the rule allows")

CASES = []


def cases_of(kind):
    def add(ops, *inputs, steps=0, **arguments):
        for op in ops.split():
            name = f"{op}-{next(x.type.lower() for x in (*inputs, f32()) if x and x.role == 'input')}"
            CASES.append(pytest.param(kind, op, inputs, steps, arguments, id=name))

    return add


exact, curve, summed = map(cases_of, Kind)

X = f32(33, 35)
IMAGE = f32(1, 6, 6, 5)
Q = i8(9, 15, scale=0.05, zero=-3)
Q_IMAGE = i8(1, 6, 6, 5, scale=0.05, zero=-3)
ACTIVATIONS = [{"fused_activation_function": name} for name in ("NONE", "RELU", "RELU6", "RELU_N1_TO_1")]

# ---- Elementwise.

for activation in ACTIVATIONS:
    exact("ADD SUB MUL DIV", X, X, **activation)
for number in (0.0, -0.0, 1.0, 3.0, 0.25, np.inf, np.nan):
    exact("ADD MUL DIV MAXIMUM", X, const(number))
    exact("LESS", X, const(number), out=boolean())
exact("FLOOR_MOD MAXIMUM MINIMUM SQUARED_DIFFERENCE ADD_N PRELU", X, X)
exact("FLOOR_DIV", X, f32(33, 35, lo=1e-38))
exact("FLOOR_DIV", X, f32(33, 35, lo=-LARGEST, hi=-1e-38))
exact("STABLEHLO_ADD STABLEHLO_MULTIPLY STABLEHLO_MAXIMUM STABLEHLO_MINIMUM", X, X)
exact("ABS NEG SIGN SQUARE FLOOR CEIL ROUND SQRT RELU RELU6 RELU_0_TO_1 RELU_N1_TO_1 ZEROS_LIKE", X)
exact("LEAKY_RELU", X, alpha=0.2)
curve("POW ATAN2", X, X)
for number in (2.0, 3.0, 0.5, -1.0):
    curve("POW", X, const(number))
curve("RSQRT EXP LOG SIN COS ELU HARD_SWISH GELU LOGISTIC TANH", X)
curve("GELU", X, approximate=True)
curve("FAKE_QUANT", X, min=-6.0, max=6.75, num_bits=8)
exact("BUCKETIZE", X, out=i32(), boundaries=[-1.0, 0.0, 2.5, 1e8])
for x in (X, i32(33, 35), Q):
    exact("EQUAL NOT_EQUAL LESS LESS_EQUAL GREATER GREATER_EQUAL", x, x, out=boolean())
exact("LOGICAL_AND LOGICAL_OR", boolean(7), boolean(7))
exact("LOGICAL_NOT", boolean(7))
exact("SELECT SELECT_V2", boolean(33, 35), X, X, out=f32())
exact("REAL IMAG", c64(9, 5), out=f32())
curve("COMPLEX_ABS", c64(9, 5), out=f32())

N = i32(33, 35)
exact("ADD SUB MUL MAXIMUM MINIMUM BITWISE_XOR", N, N)
exact("ABS NEG SIGN", N)
# The CPU traps on the least int32 divided by -1.
exact("DIV FLOOR_DIV FLOOR_MOD", N, i32(33, 35, lo=1))
exact("DIV FLOOR_DIV FLOOR_MOD", N, i32(33, 35, lo=-(2**31), hi=-2))
# The CPU's result is undefined where a power overflows.
exact("POW", i32(33, 35, lo=-16, hi=16), i32(33, 35, lo=0, hi=7))
for kind in (i32, i16, i8, u8):
    exact("RIGHT_SHIFT", kind(33, 35), kind(33, 35))
for kind in (i16, i8):
    exact("FLOOR_DIV FLOOR_MOD", kind(33, 35), kind(33, 35, lo=1))

exact("ADD SUB MUL SQUARED_DIFFERENCE", Q, Q, steps=1)
exact("MAXIMUM MINIMUM", Q, Q)
exact("ABS RELU RELU6 HARD_SWISH ELU GELU EXP", Q, steps=1)
exact("LOGISTIC", Q, out=i8(scale=1 / 256, zero=-128), steps=1)
exact("TANH", Q, out=i8(scale=1 / 128), steps=1)

# ---- Conversions.

for out in (i32(), i16(), i8(), u8(), boolean(), f16()):
    exact("CAST", X, out=out)
for out in (f32(), i16(), i8(), u8(), boolean()):
    exact("CAST", N, out=out)
exact("CAST DEQUANTIZE", f16(33, 35), out=f32())
for out in (i32(), u32(), u16()):
    exact("BITCAST", X, out=out)
exact("QUANTIZE", X, out=i8(scale=1.0, zero=3))
exact("QUANTIZE", X, out=u8(scale=0.1, zero=100))
# Past 2^31 steps, the result of the CPU's int16 kernel is undefined.
exact("QUANTIZE", f32(33, 35, lo=-1e8, hi=1e8), out=i16(scale=0.5))
exact("QUANTIZE", Q, out=u8(scale=0.1, zero=100), steps=1)
exact("DEQUANTIZE", Q, out=f32())

# ---- Folds.

ROWS = f32(40, 5)
for axis in (0, 1):
    # The optimized kernel forgets the values before a NaN, so NaN comes alone or fills a row.
    exact("REDUCE_MAX REDUCE_MIN", f32(40, 5, lo=-LARGEST), const([axis]))
    summed("REDUCE_MAX REDUCE_MIN", ROWS, const([axis]))
    # Along a last axis of four or more, a NaN makes the CPU's x86 kernel pick a value that is not the extreme.
    exact("ARG_MAX ARG_MIN", f32(40, 3), const([axis]), out=i32(), output_type="INT32")
    summed("SUM MEAN REDUCE_PROD", ROWS, const([axis]))
    exact("SUM MEAN REDUCE_PROD REDUCE_MAX REDUCE_MIN", i32(40, 5), const([axis]))
exact("REDUCE_MAX REDUCE_MIN", f32(2, 5).holding([np.nan] * 10), const([1]))
exact("MEAN", i32(2, 70_000), const([1]))
exact("ARG_MAX ARG_MIN", Q, const([1]), out=i32(), output_type="INT32")
exact("MEAN SUM", Q, const([1]), steps=1)
for x in (f32(2, 0), i32(2, 0), i8(2, 0, scale=0.1, zero=3)):
    exact("MEAN", x, const([1]))
exact("SUM REDUCE_PROD REDUCE_MAX REDUCE_MIN", f32(2, 0), const([1]))
exact("REDUCE_ANY REDUCE_ALL", boolean(9, 3), const([1]))
curve("SOFTMAX", ROWS, beta=1.0)
curve("LOG_SOFTMAX", ROWS)
exact("SOFTMAX", Q, out=i8(scale=1 / 256, zero=-128), beta=1.0, steps=1)
summed("L2_NORMALIZATION", ROWS)
# The window takes all channels, since the CPU's running sum carries a large value on past a shorter one.
summed("LOCAL_RESPONSE_NORMALIZATION", IMAGE, radius=5, bias=1.0, alpha=0.5, beta=0.75)
summed("CUMSUM", ROWS, const(0))
exact("CUMSUM", i32(40, 5), const(0), exclusive=True, reverse=True)
exact("TOPK_V2", ROWS, const(3), out=[f32(), i32()])

IDS = i32().holding([0, 0, 1, 3, 3, 3, 3, 4])
summed("SEGMENT_SUM", f32(8, 5), const([0, 0, 1, 2, 2, 2, 2, 3]))
summed("UNSORTED_SEGMENT_SUM UNSORTED_SEGMENT_PROD", f32(8, 5), IDS, const(5))
exact("UNSORTED_SEGMENT_MAX UNSORTED_SEGMENT_MIN", f32(8, 5), IDS, const(5))
summed("SCATTER_ND", i32(8, 1).holding(IDS.values), f32(8, 5), const([5, 5]), out=f32())

# ---- Windows and products.

POOL = {"filter_height": 3, "filter_width": 2, "stride_h": 2, "stride_w": 1}
UP = {"stride_h": 2, "stride_w": 2}
for activation in ACTIVATIONS[:3]:
    exact("MAX_POOL_2D", IMAGE, **POOL, **activation)
    summed("AVERAGE_POOL_2D L2_POOL_2D", IMAGE, **POOL, **activation)
    summed("CONV_2D", IMAGE, real(6, 3, 3, 5), real(6), **activation)
    summed("DEPTHWISE_CONV_2D", IMAGE, real(1, 3, 3, 5), real(5), **activation)
    summed("FULLY_CONNECTED", ROWS, real(7, 5), real(7), **activation)
# XNNPACK leaves a filter that is shorter than its stride to a kernel that saturates, which RELU6 hides.
for taps, options in ((1, UP | ACTIVATIONS[2]), (2, UP), (3, UP)):
    summed("TRANSPOSE_CONV", const([1, 12, 12, 3]), real(3, taps, taps, 5), IMAGE, real(3), out=f32(), **options)
summed("CONV_3D", f32(1, 3, 4, 4, 3), real(2, 2, 2, 3, 5), real(5))
summed("CONV_3D_TRANSPOSE", const([1, 3, 8, 8, 5]), real(2, 3, 2, 5, 3), f32(1, 3, 4, 4, 3), real(5), out=f32(), **UP)
summed("BATCH_MATMUL", f32(2, 5, 7), f32(2, 7, 3))
summed("RESIZE_BILINEAR", IMAGE, const([9, 12]), half_pixel_centers=True)
summed("RESIZE_BILINEAR", IMAGE, const([12, 12]))
# Which bins an infinity turns into NaN depends on how a transform is factored.
summed("RFFT2D", f32(4, 8, lo=-1, hi=1), const([4, 8]), out=c64())
exact("MAX_POOL_2D AVERAGE_POOL_2D", Q_IMAGE, **POOL, steps=1)
exact("RESIZE_BILINEAR", Q_IMAGE, const([9, 12]), steps=1)
for op, shape in (("CONV_2D", (5, 3, 3, 5)), ("DEPTHWISE_CONV_2D", (1, 3, 3, 5))):
    exact(op, Q_IMAGE, i8(*shape, scale=0.002).const(), i32(5, scale=1e-4).const())

PAIRS = [const(values, np.int64) for values in ([2, 2], [1, 2], [1, 1])]
summed("REDUCE_WINDOW", ROWS, const(0.0), *PAIRS, reduce_function="ADD")
exact("REDUCE_WINDOW", i32(40, 5), i32(), *PAIRS, reduce_function="MUL")

WINDOW = struct.pack("10i", 2, 2, 2, 2, 2, 0, 0, 0, 0, 0)
POOLED = f32(1, 3, 3, 5)
deconvolution = {"out": f32(1, 12, 12, 3), "custom": struct.pack("3i", 1, 2, 2)}
summed("Convolution2DTransposeBias", IMAGE, real(3, 2, 2, 5), real(3), **deconvolution)

# ---- Recurrent layers.

TANH = {"fused_activation_function": "TANH"}
summed("RNN", f32(2, 3), *rnn(real), fused_activation_function="RELU")
summed("UNIDIRECTIONAL_SEQUENCE_RNN", f32(2, 3, 3), *rnn(real), **TANH)
summed("BIDIRECTIONAL_SEQUENCE_RNN", f32(2, 2, 3), *rnn(real), *rnn(real), *[None] * 3, out=[f32()] * 2, **TANH)
summed("SVDF", f32(2, 5), real(6, 5), real(6, 3), real(6), f32(2, 18).variable(), rank=1, **ACTIVATIONS[1])
summed("LSTM", f32(2, 3), *float_lstm("projection"), cell_clip=0.3, proj_clip=0.5, **TANH)
summed("UNIDIRECTIONAL_SEQUENCE_LSTM", f32(2, 2, 3), *float_lstm(""), **TANH)
both_ways = [*lstm("")[0], *lstm("")[0], *[f32(2, 5).variable()] * 4, *[None] * 9]
summed("BIDIRECTIONAL_SEQUENCE_LSTM", f32(2, 2, 3), *both_ways, out=[f32()] * 2, **TANH)

# ---- Suppression, with edge values as the scores.

# Among equal scores, the CPU's order is whatever its heap gives, so the edge values come one at a time.
BOXES = f32(12, 4).const()
summed("NON_MAX_SUPPRESSION_V4", BOXES, f32(12), const(5), const(0.3), const(-2.0), out=[i32(), i32()])
summed(
    "NON_MAX_SUPPRESSION_V5", BOXES, f32(12), const(5), const(0.3), const(-2.0), const(0.0), out=[i32(), f32(), i32()]
)
# The CPU sorts these scores with no order for NaN.
detector = {"max_detections": 2, "max_classes_per_detection": 1, "num_classes": 1, "nms_score_threshold": 0.0}
detector |= {"nms_iou_threshold": 0.9, "y_scale": 10.0, "x_scale": 8.0, "h_scale": 5.0, "w_scale": 4.0}
candidates = [f32(1, 12, 4).const(), f32(1, 12, 1, lo=0), f32(12, 4, lo=0.2, hi=0.8).const()]
curve("TFLite_Detection_PostProcess", *candidates, out=[f32()] * 4, custom=detector)

# ---- Ops that move values, or make them.

M = f32(6, 11)
exact("RESHAPE BROADCAST_TO", M, const([1, 6, 11]))
exact("SQUEEZE", IMAGE)
exact("EXPAND_DIMS", M, const(1))
exact("TRANSPOSE", M, const([1, 0]))
exact("REVERSE_V2", M, const([1]))
exact("REVERSE_SEQUENCE", M, i32().holding(range(6)), seq_dim=1, batch_dim=0)
exact("TILE", M, const([2, 2]))
exact("PAD MIRROR_PAD", M, const([[1, 2], [2, 1]]))
for value in (f32(), const(np.nan), const(-np.inf)):
    exact("PADV2", M, const([[1, 2], [2, 1]]), value)
exact("DILATE", M, const([2, 3]), f32())
exact("SPACE_TO_DEPTH DEPTH_TO_SPACE", f32(1, 4, 4, 4), block_size=2)
exact("SPACE_TO_BATCH_ND BATCH_TO_SPACE_ND", f32(4, 2, 2, 5), const([2, 2]), const([[1, 1], [0, 2]]))
exact("RESIZE_NEAREST_NEIGHBOR", IMAGE, const([9, 4]))
exact("SLICE", M, const([1, 2]), const([4, 7]))
exact("STRIDED_SLICE", M, const([0, 9]), const([6, 0]), const([2, -1]))
exact("DYNAMIC_UPDATE_SLICE", M, f32(2, 3), i32(2))
exact("SPLIT", const(0), M, out=[f32()] * 2, num_splits=2)
exact("SPLIT_V", M, const([4, 7]), const(1), out=[f32()] * 2, num_splits=2)
exact("UNPACK", f32(2, 35), out=[f32()] * 2, num=2)
exact("PACK", M, M, values_count=2)
exact("CONCATENATION", M, M, axis=1)
exact("GATHER", M, IDS)
exact("STABLEHLO_GATHER", M, i32(8, 1), out=f32(8, 9), **gather_options([1], [0], [0], 1, [1, 9]))
exact("STABLEHLO_PAD", M, f32(), edge_padding_low=[1, -1], edge_padding_high=[0, 2], interior_padding=[1, 0])
exact("GATHER_ND", M, i32(8, 1).holding(IDS.values))
exact("EMBEDDING_LOOKUP", IDS, M, out=f32())
exact("HASHTABLE_LOOKUP", i32(9), const([-(2**15), -1, 0, 3, 100, 2**15]), M, out=[f32(), u8()])
exact("SPARSE_TO_DENSE", i32().holding([1, 4, 6]), const([8]), f32(3), f32(), out=f32())
exact("ONE_HOT", i32(9), const(4), f32(), f32(), out=f32(), axis=-1)
exact("FILL", const([2, 5]), f32(), out=f32())
exact("MATRIX_DIAG", M)
exact("MATRIX_SET_DIAG", M, f32(6))
exact("SHAPE", M, out=i64(), out_type="INT64")
exact("RANK", M, out=i32())
exact("BROADCAST_ARGS", i32().holding([2**31 - 1, 1, 0]), i32().holding([7, 1]))
exact("RANGE", const(-(2**31)), const(-7), const(2**29))
exact("RANGE", const(2.0**24 - 8), const(2.0**24 + 8), const(2.0))


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind, op, inputs, steps, arguments", CASES)
def test_op(kind, op, inputs, steps, arguments, seed):
    check_edges(single_op(op, inputs, seed=seed, **arguments), kind, steps)


def test_STABLEHLO_COMPOSITE():
    net = Net()
    net.graph.outputs = call(net, rms_norm(net), [f32(3, 5), f32(5).const()], 2)
    check_edges(net, Kind.SUM)


@pytest.mark.parametrize("fold", FOLDS)
def test_STABLEHLO_REDUCE_WINDOW(fold):
    # The CPU's extremes forget the values up to a NaN.
    x, kind = (ROWS, Kind.SUM) if fold in FOLDS[:2] else (f32(40, 5, lo=-LARGEST), Kind.EXACT)
    check_edges(windows(fold, x, const(1.0), [2, 3], padding=[1, 0, 1, 1]), kind)


@pytest.mark.parametrize("fold", [None, *FOLDS])
def test_STABLEHLO_SCATTER(fold):
    rows = [4, 0, 9, 2] if fold in FOLDS[:2] else [4, 0, 4, 9]
    check_edges(scatter(fold, M, i32(4, 1).holding(rows), f32(4, 11), [1], [0], [0], 1), Kind.EXACT)


def check_planted(op, inputs, definition, **options):
    """Plants each edge value in the last input, and compares with a definition wherever that stays finite."""
    net = single_op(op, inputs, version=2, **options)
    gpu = engines.Standalone(net.build())
    for value in FLOATS[~(np.abs(FLOATS) > 1e20) | np.isinf(FLOATS)]:
        values = net.sample_inputs()
        values[-1].flat[3] = value
        with np.errstate(all="ignore"):
            (expected,) = definition(values)
        (ours,), finite = gpu(values), np.isfinite(expected)
        scale = np.abs(expected[finite]).max()
        np.testing.assert_allclose(ours[finite], expected[finite], 1e-4, 1e-4 * scale, err_msg=str(value))
        assert not np.isfinite(ours[~finite]).any(), value


def test_Landmarks2TransformMatrix():
    check_planted("Landmarks2TransformMatrix", [f32(1, 20, 3)], transform_of, custom=REGION)


def test_TransformLandmarks():
    check_planted("TransformLandmarks", [f32(1, 7, 3), f32(1, 4, 4)], transformed)


def test_TransformTensorBilinear():
    check_planted("TransformTensorBilinear", [f32(1, 5, 7, 3), f32(1, 4, 4, lo=0)], cropped, custom=CROP)


def test_DENSIFY():
    net = Net()
    dense = net.op("DENSIFY", [sparse(f32, np.resize(FLOATS, (6, 12)), (1, 4))])
    net.graph.outputs = [net.op("MUL", [f32(6, 12), dense])]
    check_edges(net, Kind.EXACT)


def test_MaxPoolingWithArgmax2D_then_MaxUnpooling2D():
    """XNNPACK writes indices in a form of its own, so they are compared through their use."""
    net = Net()
    pooled = net.op("MaxPoolingWithArgmax2D", [IMAGE], out=[POOLED, POOLED], custom=WINDOW)
    net.graph.outputs = [pooled[0], net.op("MaxUnpooling2D", pooled, out=f32(*IMAGE.shape), custom=WINDOW)]
    check_edges(net, Kind.EXACT)


def test_Resampler():
    """No CPU kernel comes with LiteRT. A point that is not a number lies outside the image."""
    points = np.stack(np.meshgrid(FLOATS, FLOATS), -1)[None]
    net = single_op("Resampler", [f32(1, 5, 7, 3), f32().holding(points)])
    image, _ = inputs = net.sample_inputs()
    (ours,) = engines.Standalone(net.build())(inputs)
    assert is_right(ours, np.array(resample([image, np.nan_to_num(points, nan=-1)])), FLOOR).all()


@pytest.mark.parametrize("count", [const(0), const(3), i32(lo=0, hi=3)], ids=["none", "constant", "open"])
@pytest.mark.parametrize("x", [X, N], ids=["float32", "int32"])
def test_WHILE(x, count):
    net = Net()
    net.graph.outputs = list(repeat(net, count, [x, x], lambda body, i, a, b: [b, body.op("NEG", [a], x)]))
    check_edges(net, Kind.EXACT)


@pytest.mark.parametrize("taken", [True, False])
@pytest.mark.parametrize("x", [X, N], ids=["float32", "int32"])
def test_IF(x, taken):
    """The infinities and NaNs of the branch that is not taken must not reach the result."""
    net = Net()
    then, otherwise = lambda inner, a, b: [inner.op("MUL", [a, b], x), a], lambda inner, a, b: [b, a]
    net.graph.outputs = list(branch(net, boolean(1).holding([taken]), [x, x], then, otherwise))
    check_edges(net, Kind.EXACT)


@pytest.mark.parametrize("x", [X, N], ids=["float32", "int32"])
def test_CALL_ONCE_then_VAR_HANDLE_then_READ_VARIABLE_then_ASSIGN_VARIABLE(x):
    """Each run returns the input of the run before it, and the first returns the initial values."""
    net = Net()
    initialize(net, last=x.const(np.resize(edge_values(x), x.shape)))
    net.graph.outputs = [net.op("NEG", [read(net, "last", x)], x)]
    assign(net, "last", x)
    check_edges(net, Kind.EXACT)


def test_no_op_is_missed():
    page = (engines.ROOT / "docs/operators.md").read_text()
    tables = page[page.index("## Builtin ops") : page.index("## Ops that stay")]
    ops = set(re.findall(r"^\| (\w+) \|", tables, re.MULTILINE)) - {"Op"}
    assert len(ops) >= 150
    tested = {case.values[1] for case in CASES} | {
        op for name in globals() for op in name.removeprefix("test_").split("_then_")
    }
    assert ops - tested == set()
