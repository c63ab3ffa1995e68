"""What glinfer run shows, for models whose outputs are known."""

import io
import json
import zipfile

import numpy as np
import pytest
from PIL import Image

from testing.metadata import with_file, with_metadata
from testing.net import Net
from testing.tensors import const, f32, i8

# The model sees 64 by 64 pixels. Letterboxed, the photo fills rows 16 to 48.
SIZE = (200, 100)
CELLS = 8 * 8 + 4 * 4 + 2 * 2


def constant(net, values):
    """Adds a tensor that depends on the input, and yet holds these values."""
    x = net.graph.inputs[0] if net.graph.inputs else net.add(f32(1, 64, 64, 3))
    zero = net.op("MUL", [net.op("MEAN", [x, const([0, 1, 2, 3])], f32()), const(0.0)])
    return net.op("ADD", [zero, f32(*np.shape(values)).const(np.float32(values))], f32(*np.shape(values)))


def giving(*outputs, quantized=False):
    net = Net()
    ends = [constant(net, values) for values in outputs]
    if quantized:
        ends = [net.op("QUANTIZE", [end], i8(scale=0.005, zero=-100), version=1) for end in ends]
    return net.build(*ends)


@pytest.fixture
def show(cli):
    """Returns the report, with its messages and its picture."""

    def run(model, *flags, photo="x.png"):
        Image.new("RGB", SIZE).save(cli.folder / photo)
        result = cli("run", cli.save("m.tflite", model), photo, "--fit=letterbox", "--out=out", "--json", *flags)
        report = json.loads(result.stdout)
        pictures = [np.asarray(Image.open(cli.folder / row["file"])) for row in report["pictures"]]
        return report | {"said": result.stderr, "picture": pictures[0] if pictures else None}

    return run


def found(report):
    return [(row["label"], round(row["score"], 2), row["box"]) for row in report["detections"]]


def rows(count, *filled):
    table = np.zeros((1, count, len(filled[0])))
    table[0, : len(filled)] = filled
    return table


def v8(*filled):
    return rows(CELLS, *filled).transpose(0, 2, 1)


CENTRED, CORNERS, PIXELS = [0.5, 0.55, 0.5, 0.2], [0.25, 0.45, 0.75, 0.65], [50, 40, 150, 80]
NEARLY = [0.51, 0.55, 0.5, 0.2]
NAMES = "{'task': 'detect', 'names': {0: 'cat', 1: 'dog'}}"


@pytest.mark.parametrize(
    ("kind", "head", "quantized"),
    [
        ("yolo", v8([*NEARLY, 0, 0.7], [*CENTRED, 0.1, 0.9], [*CENTRED, 0.6, 0]), False),
        ("yolo", v8([*NEARLY, 0, 0.7], [*CENTRED, 0.1, 0.9], [*CENTRED, 0.6, 0]), True),
        ("yolo", rows(CELLS, [*np.multiply(CENTRED, 64), 0, 0.9], [*np.multiply(CENTRED, 64), 0.6, 0]), False),
        ("yolov5", rows(3 * CELLS, [*CENTRED, 0.75, 0.8, 0], [*CENTRED, 1, 0, 0.9], [*NEARLY, 0.4, 1, 0]), False),
        ("yolo-nms", rows(10, [*CORNERS, 0.9, 1], [*CORNERS, 0.6, 0], [*CORNERS, 0.2, 0]), False),
    ],
)
def test_yolo_boxes(show, kind, head, quantized):
    model = giving(head, quantized=quantized)
    report = show(model)
    assert found(report) == [("class 1", 0.9, PIXELS), ("class 0", 0.6, PIXELS)]
    assert f"--kind={kind}, from its shape" in report["said"]
    assert report["picture"][79, 100].any() and not report["picture"][60, 100].any()
    report = show(with_file(model, "temp_meta.txt", NAMES))
    assert [label for label, _, _ in found(report)] == ["dog", "cat"]
    assert f"--kind={kind}, from the model's metadata" in report["said"]


@pytest.mark.parametrize("head", [v8([*CENTRED, 0.9, 0, 9]), rows(10, [*CORNERS, 0.9, 0, 0, 9])])
def test_yolo_mask_ends_at_its_box(show, head):
    masks = np.ones((1, 64, 64, 2))
    masks[0, :, 32:, 1] = -1
    report = show(giving(head, masks))
    assert report["detections"][0]["mask_percent"] == pytest.approx(10, abs=0.2)
    assert [report["picture"][60, x].any() for x in (25, 75, 125)] == [False, True, False]


BODY = np.array([[0.25, 0.5, 0.9]] * 6 + [[0.75, 0.5, 0.9]] + [[0.5, 0.7, 0.1]] * 10)


@pytest.mark.parametrize(
    "output",
    [
        v8([*CENTRED, 0.9, *BODY.flat]),
        v8([*CENTRED, 0.9, *(BODY * [64, 64, 1]).flat]),
        rows(10, [*CORNERS, 0.9, 0, *BODY.flat]),
        BODY[None, None][..., [1, 0, 2]],
        rows(6, [*BODY[:, [1, 0, 2]].flat, 0.45, 0.25, 0.65, 0.75, 0.9]),
    ],
    ids=["yolo", "yolo in pixels", "yolo-nms", "movenet", "movenet for many"],
)
def test_body_has_points_and_a_skeleton(show, output):
    report = show(giving(output))
    (person,) = report["detections"]
    assert person["points"][5:8] == [[50, 50, 0.9], [150, 50, 0.9], [100, 90, 0.1]]
    assert report["picture"][50, 100].any() and not report["picture"][90, 100].any()  # Shoulders, but no elbow.


@pytest.mark.parametrize(("kind", "points", "black"), [("face", 6, -1), ("palm", 7, 0)])
def test_anchored_detectors(show, kind, points, black):
    boxes, logits = np.zeros((1, 8 * 8 * 2 + 4 * 4 * 6, 4 + 2 * points)), np.full((1, 224, 1), -9.0)
    anchor = 128 + (2 * 4 + 1) * 6  # At (24, 40), in the second grid.
    boxes[0, anchor : anchor + 2, :6] = [8, -8, 32, 16, -8, 0]
    logits[0, anchor : anchor + 2, 0] = [1, 2]
    report = show(giving(logits, boxes))
    assert found(report) == [(kind, 0.88, [50, 25, 150, 75])]
    assert report["detections"][0]["points"][0] == [50, 75, 1]
    assert f"--range={black},1" in report["said"]


@pytest.mark.parametrize(
    ("label", "listed", "fields", "shown"), [("hand", 21, 3, 21), ("person", 39, 5, 33), ("face", 468, 3, 468)]
)
def test_landmarks(show, label, listed, fields, shown):
    points = np.tile([16, 40, 0, 20, 20][:fields], listed)[None]
    (subject,) = show(giving(points / 100, [[0.9]], points))["detections"]
    assert subject["label"] == label and subject["points"] == [[50, 75, 1]] * shown
    assert show(giving(points, [[-5 if label == "face" else 0.1]]))["detections"] == []


def detection_op(classes_per_box=1):
    net = Net()
    operands = [constant(net, np.zeros((1, 2, 4))), constant(net, [[[0, 0.9, 0.6, 0], [0, 0, 0.7, 0.8]]])]
    anchors = f32(2, 4).const(np.float32([[0.55, 0.5, 0.2, 0.5], [0.3, 0.1, 0.1, 0.2]]))
    options = {"max_detections": 2, "max_classes_per_detection": classes_per_box, "num_classes": 3}
    options |= {"nms_score_threshold": 0.1, "nms_iou_threshold": 0.5} | {f"{c}_scale": 1.0 for c in "yxhw"}
    boxes, classes, scores, count = net.op(
        "TFLite_Detection_PostProcess", [*operands, anchors], [f32()] * 4, custom=options
    )
    return net.build(scores, boxes, count, classes)


@pytest.mark.parametrize("first", ["", "background\n", "???\n"])
def test_detectors_labels_are_checked(cli, show, first):
    report = show(detection_op(), "--labels", cli.save("l.txt", f"{first}cat\ndog\ncow\n".encode()))
    assert found(report) == [("cat", 0.9, PIXELS), ("cow", 0.8, [0, 0, 40, 20])]
    short = cli.save("l.txt", b"cat\ndog")
    assert "2 labels, but the model scores 3" in cli.error("run", "m.tflite", "x.png", "--labels", short)


def test_each_class_of_a_box_is_listed(show):
    report = show(detection_op(classes_per_box=2))
    assert [(row["class"], round(row["score"], 2)) for row in report["detections"]] == [
        (0, 0.9),
        (2, 0.8),
        (1, 0.7),
        (1, 0.6),
    ]


def test_areas_leave_out_the_letterbox(show):
    scores = np.zeros((1, 16, 16, 2))
    scores[0, 4:12, :4, 1] = 1
    assert [(row["class"], row["area_percent"]) for row in show(giving(scores))["regions"]] == [(0, 75), (1, 25)]


@pytest.mark.parametrize(("inside", "outside", "photo"), [(1, 0, "x.png"), (20, -20, "x.jpg")])
def test_mask_tints_only_its_pixels(show, inside, outside, photo):
    report = show(giving(np.tile([inside] * 4 + [outside] * 4, (8, 1))[None, ..., None]), photo=photo)
    assert report["picture"][50, 50].max() > 100 and report["picture"][50, 150].max() < 2
    assert report["pictures"][0]["file"].endswith(photo[1:])


def test_one_speck_does_not_blacken_depth(show):
    depth = np.tile(np.linspace(2, 5, 64), (1, 64, 1))
    depth[0, 30, 30] = 1e6
    picture = show(giving(depth))["picture"]
    assert picture.shape == (32, 64, 3)
    np.testing.assert_allclose(picture[0, :, 0], np.linspace(0, 255, 64), atol=1)


@pytest.mark.parametrize(
    ("value", "flags", "pixel"),
    [
        (0.6, [], 153),
        (0.6, ["--range=-1,1"], 204),
        (0.6, ["--range=0,255"], 153),
        (-0.6, [], 51),
        (3, ["--range=0,255"], 3),
        (200, [], 200),
        (0.6, ["--out-range=0,3"], 51),
    ],
)
def test_image_is_right_for_its_range(show, value, flags, pixel):
    assert (show(giving(np.full((1, 8, 8, 3), value)), *flags)["picture"] == pixel).all()


def test_metadata_takes_an_image_to_pixels(show):
    model = with_metadata(giving(np.full((1, 8, 8, 3), 0.5)), [-2], [0.025], "a")
    assert (show(model)["picture"] == 100).all()
    model = with_metadata(giving(np.full((1, 8, 8, 3), 200)), [0], [1 / 255], "a")
    assert (show(model)["picture"] == 200).all()  # Past what the metadata says.


def test_image_from_tanh_runs_from_minus_one(show):
    net = Net()
    model = net.build(net.op("TANH", [constant(net, np.full((1, 8, 8, 3), np.arctanh(0.6)))]))
    assert (show(model)["picture"] == 204).all()


def test_empty_archive_is_not_damaged(show):
    content = with_metadata(giving([[1, 2]]), [100], [50], "a\nb")
    empty = io.BytesIO()
    zipfile.ZipFile(empty, "w").close()
    assert "labels.txt: not packed" in show(content[: content.rindex(b"PK\3\4")] + empty.getvalue())["said"]


def test_classes_rank_nan_last(cli, show):
    report = show(giving([[np.nan, 0.25, 0.5, 0.25]]), "--top=2")
    assert [row["class"] for row in report["classes"]] == [2, 1]
    labels = cli.save("l.yaml", b"names: [a, b]")
    assert "2 labels, but the model scores 4" in cli.error("run", "m.tflite", "x.png", "--labels", labels)


def test_unknown_output_names_the_flag_that_decides(cli, show):
    model = giving(rows(50, [*CENTRED, 0.9]).transpose(0, 2, 1))
    assert "cannot tell what the outputs mean; name their kind with --kind" in show(model)["said"]
    assert found(show(model, "--kind=yolo")) == [("class 0", 0.9, PIXELS)]
    assert "needs [1, 1, 17, 3]" in cli.error("run", "m.tflite", "x.png", "--kind=movenet")
    assert "cannot tell" in show(giving(rows(10, [0.4, 0.2, 0.1, 0.1, 0.2, 0])))["said"]
    assert show(giving([[1, 2]]), "--kind=none")["classes"] == []
