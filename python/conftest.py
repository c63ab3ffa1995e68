import os
import subprocess
import sys

import pytest

from testing.engines import ROOT


@pytest.fixture(scope="session")
def installed(tmp_path_factory):
    """The folder into which pip has installed a wheel of the built products."""
    folder = tmp_path_factory.mktemp("installed")
    command = ["pip", "install", "--quiet", "--no-build-isolation", "--no-deps", "--target", folder, ROOT]
    subprocess.run(
        [sys.executable, "-m", *command], env=os.environ | {"GLINFER_PRODUCTS": f"{ROOT}/bazel-bin"}, check=True
    )
    return folder


@pytest.fixture
def glinfer(installed, monkeypatch):
    monkeypatch.syspath_prepend(installed)
    import glinfer

    return glinfer
