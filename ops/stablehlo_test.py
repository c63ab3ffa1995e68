"""StableHLO's pad, windows, gather and scatter against the CPU."""

import numpy as np
import pytest

from testing import engines
from testing.net import Net
from testing.oracle import check, check_net, check_refused
from testing.tensors import boolean, const, f32, i8, i32, i64

each = pytest.mark.parametrize
FOLDS = ["STABLEHLO_ADD", "STABLEHLO_MULTIPLY", "STABLEHLO_MAXIMUM", "STABLEHLO_MINIMUM"]


def body(net, fold, like):
    """Returns the number of a subgraph that combines two scalars, or that gives the second if there is no fold."""
    inner = Net(parent=net)
    a, b = inner.add(like.like()), inner.add(like.like())
    inner.build(inner.op(fold, [a, b]) if fold else b)
    return inner.index


def windows(fold, x, start, sizes, **options):
    net = Net()
    options |= {"window_dimensions": sizes, "body_subgraph_index": body(net, fold, x)}
    net.graph.outputs = [net.op("STABLEHLO_REDUCE_WINDOW", [x, start], **options)]
    return net


def scatter(fold, x, indices, updates, window, dropped, indexed, vector):
    net = Net()
    options = {"update_window_dims": window, "inserted_window_dims": dropped, "index_vector_dim": vector}
    options |= {"scatter_dims_to_operand_dims": indexed, "update_computation_subgraph_index": body(net, fold, x)}
    # The delegate finds the subgraphs through a constant.
    indices = net.op("RESHAPE", [indices, const(indices.shape)])
    net.graph.outputs = [net.op("STABLEHLO_SCATTER", [x, indices, updates], **options)]
    return net


def gather_options(window, dropped, indexed, vector, sizes):
    names = ("offset_dims", "collapsed_slice_dims", "start_index_map", "index_vector_dim", "slice_sizes")
    return dict(zip(names, (window, dropped, indexed, vector, sizes), strict=True))


@each("fold", ["ADD", "MUL", "MAXIMUM", "MINIMUM", FOLDS[0]])
def test_windows_of_a_volume(fold):
    options = {"window_strides": [1, 2, 2, 1, 1], "padding": [0, 0, 1, 1, 0, 2, 1, 0, 0, 0]}
    check_net(windows(fold, f32(2, 5, 6, 4, 5), const(0.5), [1, 3, 2, 2, 1], **options))


@each("x, fold", [(f32(7, 9), "ADD"), (i32(7, 9), "MAXIMUM"), (i8(7, 9), "ADD"), (boolean(7, 9), "LOGICAL_OR")])
def test_dilated_and_cropped_windows(x, fold):
    options = {"base_dilations": [2, 3], "window_dilations": [3, 1], "padding": [-1, 2, 4, -2]}
    check_net(windows(fold, x, x.like().const(0), [2, 4], **options))
    check_net(windows(fold, x, x.like(), [2, 4], **options), delegate=False)


@each("function", ["ADD", "MUL", "MINIMUM", "MAXIMUM"])
def test_windows_given_as_tensors(function):
    window = [const(values, np.int64) for values in ([2, 3], [1, 2], [2, 1])]
    check("REDUCE_WINDOW", [f32(6, 9), f32(), *window], reduce_function=function)


def test_pad():
    options = {"edge_padding_low": [1, -2, 0], "edge_padding_high": [2, 1, -1], "interior_padding": [0, 2, 1]}
    check("STABLEHLO_PAD", [f32(2, 4, 5), f32()], **options)


@each(
    "indices, axes",
    [
        (i32(4, 1, lo=-2, hi=8), ([0, 2], [1], [1], 1, [5, 1, 7])),
        (i64(2, 3, lo=-2, hi=8), ([1, 2], [0], [2, 0], 0, [1, 4, 3])),
        (i32(2, 3, 3, lo=0, hi=4), ([], [0, 1, 2], [0, 1, 2], 2, [1, 1, 1])),
    ],
)
def test_gather(indices, axes):
    out = f32(*[1] * (len(axes[0]) + len(indices.shape) - 1))  # The CPU takes the rank from the file.
    check("STABLEHLO_GATHER", [f32(5, 6, 7), indices], out=out, **gather_options(*axes))


@each("fold", [None, *FOLDS])
@each(
    "indices, updates, axes",
    [
        (i32(9, 1, lo=0, hi=7), (5, 9, 7), ([0, 2], [1], [1], 1)),  # Whole rows, some twice and some outside.
        (i64(2, 6, lo=0, hi=5), (3, 6, 4), ([0, 2], [0], [2, 0], 0)),  # Parts of rows, which overlap.
        (i32(4, 5, 3, lo=0, hi=4), (4, 5), ([], [0, 1, 2], [0, 1, 2], 2)),  # Single elements.
    ],
)
def test_scatter(fold, indices, updates, axes):
    check_net(scatter(fold, f32(5, 6, 7), indices, f32(*updates), *axes), runs=2)


@each("fold", [None, FOLDS[0]])
def test_a_long_scatter_of_integers(fold):
    check_net(scatter(fold, i32(1500, 2), i32(1500, 1, lo=0, hi=1600), i32(1500, 2), [1], [0], [0], 1))


@each(
    "reason, net",
    [
        ("must be one sum", lambda: windows("SUB", f32(4), f32(), [2])),
        ("positive size", lambda: windows("ADD", f32(4), f32(), [2], window_strides=[0])),
        ("needs 2 numbers", lambda: windows("ADD", f32(4, 4), f32(), [2])),
        ("do not fit rank", lambda: scatter(None, f32(4), i32(2, 1), f32(2), [], [0], [3], 1)),
        ("updates do not fit", lambda: scatter(None, f32(4), i32(2, 1), f32(3), [], [0], [0], 1)),
    ],
)
def test_refusals(reason, net):
    net = net()
    with pytest.raises(RuntimeError, match=reason):
        engines.Standalone(net.build())(net.sample_inputs())


def test_a_slice_larger_than_the_operand_is_refused():
    check_refused("do not fit", "STABLEHLO_GATHER", [f32(4), i32(2, 1)], **gather_options([1], [], [0], 1, [5]))
