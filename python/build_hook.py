"""Puts the plug-in and the runner into the wheel.

It builds them with Bazel for this machine, unless GLINFER_PRODUCTS names a bazel-bin folder that holds them already.
GLINFER_PLATFORM then gives their platform tag.
"""

import os
import subprocess
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

TARGETS = ["//cli:glinfer", "//delegate:libglinfer_delegate.so"]


class BazelHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._scratch = tempfile.TemporaryDirectory()
        products = Path(os.environ.get("GLINFER_PRODUCTS") or self._build())
        platform = os.environ.get("GLINFER_PLATFORM") or sysconfig.get_platform().replace("-", "_")
        build_data["pure_python"] = False
        build_data["tag"] = f"py3-none-{platform}"
        build_data["force_include"][f"{products}/delegate/libglinfer_delegate.so"] = "glinfer/libglinfer_delegate.so"
        build_data["shared_scripts"][f"{products}/cli/glinfer"] = "glinfer"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._scratch.cleanup()

    def _build(self) -> str:
        """Leaves no server and no files behind, since pip deletes the clone that it builds from."""
        scratch = self._scratch.name
        command = ["bazel", "--batch", f"--output_base={scratch}/base", "build", f"--symlink_prefix={scratch}/"]
        try:
            subprocess.run([*command, *TARGETS], cwd=self.root, check=True)
        except (FileNotFoundError, subprocess.CalledProcessError) as error:
            raise SystemExit(f"{error}\nBuilding needs the packages that glinfer's tools/setup installs.") from None
        return f"{scratch}/bin"
