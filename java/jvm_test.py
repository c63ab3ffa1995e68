"""Runs jvm_cases.py in a process of its own, since a JVM takes over the signals of the one that it starts in."""

import subprocess
import sys

from testing.engines import ROOT


def test_binding_on_a_desktop_jvm():
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-p", "no:faulthandler", "-s", "java/jvm_cases.py"],
        cwd=ROOT,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stdout
    assert "in native method" not in done.stdout  # How -Xcheck:jni complains.
