"""Every example in the source's docstrings gives what it shows."""

import doctest
from importlib import import_module
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
WITH_EXAMPLES = [
    ".".join(path.relative_to(ROOT / folder).with_suffix("").parts).removesuffix(".__init__")
    for folder in ("streams", "features", "training", "platform")
    for path in sorted((ROOT / folder).rglob("*.py"))
    if ">>> " in path.read_text("utf-8")
]


@pytest.mark.parametrize("name", WITH_EXAMPLES)
def test_the_examples_of(name):
    module = import_module(name)
    assert any(found.examples for found in doctest.DocTestFinder().find(module)), "doctest does not reach them"
    assert not doctest.testmod(module, verbose=False).failed
