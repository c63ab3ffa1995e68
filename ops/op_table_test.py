"""The op table: its page in the manual, its numbers, and what it refuses."""

import csv
import re
import subprocess
from unittest import mock

import pytest
from ai_edge_litert import schema_py_generated as schema

from testing import engines
from testing.net import BUILTIN_NAMES, newest_version
from testing.op_options import table_name
from testing.oracle import CHECKED_OPS, check_refused
from testing.tensors import Tensor, boolean, f32, i32, i64

PAGE = (engines.ROOT / "docs/operators.md").read_text()
SUPPORTED = re.findall(r"^\| (\w+) \| (\d+) \| (\d+) \|", PAGE, re.MULTILINE)


def test_the_page_is_current():
    assert subprocess.check_output(engines.ROOT / "bazel-bin/ops/operators_doc", text=True) == PAGE


def test_codes_are_the_formats():
    for name, code in re.findall(r"^\| ([A-Z_0-9]+) \| (\d+) \|", PAGE, re.MULTILINE):
        assert getattr(schema.BuiltinOperator, name) == int(code)


def test_every_builtin_has_a_name():
    named = set(re.findall(r"^\| ([A-Z_0-9]+) \| \d+ \|", PAGE, re.MULTILINE))
    assert set(BUILTIN_NAMES.values()) - named == {"CUSTOM", "PLACEHOLDER_FOR_GREATER_OP_CODES"}


def test_versions_are_those_of_the_cpu_kernels():
    assert [name for name, _, version in SUPPORTED if int(version) != newest_version(name)] == []


# How the schema stores each kind of field in ops/options.h.
STORED_AS = {"bool": "Bool", "int": "Int32", "long": "Int64", "float": "Float32", "enum": "Int8", "mode": "Int8"}


def schema_fields(table):
    """Returns the type and the default in each slot, as the schema's own writers give them."""
    fields = {}
    for name in vars(schema):
        if name.startswith(f"{table}Add"):
            getattr(schema, name)(builder := mock.Mock(), 0)
            method, (slot, _, default), _ = builder.method_calls[0]
            fields[slot] = (method.removeprefix("Prepend").removesuffix("Slot"), default)
    return fields


def test_fields_are_those_of_the_schema():
    text = subprocess.check_output([engines.ROOT / "bazel-bin/ops/operators_doc", "--options"], text=True)
    rows = list(csv.DictReader(text.splitlines()))
    for op, _, _ in SUPPORTED:
        table, ours = table_name(op), {int(row["slot"]): row for row in rows if row["op"] == op}
        theirs = schema_fields(table) if table else {}
        assert set(theirs) <= set(ours), op
        for slot, row in ours.items():
            tag = getattr(schema.BuiltinOptions, table, None) or 256 + getattr(schema.BuiltinOptions2, table)
            assert int(row["tag"]) == tag, row
            if row["kind"] != "unused":
                assert theirs[slot] == (STORED_AS.get(row["kind"], "UOffsetTRelative"), float(row["omitted"])), row


def test_most_classic_builtins_run():
    assert len({code for _, code, _ in SUPPORTED if int(code) <= schema.BuiltinOperator.RIGHT_SHIFT}) >= 135


def test_every_op_has_a_test(request):
    """conftest.py runs this last."""
    collected = {item.path for item in request.session.items}
    if request.config.option.keyword or not collected >= set((engines.ROOT / "ops").glob("*_test.py")):
        pytest.skip("needs all the tests of ops/ in the same run")
    custom = re.findall(r"^\| (\w+) \| (?:float|quantized|integer)", PAGE.split("## Custom ops")[1], re.MULTILINE)
    assert custom
    assert {*custom, *(name for name, _, _ in SUPPORTED)} - CHECKED_OPS == set()


def test_the_example_of_adding_an_op_is_real_code():
    sources = "".join("".join(path.read_text().split()) for path in (engines.ROOT / "ops").iterdir() if path.is_file())
    examples = re.findall(r"```(?:cpp|python)\n(.*?)```", (engines.ROOT / "docs/adding_an_op.md").read_text(), re.S)
    assert examples
    assert [example for example in examples if "".join(example.split()) not in sources] == []


def test_refusals_say_why():
    check_refused(r"node 0 \(ADD\): version 99 is unknown", "ADD", [f32(2), f32(2)], version=99)
    check_refused(r"\(Strange\\nName\): the op is not supported", "Strange\nName", [f32(2)])
    check_refused("depends on data", "WHERE", [boolean(2)], out=i64())
    check_refused("cannot have 1 inputs", "ADD", [f32(2)])
    check_refused("required inputs is missing", "ADD", [f32(2), None])
    check_refused("does not take int32", "SQRT", [i32(2)])
    check_refused("cannot mix", "ADD", [f32(2), i32(2)])
    check_refused("float64 is not supported", "CAST", [f32(2)], out=Tensor("FLOAT64"))
    check_refused("fused activation 5", "ADD", [f32(2), f32(2)], fused_activation_function="SIGN_BIT")
    check_refused("not a FlexBuffer", "FULLY_CONNECTED", [f32(1, 2), f32(2, 2)], quant_spec=[1])
