"""Writes the small models that the tests of ops/ build, and bundles of one, into a folder."""

import contextlib
import hashlib
import io
import sys
from pathlib import Path

import pytest

from testing import bundles, oracle
from testing.net import Net

MOST_BYTES = 8192


def save(net: Net, *outputs: int, **_: object) -> None:
    model = net.build(*outputs)
    if len(model) <= MOST_BYTES:
        (Path(sys.argv[1]) / hashlib.sha1(model).hexdigest()).write_bytes(model)


if __name__ == "__main__":
    # The cases save their models in place of running them, so how they end says nothing.
    oracle.check_net = save
    oracle.engines.Standalone = oracle.strict_delegate = lambda *_: pytest.skip()
    with contextlib.redirect_stdout(io.StringIO()):
        pytest.main(["ops", "--tb=no", "-p", "no:cacheprovider"])
    folder = Path(sys.argv[1])
    model = min(folder.iterdir()).read_bytes()
    (folder / "task").write_bytes(bundles.task({"inner.task": bundles.task({"a.tflite": model}), "notes": b"text"}))
    (folder / "wide_task").write_bytes(bundles.task({"a.tflite": model}, wide=True))
    (folder / "litertlm").write_bytes(bundles.litertlm([("decoder", model)]))
