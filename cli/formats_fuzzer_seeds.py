"""Writes the first inputs of formats_fuzzer into a folder."""

import sys
from pathlib import Path

import numpy as np

from testing.metadata import metadata_buffer

folder = Path(sys.argv[1])
for i, dtype in enumerate(["<f4", ">f8", "<f2", "|u1", "|b1", "<i8"]):
    array = np.arange(6).astype(dtype).reshape(2, 1, 3)
    np.save(folder / f"{i}.npy", np.asfortranarray(array) if i % 2 else array)
(folder / "labels").write_text("0: background\r\n1: cat\r\n2: dog\r\n")
(folder / "metadata").write_bytes(metadata_buffer([127.5], [127.5], "labels.txt"))
