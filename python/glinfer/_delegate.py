"""The delegate, for any of the Python interpreters of LiteRT and TensorFlow."""

from __future__ import annotations

from ctypes import c_void_p

from glinfer._library import api, check, option_words


class Delegate:
    """What `delegate` returns."""

    _pointer = 0

    def __init__(self, **options: object) -> None:
        self._destroy = api.glinfer_delegate_destroy  # Module globals may be gone by the time of __del__.
        self._pointer = check(api.glinfer_delegate_create(option_words(options)))
        self._handle = c_void_p(self._pointer)

    def __del__(self) -> None:
        if self._pointer:
            self._destroy(self._handle)

    @property
    def nodes(self) -> int:
        """How many nodes run on the GPU, over all interpreters that use this delegate."""
        return int(api.glinfer_delegate_node_count(self._handle))

    @property
    def partitions(self) -> int:
        """How many pieces those nodes form."""
        return int(api.glinfer_delegate_partition_count(self._handle))

    def _get_native_delegate_pointer(self) -> int:
        """The one method that an interpreter calls."""
        return self._pointer


def delegate(**options: object) -> Delegate:
    """Returns a delegate for `Interpreter(path, experimental_delegates=[...])`.

    The options are the plug-in's, such as `precision="fp16"` and `strict=True`.
    """
    return Delegate(**options)
