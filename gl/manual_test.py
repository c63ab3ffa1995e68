"""The manual's table of quirks is the code's."""

import re

from testing.engines import ROOT


def test_every_quirk_is_listed():
    names = re.findall(r'^    \{"(\w+)",', (ROOT / "gl/quirks.cc").read_text(), re.MULTILINE)
    page = (ROOT / "docs/portability.md").read_text()
    first_cells = re.findall(r"^\| (`.*?) \|", page.split("### Driver quirks")[1].split("\n## ")[0], re.MULTILINE)
    assert re.findall(r"`(\w+)`", "".join(first_cells)) == names != []
