import json
import subprocess

from testing.engines import CLI, ROOT


def test_the_report_of_a_sound_device():
    done = subprocess.run([CLI, "report", "--limits=es31"], capture_output=True, text=True)
    report = json.loads(done.stdout)
    assert (report["failed"], report["result"], done.returncode) == ({}, "ok", 0)
    assert report["passed"] > 50
    assert report["device"]["threads"] == 128
    for name in ["mobilenet_fp32", "mobilenet_fp16", "peaks"]:
        assert min(report["speed"][name].values()) > 0


def test_with_no_device_the_report_says_why():
    program = ROOT / "bazel-bin/device_report/glinfer_report"
    done = subprocess.run([program, "device=no such GPU"], capture_output=True, text=True)
    assert "no such GPU" in json.loads(done.stdout)["result"]
    assert done.returncode == 1
