"""Gives every tag one spelling, and splits lists of tags that were written as text."""

import unicodedata

import polars as pl

from kinflow_streams.decoding.maybe_json import maybe_json

_LIST_ITEM = r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[^\s,]+"""


def normalise_tag(tag: str) -> str:
    """The one spelling under which a tag is counted and looked up.

    >>> [normalise_tag(tag) for tag in ("#Straße", "İzmir", "C++")]
    ['strasse', 'izmir', 'c++']
    """
    return unicodedata.normalize("NFKC", tag).strip().lstrip("#").replace("İ", "i").casefold()


def split_tags(written: pl.Series) -> pl.Series:
    """Splits at spaces and commas, unless the string is a list as JSON, Python or PostgreSQL prints it.

    >>> split_tags(pl.Series(["sun, sea", "['new york', 'sea']"])).to_list()
    [['sun', 'sea'], ['new york', 'sea']]
    """
    is_list = written.str.contains(r"(?s)^(\[.*\]|\{.*\})$").fill_null(False)
    split = written.str.extract_all(r"[^\s,]+")
    if not is_list.any():
        return split
    items = written.str.slice(1).str.head(-1).str.extract_all(_LIST_ITEM)
    unquoted = (
        pl.element()
        .str.replace(r"""(?s)^"(.*)"$|^'(.*)'$""", "$1$2")
        .map_batches(_unescaped, pl.String, is_elementwise=True)
    )
    return items.list.eval(unquoted).zip_with(is_list, split)


def _unescaped(items: pl.Series) -> pl.Series:
    escaped = items.filter(items.str.contains("\\", literal=True)).unique()
    return items.replace({item: maybe_json('"' + item.replace("\\'", "'") + '"', str) or item for item in escaped})
