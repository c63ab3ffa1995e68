"""State that stays on the GPU from run to run."""

import numpy as np
import pytest

from testing.net import Net
from testing.tensors import f32, i32

ONES = np.ones((2, 3), np.float32)


def adder_and_reader():
    """One signature adds a row of x to `total`, and the other doubles its input."""
    add = Net()
    total, x, row = add.add(f32(2, 3)), add.add(f32(2, 3)), add.add(i32(1))
    result = add.op("ADD", [total, add.op("GATHER", [x, row])])
    add.signature("add", {"total": total, "x": x, "row": row}, {"total": result, "negated": add.op("NEG", [result])})
    read = Net(parent=add)
    y = read.add(f32(2, 3))
    read.signature("read", {"y": y}, {"twice": read.op("ADD", [y, y]), "column": read.op("SUM", [y, i32().const(1)])})
    return add.build()


@pytest.fixture
def add(glinfer):
    model = glinfer.Model(adder_and_reader())
    model.carry()
    return model


def test_an_output_is_the_next_input(add):
    assert [tensor.name for tensor in add.inputs + add.outputs + add.states] == ["x", "row", "negated", "total"]
    for count in (1, 2, 3):
        (negated,) = add(ONES, row=[0])
        np.testing.assert_array_equal(negated, -count * ONES)


def test_read_write_and_reset(add):
    np.testing.assert_array_equal(add.read_state("total"), 0 * ONES)
    add.write_state("total", 5 * ONES)
    add(ONES, [1])
    np.testing.assert_array_equal(add.read_state("total"), 6 * ONES)
    add.reset_state()
    np.testing.assert_array_equal(add(ONES, [1])[0], -ONES)


def test_signatures_share_a_state_by_its_name(add):
    read = add.signature("read")
    read.carry("total", input="y")
    for count in (1, 2):
        add(ONES, [0])
        np.testing.assert_array_equal(read()[0], 2 * count * ONES)


def test_a_failed_run_changes_nothing(glinfer, add):
    add(ONES, [0])
    with pytest.raises(glinfer.Error, match="out of range"):
        add(ONES, [2])
    np.testing.assert_array_equal(add.read_state("total"), ONES)


def test_wrong_shapes_and_names(glinfer, add):
    with pytest.raises(ValueError, match=r"state total takes \[2, 3\], not \[3, 2\]"):
        add.write_state("total", ONES.T)
    with pytest.raises(TypeError, match="no state 'sum'; it has total"):
        add.read_state("sum")
    read = add.signature("read")
    with pytest.raises(glinfer.Error, match=r'"column" is float32\[2\], but the state "total" is float32\[2, 3\]'):
        read.carry("total", output="column")
    with pytest.raises(ValueError, match="does not fit"):
        read.carry(input="y", output="column")
    with pytest.raises(glinfer.Error, match='cannot both go to the state "total"'):
        add.carry("total", output="negated")
    read.carry("total", output="twice")
    read.resize("y", (4, 3))
    with pytest.raises(glinfer.Error, match=r'"twice" is float32\[4, 3\], but the state'):
        read(np.ones((4, 3)))
