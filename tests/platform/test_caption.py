from types import SimpleNamespace

import pytest

from kinflow.console.caption import read_caption

KNOWN = {"14.04", "boot", "c++", "command", "command-line", "dual-boot"}
LOOKUP = SimpleNamespace(columns=lambda view, tags, names: {"authors": [3 if tag in KNOWN else None for tag in tags]})


@pytest.mark.parametrize(
    ("text", "tags", "prefix"),
    [
        ("#14.04 ", ["14.04"], ""),
        ("#Command-Line", ["command-line"], ""),
        ("#c++ #dual-boot #c++ #gru", ["c++", "dual-boot"], "gru"),
        ("#command-shell #boot, again", ["command", "boot"], ""),
    ],
)
def test_a_known_tag_keeps_its_punctuation(text, tags, prefix):
    assert read_caption(LOOKUP, text) == {"tags": tags, "prefix": prefix}
