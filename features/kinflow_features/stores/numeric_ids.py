"""Columns of ids under an INT64 join key."""

import logging
from functools import cache

import polars as pl
import pyarrow as pa

log = logging.getLogger(__name__)


def numbers_of(ids: pa.Array | pa.ChunkedArray) -> pa.Array:
    """As `entity_key.number_of`: null unless the number, written out, is the id."""
    texts = pl.Series(ids)
    numbers = texts.cast(pl.Int64, strict=False)
    found = numbers.set(numbers.cast(pl.String).ne_missing(texts), None).rechunk().to_arrow()
    if found.null_count:
        _warn_once()
    return found


@cache
def _warn_once() -> None:
    log.warning(
        "Some user ids are not plain 64-bit integers, so Feast's clients cannot ask for them under an INT64 join key. "
        "Their features are kept: `kinflow get` shows them, and `kinflow feast check` counts them."
    )
