"""glinfer run, on files as NumPy and Pillow write them."""

import io
import json
import os

import numpy as np
import pytest
from PIL import Image, ImageOps
from scipy.io import wavfile

from testing import engines
from testing.metadata import with_metadata
from testing.net import Net
from testing.tensors import const, f32, i32, u8

PHOTO = engines.ROOT / "build/samples/astronaut.png"
SELFIE = engines.ROOT / "build/samples/selfie_segmentation.tflite"


def echo(tensor, *names):
    """Returns a model that puts out its input, under each name."""
    net = Net()
    x = net.add(tensor)
    ends = [type(tensor)(tensor.type, scale=tensor.scale, zero=tensor.zero, name=name) for name in names or ["y"]]
    return net.build(*(net.op("RESHAPE", [x, const(tensor.shape)], end) for end in ends))


def colour_classifier():
    """Returns a model whose three scores are the means of red, green and blue."""
    net = Net()
    return net.build(net.op("MEAN", [f32(1, 8, 8, 3), const([1, 2])], f32(1, 3, name="scores")))


def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def encoded(image, kind="PNG", **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def plain(colour, size=(20, 12)):
    return encoded(Image.new("RGB", size, colour))


def output(cli, model, *arguments):
    report = cli.json("run", cli.save("m.tflite", model), *arguments, "--out=out")
    return np.load(cli.folder / report["outputs"][0]["file"])


@pytest.fixture(scope="module")
def photo():
    return Image.open(PHOTO).resize((96, 64))


VALUES = np.arange(24, dtype=np.float32).reshape(1, 2, 3, 4)


@pytest.mark.parametrize(
    "array",
    [VALUES, VALUES[0], np.asfortranarray(VALUES), *(VALUES.astype(t) for t in ["<f8", ">f4", "<f2", "u1", "<i8"])],
)
def test_arrays_as_people_save_them(cli, array):
    result = output(cli, echo(f32(1, 2, 3, 4)), cli.save("my input=1.NPY", npy(array)))
    np.testing.assert_array_equal(result, VALUES, strict=True)


@pytest.mark.parametrize("array", [np.uint8([0, 128, 255]), np.float64([0, 128, 255]), np.float32([-1, 0, 0.999])])
def test_quantized_input_takes_stored_or_real_values(cli, array):
    result = output(cli, echo(u8(3, scale=1 / 128, zero=128)), cli.save("x.npy", npy(array)))
    assert result.tolist() == [0, 128, 255]


@pytest.mark.parametrize(
    ("tensor", "content", "cause"),
    [
        (f32(2, 3), npy(np.zeros((3, 2))), "the shape is [3, 2], but input t0 takes [2, 3]"),
        (f32(2), npy(np.zeros(2))[:-1], "cut off"),
        (f32(2), npy(np.array(["a", "b"])), "bools, integers or floats"),
        (f32(2), b"1,2\n", "not a JPEG, PNG, WebP, BMP, WAV, .npy or .npz file"),
        (i32(1), npy(np.int64([2**40])), "whole numbers from"),
        (i32(1), npy(np.float32([0.5])), "holds 0.5"),
        (u8(2, scale=1 / 255), npy(np.float32([0, 1])), "or already quantized"),
        (u8(2, scale=1 / 255), npy(np.float32([0.5, 7])), "real values from 0 to 1"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_array_is_named(cli, tensor, content, cause):
    line = cli.error("run", cli.save("m.tflite", echo(tensor)), cli.save("x.npy", content), "--out=out")
    assert "x.npy" in line and cause in line
    assert not (cli.folder / "out").exists()


@pytest.mark.parametrize(
    ("mode", "kind", "options"),
    [
        ("RGB", "PNG", {}),
        ("RGBA", "PNG", {}),
        ("L", "PNG", {}),
        ("LA", "PNG", {}),
        ("P", "PNG", {}),
        ("1", "PNG", {}),
        ("RGB", "BMP", {}),
        ("RGB", "WEBP", {}),
        ("RGBA", "WEBP", {"lossless": True}),
        ("L", "JPEG", {}),
        ("CMYK", "JPEG", {}),
        ("RGB", "JPEG", {"progressive": True}),
    ],
)
def test_photo_matches_pillow(cli, photo, mode, kind, options):
    name = cli.save(f"my photo.{kind}", encoded(photo.convert(mode), kind, **options))
    expected = Image.open(cli.folder / name).convert("RGB").resize((20, 24), Image.BILINEAR)
    result = output(cli, echo(f32(1, 24, 20, 3)), name, "--range=0,255")
    np.testing.assert_allclose(result[0], expected, atol=3)


def test_16_bit_png(cli, photo):
    grey = np.asarray(photo.convert("L"))
    name = cli.save("deep.png", encoded(Image.fromarray(grey.astype(np.uint16) * 257)))
    np.testing.assert_allclose(output(cli, echo(f32(1, 64, 96, 1)), name, "--range=0,255")[0, ..., 0], grey, atol=0.01)


@pytest.mark.parametrize(("kind", "orientation"), [*(("JPEG", n) for n in range(2, 9)), ("PNG", 6), ("WEBP", 8)])
def test_exif_orientation(cli, photo, kind, orientation):
    exif = Image.Exif()
    exif[0x112] = orientation
    name = cli.save("phone", encoded(photo, kind, exif=exif))
    expected = ImageOps.exif_transpose(Image.open(cli.folder / name)).resize((20, 24), Image.BILINEAR)
    np.testing.assert_allclose(output(cli, echo(f32(1, 24, 20, 3)), name, "--range=0,255")[0], expected, atol=3)


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "BMP", "WEBP"])
def test_cut_off_photo_is_refused(cli, photo, kind):
    content = encoded(photo, kind)
    name = cli.save("cut", content[: len(content) * 3 // 4])
    assert "cut off" in cli.error("run", cli.save("m.tflite", colour_classifier()), name)


def test_jpeg_with_stray_bytes_is_read(cli):
    content = encoded(Image.new("RGB", (8, 8), "blue"), "JPEG").replace(b"\xff\xdb", b"ab\xff\xdb", 1)
    assert output(cli, colour_classifier(), cli.save("x.jpg", content)).argmax() == 2


@pytest.mark.parametrize(
    ("start", "words"),
    [(b"\0\0\0\x18ftypheic", ["HEIC", "convert"]), (b"\0\0\0\x18ftypisom", ["video", "GStreamer"]), (b"ID3", ["WAV"])],
)
def test_file_that_is_not_read_is_named(cli, start, words):
    with open(cli.folder / "x.jpg", "wb") as file:
        file.write(start)
        file.truncate(3 << 30)  # Sparse, and past the limit.
    line = cli.error("run", cli.save("m.tflite", colour_classifier()), "x.jpg")
    assert all(word in line for word in words)


@pytest.mark.parametrize("inputs", [["-"], ["/dev/stdin"], ["t0=-"], ["/dev/stdin", "red.png"]])
def test_photo_from_a_pipe(cli, inputs):
    cli.save("red.png", plain("red"))
    result = cli("run", cli.save("m.tflite", colour_classifier()), *inputs, "--json", stdin=plain("blue"))
    assert json.loads(result.stdout.splitlines()[0])["classes"][0]["class"] == 2


def with_open_axes(shape, signature):
    net = Net()
    y = net.op("ABS", [f32(*shape)], f32(name="y"), version=1)
    net.graph.tensors[0].shapeSignature = signature
    return net.build(y)


def test_open_sides_take_each_photos_size(cli, photo):
    names = [cli.save("a.png", encoded(photo)), cli.save("b.png", plain("red", (9, 30)))]
    model = cli.save("m.tflite", with_open_axes([1, 1, 1, 3], [1, -1, -1, 3]))
    cli("run", model, *names, "--range=0,255", "--out=out")
    for name in names:
        np.testing.assert_allclose(
            np.load(cli.folder / f"out/{name[0]}/y.npy")[0], Image.open(cli.folder / name), atol=0.01
        )
    assert cli.json("run", model, "a.png", "--shape=1,8,9,3")["outputs"][0]["shape"] == [1, 8, 9, 3]
    assert output(cli, with_open_axes([1, 3, 32, 1], [1, 3, 32, -1]), "a.png").shape == (1, 3, 32, 48)


def tone(rate, seconds):
    return 0.5 * np.sin(2 * np.pi * 440 * np.arange(int(rate * seconds)) / rate)


@pytest.mark.parametrize(("dtype", "scale"), [(np.int16, 2**15), (np.int32, 2**31), (np.float32, 1)])
def test_sound_is_mixed_resampled_and_cut(cli, dtype, scale):
    stereo = np.outer(tone(44100, 0.25), [1.5, 0.5])
    wavfile.write(cli.folder / "x.wav", 44100, (stereo * scale).astype(dtype))
    model = cli.save("m.tflite", with_metadata(echo(f32(1600)), [], [], "a", sample_rate=16000))
    reports = [json.loads(line) for line in cli("run", model, "x.wav", "--json", "--out=out").stdout.splitlines()]
    assert [report["start_seconds"] for report in reports] == [0, 0.1, 0.2]
    heard = np.concatenate([np.load(cli.folder / report["outputs"][0]["file"]) for report in reports])
    np.testing.assert_allclose(heard[50:3950], tone(16000, 0.25)[50:3950], atol=2e-3)
    assert not heard[4000:].any()


def test_sound_fills_an_open_length_and_never_passes_for_features(cli):
    wavfile.write(cli.folder / "x.wav", 8000, np.float32(tone(8000, 0.1)))
    heard = output(cli, with_open_axes([1, 1], [-1, -1]), "x.wav")
    np.testing.assert_array_equal(heard, np.abs(np.float32([tone(8000, 0.1)])))
    assert "not one channel of samples" in cli.error("run", cli.save("m.tflite", echo(f32(49, 40))), "x.wav")


def test_npz_gives_several_inputs(cli):
    net = Net()
    model = net.build(net.op("SUB", [f32(2, name="a"), f32(2, name="b")]))
    np.savez_compressed(cli.folder / "named.npz", b=[1, 1], a=[3, 5])
    np.savez(cli.folder / "ordered.npz", [3, 5], [1, 1])
    np.savez(cli.folder / "wrong.npz", a=[3, 5], c=[1, 1])
    assert output(cli, model, "named.npz").tolist() == output(cli, model, "ordered.npz").tolist() == [2, 4]
    assert "wrong.npz" in cli.error("run", "m.tflite", "wrong.npz")
    assert "cut off" in cli.error("run", "m.tflite", cli.save("cut.npz", (cli.folder / "named.npz").read_bytes()[:99]))


def test_photo_that_is_shrunk_first(cli, photo):
    wide = photo.convert("L").resize((13001, 192))
    result = output(cli, echo(f32(1, 8, 16, 1)), cli.save("wide.png", encoded(wide)), "--range=0,255")
    np.testing.assert_allclose(result[0, ..., 0], wide.resize((16, 8), Image.BILINEAR), atol=3)


def test_photo_past_the_limit_is_refused(cli):
    name = cli.save("wide.png", plain("red", (20000, 1)))
    assert "limit is 16384" in cli.error("run", cli.save("m.tflite", colour_classifier()), name)


def test_fit_mean_and_std_on_channels_first(cli):
    name = cli.save("x.png", plain((50, 100, 200), (16, 8)))
    result = output(cli, echo(f32(1, 3, 8, 8)), name, "--fit=letterbox", "--mean=10,20,40", "--std=2")
    np.testing.assert_allclose(result[0, :, [0, 4], 4], [[-5, -10, -20], [20, 40, 80]], atol=1e-3)


def test_metadata_gives_labels_and_range(cli):
    model = cli.save("m.tflite", with_metadata(colour_classifier(), [100], [50], "red\ngreen\nblue\n"))
    result = cli("run", model, cli.save("x.png", plain((0, 200, 100))), "--json")
    classes = json.loads(result.stdout)["classes"]
    assert [(c["label"], round(c["score"], 3)) for c in classes] == [("green", 2), ("blue", 0), ("red", -2)]
    assert "using --mean=100 --std=50 from the model's metadata" in result.stderr


def test_assumed_range_is_stated(cli):
    labels = cli.save("labels.txt", "\ufeff0 röd\r\n1 grön\r\n2 blå\r\n\r\n".encode())
    model, name = cli.save("m.tflite", colour_classifier()), cli.save("x.png", plain("blue"))
    result = cli("run", model, name, "--labels", labels, "--top=1")
    assert result.stdout.splitlines()[-1].split() == ["2", "1.000", "blå"]
    assert "assuming --range=-1,1" in result.stderr


def test_folder_goes_on_past_a_bad_photo(cli):
    (cli.folder / "my photos").mkdir()
    files = {"a.PNG": plain("red"), "a.png": plain("blue", (7, 40)), "b.jpg": b"", "._a.png": b"", "c.txt": b""}
    for name, content in files.items():
        cli.save(f"my photos/{name}", content)
    result = cli("run", cli.save("m.tflite", colour_classifier()), "my photos", "--out=out", "--json", code=1)
    reports = [json.loads(line) for line in result.stdout.splitlines()]
    assert [report["classes"][0]["class"] for report in reports] == [0, 2]
    assert [np.load(cli.folder / f"out/{name}/scores.npy").argmax() for name in ["a", "a_2"]] == [0, 2]
    assert "b.jpg" in result.stderr and "1 of 3" in result.stderr


def test_folder_reports_come_in_order(cli):
    (cli.folder / "photos").mkdir()
    colours = ["red", "lime", "blue"]
    for i in range(30):  # The large ones finish late.
        cli.save(f"photos/{i:02}.png", plain(colours[i % 3], (900, 900) if i % 7 == 0 else (9, 9)))
    result = cli("run", cli.save("m.tflite", colour_classifier()), "photos", "--json")
    reports = [json.loads(line) for line in result.stdout.splitlines()]
    found = [(report["input"], report["classes"][0]["class"]) for report in reports]
    assert found == [(f"photos/{i:02}.png", i % 3) for i in range(30)]


def test_named_inputs_signature_and_shape(cli):
    first = Net()
    x = first.add(f32(1))
    first.signature("negate", {"x": x}, {"y": first.op("NEG", [x])})
    second = Net(parent=first)
    a, b = second.add(f32(2)), second.add(f32(1))
    second.signature("subtract", {"a": a, "b": b}, {"difference": second.op("SUB", [a, b])})
    files = ["b=" + cli.save("b.npy", npy(np.ones(1))), cli.save("a.npy", npy(np.arange(3)))]
    assert output(cli, second.build(), "--signature=subtract", "--shape", "a=3", *files).tolist() == [-1, 0, 1]
    assert "a (float32[2]), b (float32[1])" in cli.error("run", "m.tflite", "--signature=subtract", "a.npy")


def test_tensor_names_stay_text(cli):
    names = ["../../up", "/abs", 'a"\n', "a__", "A__", "."]
    model = cli.save("m.tflite", echo(f32(2), *names))
    report = cli.json("run", model, cli.save("x.npy", npy(np.ones(2))), "--out=out")
    assert [end["name"] for end in report["outputs"]] == names
    assert len({name.lower() for name in os.listdir(cli.folder / "out")}) == len(names)
    assert sorted(os.listdir(cli.folder)) == ["m.tflite", "out", "x.npy"]


def test_output_never_replaces_an_input(cli):
    name = cli.save("y.npy", npy(np.ones(2)))
    assert "would replace" in cli.error("run", cli.save("m.tflite", echo(f32(2))), name, "--out=.")
    assert (cli.folder / name).read_bytes() == npy(np.ones(2))


def test_image_output_becomes_a_png(cli, photo):
    cli("run", cli.save("m.tflite", echo(f32(1, 64, 96, 3))), cli.save("x.png", encoded(photo)), "--out=out")
    np.testing.assert_array_equal(Image.open(cli.folder / "out/y.png"), photo)


def test_selfie_mask_lies_on_the_person(cli):
    (picture,) = cli.json("run", SELFIE, PHOTO, "--out=out")["pictures"]
    change = np.abs(np.int16(Image.open(cli.folder / picture["file"])) - np.int16(Image.open(PHOTO))).max(axis=2)
    face, flag = change[100:140, 200:240], change[20:120, 20:80]
    assert face.mean() > 20 and flag.max() <= 1
