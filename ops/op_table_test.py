"""The op table: its page in the manual, its numbers, and what it refuses."""

import re
import subprocess

from ai_edge_litert import schema_py_generated as schema

from testing import engines
from testing.net import newest_version
from testing.oracle import check_refused
from testing.tensors import Tensor, boolean, f32, i32, i64

PAGE = (engines.ROOT / "docs/operators.md").read_text()
SUPPORTED = re.findall(r"^\| (\w+) \| (\d+) \| (\d+) \|", PAGE, re.MULTILINE)


def test_the_page_is_current():
    assert subprocess.check_output(engines.ROOT / "bazel-bin/ops/operators_doc", text=True) == PAGE


def test_codes_are_the_formats():
    for name, code in re.findall(r"^\| ([A-Z_0-9]+) \| (\d+) \|", PAGE, re.MULTILINE):
        assert getattr(schema.BuiltinOperator, name) == int(code)


def test_no_version_is_newer_than_the_cpus():
    assert [name for name, _, version in SUPPORTED if int(version) > newest_version(name)] == []


def test_most_classic_builtins_run():
    assert len({code for _, code, _ in SUPPORTED if int(code) <= schema.BuiltinOperator.RIGHT_SHIFT}) >= 135


def test_every_op_has_a_test():
    words = set(re.findall(r"\w+", "".join(path.read_text() for path in (engines.ROOT / "ops").glob("*_test.py"))))
    stems = tuple(word for word in words if word.isupper() and word.endswith("_"))  # As in f"UNSORTED_SEGMENT_{fold}".
    assert [name for name, _, _ in SUPPORTED if name not in words and not name.startswith(stems)] == []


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
    check_refused("unknown option", "FULLY_CONNECTED", [f32(1, 2), f32(2, 2)], version=1, quant_spec=[1])
