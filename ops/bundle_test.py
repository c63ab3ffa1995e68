"""Models inside .task and .litertlm bundles."""

import subprocess
import zipfile

import numpy as np
import pytest

from testing import engines
from testing.bundles import litertlm, task
from testing.oracle import single_op
from testing.tensors import const, f32

each = pytest.mark.parametrize
TWICE, THRICE = (single_op("MUL", [f32(1), const([factor])]).build() for factor in (2.0, 3.0))


def factor(bundle, **options):
    return engines.Standalone(bundle, options)([np.ones(1, np.float32)])[0].item()


@each("prefix", [b"", b"\0\0", b"\0\0\0\0"])
@each("name", ["a", "ab", "abc.tflite"])  # Each aligns the model otherwise.
@each("wide", [False, True])
def test_the_only_model_of_a_task(prefix, name, wide):
    assert factor(prefix + task({"labels.txt": b"cat", name: TWICE}, wide=wide)) == 2


def test_the_only_model_of_a_litertlm():
    assert factor(litertlm([("decoder", THRICE)])) == 3


@each(
    "bundle, first, second",
    [
        (task({"a.tflite": TWICE, "b.task": task({"c.tflite": THRICE})}), "a.tflite", "b.task/c.tflite"),
        (litertlm([("embedder", TWICE), ("decoder", THRICE)]), "embedder", "decoder"),
        (litertlm([("adapter", TWICE), ("adapter", THRICE)]), "adapter", "adapter#2"),
    ],
    ids=["task", "litertlm", "repeated"],
)
def test_several_models_are_listed(bundle, first, second):
    assert (factor(bundle, member=first), factor(bundle, member=second)) == (2, 3)
    with pytest.raises(RuntimeError, match=f'several models.*"{first}", "{second}"'):
        factor(bundle)
    with pytest.raises(RuntimeError, match=f'no member "other".*"{first}", "{second}"'):
        factor(bundle, member="other")


def test_a_model_with_files_at_its_end_is_no_bundle():
    assert factor(TWICE + task({"other.tflite": THRICE})) == 2
    with pytest.raises(RuntimeError, match="no bundle"):
        factor(TWICE, member="other.tflite")


def test_errors_name_the_cause():
    newer = bytearray(litertlm([("decoder", TWICE)]))
    newer[8] = 2
    for bundle, reason in [
        (task({"labels.txt": b"cat"}), "holds no TFLite model"),
        (task({"a.tflite": TWICE}, compression=zipfile.ZIP_DEFLATED), "compressed"),
        (task({str(i): b"" for i in range(1025)}), "the limit is 1024"),
        (bytes(newer), "format version 2"),
    ]:
        with pytest.raises(RuntimeError, match=reason):
            factor(bundle)


@each("bundle", [task({"a.tflite": TWICE}), litertlm([("decoder", TWICE)])], ids=["task", "litertlm"])
def test_a_bundle_that_is_cut_off(bundle):
    for size in range(8, len(bundle) - 22, 7):
        with pytest.raises(RuntimeError, match="cut off or damaged"):
            factor(bundle[:size])


def test_the_runner(tmp_path):
    path = tmp_path / "two.task"
    path.write_bytes(task({"a.tflite": TWICE, "b.tflite": THRICE}))
    listed = subprocess.run([engines.CLI, "inspect", path], capture_output=True, text=True, check=False)
    assert listed.returncode != 0
    assert '"a.tflite", "b.tflite"' in listed.stderr
    assert "MUL" in subprocess.check_output([engines.CLI, "inspect", path, "--member=b.tflite"], text=True)
