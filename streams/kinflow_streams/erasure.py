"""Keeps erased users out of what is stored."""

import polars as pl

from kinflow_streams import clock
from kinflow_streams.arrays import Keys
from kinflow_streams.chunk import Form
from kinflow_streams.decoding.maybe_json import maybe_json
from kinflow_streams.events import SCHEMA, column_keys
from kinflow_streams.key_index import KeyIndex
from kinflow_streams.kinds import Kind
from kinflow_streams.limits import KEPT_OF_OVERSIZED_BYTES

# A bad record may hold an id anywhere: as a string of JSON, as a cell, within a link, or as a word.
_QUOTED = r""""(?:[^"\\]|\\.)*"?"""
_POSSIBLE_IDS = (_QUOTED, r"[^,;|\t\r\n]+", r"""[^\s,;|"'{}\[\]]+""", r"[\w.:%@+-]+", r"[\w.-]+", r"\w+")
# Not `likes` and the other counts: a source may keep an id under such a name, and map it.
_NOT_AN_ID = r""""(?:ts|age|birth_year|gender)"\s*:\s*"?[\d.]+"""


def erasures(users: Keys) -> pl.DataFrame:
    events = pl.DataFrame({"key": users}).with_columns(kind=Kind.ERASE.value, live=True, ts=clock.now())
    return pl.concat([SCHEMA.to_frame(), events.cast({name: SCHEMA[name] for name in events.columns})], how="diagonal")


def without_erased(events: pl.DataFrame, erased: KeyIndex, seed: int) -> pl.DataFrame:
    """Drop the events that name an erased user.

    Someone else's like, comment or own event stays as a nameless tombstone, so that no older version can come back.
    """
    if not len(erased):
        return events
    as_user = pl.Series(erased.has(column_keys(events["user"], seed)))
    as_other = pl.Series(erased.has(column_keys(events["other"], seed)))
    is_reaction = events["kind"].is_in([Kind.LIKE, Kind.COMMENT, Kind.OWN_EVENT])
    nameless = events.with_columns(
        pl.when(~as_other).then(pl.col("other", "post", "own")), live=events["live"] & ~as_other
    )
    return nameless.filter(~as_user & (is_reaction | ~as_other))


def without_erased_records(dead_letters: pl.DataFrame, erased: KeyIndex, seed: int) -> pl.DataFrame:
    """A dead letter that may name an erased user keeps its place and its cause, and loses its record."""
    if not len(erased) or not len(dead_letters):
        return dead_letters
    texts = pl.Series([(record and record.decode(errors="replace")) or "" for record in dead_letters["record"]])
    texts = texts.str.replace_all(_NOT_AN_ID, "")
    words = pl.concat(
        texts.str.extract_all(pattern).to_frame("word").with_row_index("letter").explode("word").drop_nulls()
        for pattern in _POSSIBLE_IDS
    )
    written = words["word"].str.strip_chars()
    escaped = written.filter(written.str.contains("\\", literal=True)).unique()
    ids = pl.concat([written.str.strip_chars('"'), written.replace({word: _unescaped(word) for word in escaped})])
    is_erased = erased.has(column_keys(ids, seed)) | erased.has(column_keys(ids.str.replace(r"\.0+$", ""), seed))
    is_kept = ~pl.int_range(pl.len(), dtype=pl.UInt32).is_in(
        pl.concat([words["letter"]] * 2).filter(is_erased).implode()
    )
    return dead_letters.with_columns(record=pl.when(is_kept & ~_cannot_be_searched(dead_letters)).then("record"))


def _cannot_be_searched(letters: pl.DataFrame) -> pl.Expr:
    """Binary formats and UTF-16, which have zero bytes, hide their ids. Those of a cut record may have been cut off."""
    record, form = pl.col("record"), pl.col("form") if "form" in letters.columns else pl.lit(None)
    is_cut = form.eq_missing(Form.FRAGMENT.value) & (record.bin.size() == KEPT_OF_OVERSIZED_BYTES)
    return record.bin.contains(b"\0") | is_cut


def _unescaped(quoted: str) -> str:
    return maybe_json(quoted if quoted.endswith('"') else quoted + '"', str) or quoted
