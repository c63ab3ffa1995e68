"""What Python mirrors of delegate/c_api.h by hand, as the C compiler sees it."""

import ctypes
import subprocess

import pytest

from testing import engines


def assert_in_c(conditions):
    lines = ['#include "delegate/c_api.h"', *(f'_Static_assert({c}, "{c}");' for c in conditions)]
    command = ["cc", "-std=c11", "-fsyntax-only", "-I", engines.ROOT, "-x", "c", "-"]
    result = subprocess.run(command, input="\n".join(lines), capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def layout_conditions(mirror, name):
    yield f"sizeof({name}) == {ctypes.sizeof(mirror)}"
    for field, kind in mirror._fields_:
        value = f"(({name}*)0)->{field}"
        yield f"offsetof({name}, {field}) == {getattr(mirror, field).offset}"
        yield f"sizeof({value}) == {ctypes.sizeof(kind)}"
        if issubclass(kind, ctypes.Array):
            value, kind = f"{value}[0]", kind._type_
        is_real = kind in (ctypes.c_float, ctypes.c_double)
        yield f"_Generic({value}, float: 1, double: 1, default: 0) == {int(is_real)}"


def structs_of(module):
    return {x for x in vars(module).values() if isinstance(x, type) and issubclass(x, ctypes.Structure)}


def test_structs(glinfer):
    library = glinfer._library
    names = {
        library.CTensor: "GlinferTensor",
        library.CImageInput: "GlinferImageInput",
        library.CFrame: "GlinferFrame",
        engines.TensorInfo: "GlinferTensor",
        engines.Summary: "GlinferSummary",
    }
    assert set(names) == structs_of(library) | structs_of(engines)
    assert_in_c(c for mirror, name in names.items() for c in layout_conditions(mirror, name))


def test_a_wrong_mirror_is_noticed():
    class Mirror(ctypes.Structure):
        _fields_ = [(name, ctypes.c_int if name == "scale" else kind) for name, kind in engines.TensorInfo._fields_]

    with pytest.raises(AssertionError, match="scale"):
        assert_in_c(layout_conditions(Mirror, "GlinferTensor"))


def test_enums(glinfer):
    # The C API has no BGR format: it reads those pixels as RGB, and swaps the channels.
    numbers = {name: number for name, (number, _) in glinfer._frame._FORMATS.items() if name != "bgr"}
    numbers |= {name: number for number, name in enumerate(glinfer._frame._FITS)}
    numbers["host"] = glinfer._model._HOST_MEMORY
    assert_in_c(f"GLINFER_{name.upper()} == {number}" for name, number in numbers.items())
