"""The memory that this process has allocated."""

import ctypes


def heap_bytes() -> int:
    class Usage(ctypes.Structure):
        _fields_ = [("counts", ctypes.c_size_t * 10)]

    mallinfo = ctypes.CDLL(None).mallinfo2
    mallinfo.restype = Usage
    counts = mallinfo().counts
    return counts[4] + counts[7]  # In mappings of their own, and in the arenas.
