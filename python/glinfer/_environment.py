"""The accelerator, for LiteRT's CompiledModel."""

from __future__ import annotations

import os
import tempfile
from pathlib import Path
from typing import Any

from glinfer._library import LIBRARY_PATH, api, check, option_words


def environment(**options: object) -> Any:
    """Returns a LiteRT environment whose GPU is glinfer, for `CompiledModel.from_file(..., environment=...)`.

    The options are the plug-in's, such as `precision="fp16"`.
    """
    from ai_edge_litert.environment import Environment

    # LiteRT loads the accelerator by its name from a folder, whose path also tells this environment from others.
    with tempfile.TemporaryDirectory(prefix="glinfer-") as folder:
        Path(folder, "libLiteRtGpuAccelerator.so").symlink_to(LIBRARY_PATH)
        check(api.glinfer_accelerator_set_options(os.fsencode(folder), option_words(options)))
        return Environment.create(runtime_path=folder)
