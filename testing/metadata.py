"""Gives test models the metadata that published ones carry."""

from __future__ import annotations

import io
import zipfile
from collections.abc import Sequence

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

from testing.net import serialize

_AXIS_LABELS = 2
_NORMALIZATION = 1
_AUDIO = 4


def metadata_buffer(mean: Sequence[float], std: Sequence[float], label_file: str, sample_rate: int = 0) -> bytes:
    """Returns a TFLITE_METADATA buffer for a model with one input and one output, which share `mean` and `std`."""
    builder = flatbuffers.Builder()

    def table(offsets: dict[int, int], numbers: dict[int, int] | None = None) -> int:
        builder.StartObject(8)
        for slot, offset in offsets.items():
            builder.PrependUOffsetTRelativeSlot(slot, offset, 0)
        for slot, number in (numbers or {}).items():
            builder.PrependUint8Slot(slot, number, 0)
        return builder.EndObject()

    def list_of(offset: int) -> int:
        builder.StartVector(4, 1, 4)
        builder.PrependUOffsetTRelative(offset)
        return builder.EndVector()

    options = table({slot: builder.CreateNumpyVector(np.float32(values)) for slot, values in enumerate([mean, std])})
    builder.StartObject(2)
    builder.PrependUint32Slot(0, sample_rate, 0)
    content = table({1: builder.EndObject()}, {0: _AUDIO})
    image = table({3: content} if sample_rate else {4: list_of(table({1: options}, {0: _NORMALIZATION}))})
    scores = table(
        {
            4: list_of(table({1: options}, {0: _NORMALIZATION})),
            6: list_of(table({0: builder.CreateString(label_file)}, {2: _AXIS_LABELS})),
        }
    )
    builder.Finish(table({3: list_of(table({2: list_of(image), 3: list_of(scores)}))}), file_identifier=b"M001")
    return bytes(builder.Output())


def with_metadata(
    content: bytes, mean: Sequence[float], std: Sequence[float], labels: str, sample_rate: int = 0
) -> bytes:
    """Returns the model with its normalisation or sample rate stated, and a label file appended."""
    model = schema.ModelT.InitFromPackedBuf(content)
    model.metadata = [schema.MetadataT("TFLITE_METADATA", len(model.buffers))]
    model.buffers.append(schema.BufferT(np.frombuffer(metadata_buffer(mean, std, "labels.txt", sample_rate), np.uint8)))
    return with_file(serialize(model), "labels.txt", labels)


def with_file(content: bytes, name: str, text: str) -> bytes:
    """Returns the model with a zip archive of one file appended."""
    file = io.BytesIO(content)
    with zipfile.ZipFile(file, "a") as archive:
        archive.writestr(name, text)
    return file.getvalue()
