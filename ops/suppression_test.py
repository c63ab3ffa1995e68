import numpy as np
import pytest

from testing.oracle import assert_close, check, check_refused
from testing.tensors import const, f32, i32, u8


@pytest.mark.parametrize(
    "boxes, count, overlap, least",
    [
        (41, 6, 0.2, -2.0),
        (41, 11, 0.1, 0.7),
        (3, 5, 0.9, -np.inf),
        (5, 3, 0.0, -2.0),
        (7, 0, 0.5, 0.0),
        (1, 1, 0.5, 2.0),
    ],
)
def test_hard(boxes, count, overlap, least):
    inputs = [f32(boxes, 4), f32(boxes), const(count), const(overlap), const(least)]
    check("NON_MAX_SUPPRESSION_V4", inputs, out=[i32(), i32()], runs=2)


@pytest.mark.parametrize("sigma", [0.0, 0.2])
def test_soft_with_thresholds_at_run_time(sigma):
    thresholds = [f32(lo=0.3, hi=0.8), f32(lo=0.2, hi=0.7), f32().holding(sigma)]
    inputs = [f32(33, 4), f32(33, lo=0), const(8), *thresholds]
    check("NON_MAX_SUPPRESSION_V5", inputs, out=[i32(), f32(), i32()], runs=4)


def test_refusals():
    thresholds = [const(0.5), const(0.0)]
    for reason, count in (("depends on data", i32().holding(2)), ("more than", const(5000))):
        inputs = [f32(6000, 4), f32(6000), count, *thresholds]
        check_refused(reason, "NON_MAX_SUPPRESSION_V4", inputs, out=[i32(), i32()])


def detect(inputs, **changes):
    options = {"max_detections": 5, "max_classes_per_detection": 1, "num_classes": 3, "nms_score_threshold": 0.5}
    options |= {"nms_iou_threshold": 0.3, "y_scale": 10.0, "x_scale": 8.0, "h_scale": 5.0, "w_scale": 4.0} | changes

    def compare(actual, expected):
        # The CPU leaves the rows past the last detection unwritten.
        assert actual[3] == expected[3]
        rows = int(expected[3][0]) * (1 if options.get("use_regular_nms") else options["max_classes_per_detection"])
        for ours, theirs in zip(actual[:3], expected[:3], strict=True):
            assert ours.shape == theirs.shape
            assert_close(ours[:, :rows], theirs[:, :rows])
            assert not ours[:, rows:].any()

    check("TFLite_Detection_PostProcess", inputs, out=[f32()] * 4, custom=options, compare=compare, runs=2)


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"nms_score_threshold": 0.96},
        {"max_classes_per_detection": 2, "num_classes": 4},
        {"use_regular_nms": True},
        {"use_regular_nms": True, "detections_per_class": 1},
    ],
)
def test_detection(changes):
    detect([f32(1, 37, 6), f32(1, 37, 4, lo=0), f32(37, 4, lo=0.2, hi=0.8).const()], **changes)


@pytest.mark.parametrize("regular", [False, True])
def test_quantized_detection(regular):
    anchors = u8(37, 4, scale=1 / 255, lo=50).const()
    detect([u8(1, 37, 4, scale=0.01, zero=128), u8(1, 37, 4, scale=1 / 256), anchors], use_regular_nms=regular)
