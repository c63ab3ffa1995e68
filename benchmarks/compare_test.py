import json

from benchmarks import compare, enlarge
from testing import engines
from testing.net import Net
from testing.tensors import const, f32


def test_enlarged_models_are_started_together(tmp_path):
    net = Net()
    image = net.op("RESIZE_BILINEAR", [f32(1, 4, 4, 2), const([6, 6])])
    model = net.build(net.op("RESHAPE", [image, const([1, 36, 2])]))
    for name, shape in {"b8": (8, 36, 2), "x4": (1, 144, 2)}.items():
        large = enlarge.enlarge(model, *enlarge.VARIANTS[name])
        assert tuple(engines.Cpu(large).interpreter.get_output_details()[0]["shape"]) == shape
        (tmp_path / f"{name}.tflite").write_bytes(large)
    flags = ["--together=2", "--peers", "--seconds=0.01", "--paced=0", f"--out={tmp_path}"]
    assert compare.main([str(tmp_path), *flags]) == 0
    results = json.loads((tmp_path / "results.json").read_text())
    assert set(results["ms"]) == {"b8", "x4"} and not results["start_ms"]


def test_every_engine_is_checked_timed_and_reported(tmp_path, capsys):
    net = Net()
    # The name is one that the stated baseline has.
    model = tmp_path / "face_landmark.tflite"
    model.write_bytes(net.build(net.op("FULLY_CONNECTED", [f32(1, 9), f32(5, 9).const(), None], version=1)))
    arguments = [tmp_path, "--peers=xnnpack", "--seconds=0.02", "--paced=0.05", "--out", tmp_path]
    arguments += ["--delegate", engines.LIBRARY, "quiet=1", "--delegate", tmp_path / "absent.so"]
    assert compare.main([str(argument) for argument in arguments]) == 0

    results = json.loads((tmp_path / "results.json").read_text())
    timed = {"glinfer plug-in", "glinfer API", "XNNPACK x4", "libglinfer_delegate quiet=1"}
    assert set(results["paced_ms"]["face_landmark"]) == timed
    assert set(results["ms"]["face_landmark"]) > timed | {"glinfer resident", "TFLite GL fp32 (stated)"}
    [failure] = results["failures"]
    assert failure.startswith("absent is not timed")
    assert "| glinfer plug-in | XNNPACK x4 | 1 |" in capsys.readouterr().out
    assert (tmp_path / "chart.png").read_bytes().startswith(b"\x89PNG")
