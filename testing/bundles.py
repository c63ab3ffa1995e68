"""Builds .task and .litertlm bundles for tests."""

from __future__ import annotations

import io
import struct
import zipfile
from collections.abc import Mapping, Sequence
from unittest import mock

import flatbuffers

_MODEL_SECTION, _TOKENIZER_SECTION, _TEXT_TAG = 3, 4, 9
_FIRST_SECTION = 1024


def task(files: Mapping[str, bytes], *, wide: bool = False, compression: int = zipfile.ZIP_STORED) -> bytes:
    """Returns a zip archive. With `wide`, it has the 64-bit fields of a large one."""
    stream = io.BytesIO()
    limit = mock.patch.object(zipfile, "ZIP64_LIMIT", 0 if wide else 2**31 - 1)
    with limit, zipfile.ZipFile(stream, "w", compression) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return stream.getvalue()


def litertlm(models: Sequence[tuple[str, bytes]]) -> bytes:
    """Returns a bundle of a stand-in for a tokenizer, and of models with their types."""
    builder = flatbuffers.Builder()

    def table(*fields: tuple[str, int] | None) -> int:
        builder.StartObject(len(fields))
        for slot, field in enumerate(fields):
            if field:
                getattr(builder, f"Prepend{field[0]}Slot")(slot, field[1], 0)
        return int(builder.EndObject())

    def link(offset: int) -> tuple[str, int]:
        return "UOffsetTRelative", offset

    def vector(tables: Sequence[int]) -> tuple[str, int]:
        builder.StartVector(4, len(tables), 4)
        for offset in reversed(tables):
            builder.PrependUOffsetTRelative(offset)
        return link(builder.EndVector())

    sections, body = [], b""
    for name, content in [("", b"tokenizer..."), *models]:
        value = table(link(builder.CreateString(name)))
        note = table(link(builder.CreateString("model_type")), ("Uint8", _TEXT_TAG), link(value))
        start = _FIRST_SECTION + len(body)
        kind = _MODEL_SECTION if name else _TOKENIZER_SECTION
        sections.append(table(vector([note]), ("Uint64", start), ("Uint64", start + len(content)), ("Uint8", kind)))
        body += content
    builder.Finish(table(None, link(table(vector(sections)))))
    listing = bytes(builder.Output())
    return (struct.pack("<8s4IQ", b"LITERTLM", 1, 5, 0, 0, 32 + len(listing)) + listing).ljust(
        _FIRST_SECTION, b"\0"
    ) + body
