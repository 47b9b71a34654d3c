"""Gives every tag one spelling, and splits lists of tags that were written as text."""

import unicodedata

import msgspec
import polars as pl

_LIST_ITEM = r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[^\s,]+"""


def normalise_tag(tag: str) -> str:
    return unicodedata.normalize("NFKC", tag).strip().lstrip("#").replace("İ", "i").casefold()


def split_tags(written: pl.Series) -> pl.Series:
    """Splits at spaces and commas, unless the string is a list as JSON, Python or PostgreSQL prints it."""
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
    def unescape(item: str) -> str:
        try:
            return msgspec.json.decode('"' + item.replace("\\'", "'") + '"', type=str)
        except msgspec.DecodeError:
            return item

    return items.replace(
        {item: unescape(item) for item in items.filter(items.str.contains("\\", literal=True)).unique()}
    )
