"""Casts, quantization and sparse constants against the CPU."""

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

from testing import engines
from testing.net import Net
from testing.oracle import check, check_net, check_refused, single_op
from testing.tensors import boolean, c64, f16, f32, i4, i8, i16, i32, i64, u8, u16, u32

each = pytest.mark.parametrize


@each("kind", [f16, i64, i32, i16, i8, u8, boolean, c64])
def test_cast_to_and_from_float(kind):
    check("CAST", [f32(3, 5, lo=0 if kind is u8 else -100, hi=100)], out=kind())
    check("CAST", [kind(3, 5)], out=f32())


@each("source, target", [(i32, i8), (i32, u8), (i64, i16), (i32, i64), (i32, boolean), (boolean, i32)])
def test_cast_wraps_integers(source, target):
    check("CAST", [source(5).holding([0, 1, -200, 70000, 256])], out=target())


@each("kind", [i32, i8, u8])
def test_cast_saturates_floats(kind):
    check("CAST", [f32(7).holding([-1e20, -300.5, -0.9, 127.9, 255.5, 2**31, 1e20])], out=kind())


def test_cast_to_int64_never_wraps():
    net = single_op("CAST", [f32(2).holding([1, 3e9])], out=i64())
    with pytest.raises(RuntimeError, match="32 bits"):
        engines.Standalone(net.build())(net.sample_inputs())


@each("source, target", [(f32(3, 5), i32), (i32(3), u8), (i8(3, 4), i32), (u8(5, 2), i16), (u8(5, hi=255), i8)])
def test_bitcast(source, target):
    check("BITCAST", [source], out=target())


@each("source, target", [(f32(3, 5), u32), (u32(3, hi=2**32 - 1), u16), (u16(3, 2, hi=65535), i32), (u8(5, 2), u16)])
def test_bitcast_of_wide_unsigned_types(source, target):
    check("BITCAST", [source], out=target())


def test_other_ops_refuse_wide_unsigned_types():
    check_refused("does not take uint32", "CAST", [f32(2)], out=u32())
    check_refused("does not take uint16", "CAST", [u16(2)], out=f32())


@each("kind, zero", [(i8, -5), (u8, 130), (i16, 0)])
def test_quantize_and_dequantize(kind, zero):
    check("QUANTIZE", [f32(7, 5, lo=-9, hi=9)], out=kind(scale=0.05, zero=zero))
    check("DEQUANTIZE", [kind(7, 5, scale=0.05, zero=zero)], out=f32())


def test_quantize_rounds_ties_to_even_as_xnnpack_does():
    check("QUANTIZE", [f32().holding(np.arange(-8, 8) / 2 + 0.25)], out=i8(scale=0.5), steps=0, kernels=engines.XNNPACK)


def test_fusion_keeps_each_rounding_and_clamp():
    net = Net()
    coarse = net.op("QUANTIZE", [f32(7, 5, lo=-9, hi=9)], out=i8(scale=0.5, zero=120))
    tripled = net.op("MUL", [coarse, i8(scale=1).const(3)], out=i8(scale=0.125))
    check_net(net, net.op("DEQUANTIZE", [tripled], out=f32()), tolerance=0)


@each("source, target", [(u8, i8), (i8, u8), (i8, i16), (i16, i8), (i16, i32)])
def test_requantize(source, target):
    check("QUANTIZE", [source(7, 5, scale=0.05)], out=target(scale=0.03))


def test_scales_along_an_axis():
    along = {"scale": [0.1, 0.02, 0.5], "zero": [1, -4, 9], "axis": 1}
    check("QUANTIZE", [f32(2, 3, 5)], out=i8(2, 3, 5, **along))
    check("DEQUANTIZE", [i8(2, 3, 5, **along)], out=f32())


@each("weights", [f16(3, 5), i8(3, 5, scale=0.1), i4(3, 5, scale=0.1)])
def test_decoded_constant_is_also_an_output(weights):
    net = Net()
    decoded = net.op("DEQUANTIZE", [weights.const()], out=f32())
    check_net(net, net.op("ADD", [f32(5), decoded]), decoded)


@each("low, high, bits", [(-1, 1, 8), (-0.3, 2, 4), (0, 6, 16)])
def test_fake_quant(low, high, bits):
    check("FAKE_QUANT", [f32(7, 5, lo=-2, hi=3)], min=low, max=high, num_bits=bits)


def sparse(kind, dense, block, **fields):
    """Returns a constant matrix in compressed rows of blocks."""
    rows, columns = np.array(dense.shape) // block
    blocks = dense.reshape(rows, block[0], columns, block[1]).transpose(0, 2, 1, 3)
    kept = blocks.any(axis=(2, 3))
    cut = [axis for axis in (0, 1) if block[axis] > 1]
    compressed = schema.DimensionMetadataT(
        format=schema.DimensionType.SPARSE_CSR,
        arraySegmentsType=schema.SparseIndexVector.Int32Vector,
        arraySegments=schema.Int32VectorT([0, *np.cumsum(kept.sum(axis=1))]),
        arrayIndicesType=schema.SparseIndexVector.Uint8Vector,
        arrayIndices=schema.Uint8VectorT(list(np.nonzero(kept)[1])),
    )
    first, *inner = (schema.DimensionMetadataT(denseSize=size) for size in [rows, *(block[axis] for axis in cut)])
    sparsity = schema.SparsityParametersT(list(range(2 + len(cut))), cut, [first, compressed, *inner])
    return kind(*dense.shape, sparsity=sparsity, **fields).const(blocks[kept].ravel())


def mostly_zeros(*shape):
    rng = np.random.default_rng(0)
    return rng.integers(-9, 9, shape) * (rng.random(shape) < 0.15)


@each("kind, block", [(f32, (1, 1)), (f16, (1, 4)), (i8, (2, 3))])
def test_densify(kind, block):
    check("DENSIFY", [sparse(kind, mostly_zeros(6, 12), block)])


def test_sparse_weights():
    check("FULLY_CONNECTED", [f32(2, 12), sparse(f32, mostly_zeros(5, 12), (1, 4)), f32(5).const()], version=8)


def test_sparse_index_out_of_range_is_refused():
    weights = sparse(f32, mostly_zeros(6, 12), (1, 1))
    weights.sparsity.dimMetadata[1].arrayIndices.values[0] = 12
    check_refused("sparse tensor's indices", "DENSIFY", [weights])
