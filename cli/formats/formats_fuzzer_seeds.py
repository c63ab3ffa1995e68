"""Writes the first inputs of formats_fuzzer into a folder."""

import sys
import zipfile
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.io import wavfile

from testing.metadata import metadata_buffer

folder = Path(sys.argv[1])
for i, dtype in enumerate(["<f4", ">f8", "<f2", "|u1", "|b1", "<i8"]):
    array = np.arange(6).astype(dtype).reshape(2, 1, 3)
    np.save(folder / f"{i}.npy", np.asfortranarray(array) if i % 2 else array)
(folder / "labels").write_text("0: background\r\n1: cat\r\n2: dog\r\n")
(folder / "table").write_text('index,mid,name\n0,a,"cat, tabby"\n1,b,dog\n')
(folder / "yolo").write_text("{'task': 'pose', 'names': {0: 'cat'}, 'kpt_shape': [17, 3]}")
(folder / "metadata").write_bytes(metadata_buffer([127.5], [127.5], "labels.txt", sample_rate=8000))
with zipfile.ZipFile(folder / "metadata", "a") as archive:
    archive.write(folder / "labels", "labels.txt")
np.savez_compressed(folder / "arrays.npz", x=np.arange(6), y=np.ones(2))
wavfile.write(folder / "sound.wav", 8000, np.arange(64, dtype=np.int16).reshape(32, 2))

exif = Image.Exif()
exif[0x112] = 6
photo = Image.linear_gradient("L").resize((12, 9))
for name, mode in {"a.jpg": "RGB", "b.jpg": "CMYK", "c.png": "P", "d.webp": "RGB", "e.bmp": "RGB"}.items():
    photo.convert(mode).save(folder / name, exif=exif)
