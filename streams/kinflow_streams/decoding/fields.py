"""Reads the fields of records, and notes the first fault in each record."""

import numpy as np
import polars as pl

from kinflow_streams.arrays import Array, Mask
from kinflow_streams.decoding.columns import byte_lengths, is_filled, nulls, only
from kinflow_streams.limits import MAX_COUNT, MAX_ID_BYTES


class Fields:
    """`where` says which records use a field. In the others it is ignored."""

    def __init__(self, records: pl.DataFrame) -> None:
        self.count = len(records)
        self.is_good = np.ones(self.count, bool)
        self.faults: list[tuple[Mask, str]] = []
        self._columns = {column.name: column for column in records.get_columns()}

    def has(self, name: str) -> bool:
        return name in self._columns

    def column(self, name: str) -> pl.Series:
        return self._columns[name] if self.has(name) else nulls(pl.String, self.count)

    def reject(self, where: Mask, cause: str) -> None:
        if where.any():
            self.faults.append((where & self.is_good, cause))
            self.is_good &= ~where

    def text(self, name: str, where: Mask) -> pl.Series:
        """The field as it was written; an empty one is null."""
        return only(self.column(name), where & (byte_lengths(self.column(name)) > 0))

    def word(self, name: str) -> pl.Series:
        """The field without the spaces around it. Numbers stay as they are."""
        column = self.column(name)
        if column.dtype != pl.String or column.null_count() == self.count:
            return column
        stripped = column.str.strip_chars()
        return only(stripped, byte_lengths(stripped) > 0)

    def check_id(self, name: str, where: Mask, required: Mask) -> Mask:
        """Returns where it is given."""
        lengths = byte_lengths(self.column(name))
        self.reject(required & (lengths == 0), f"`{name}` is missing")
        self.reject(where & (lengths > MAX_ID_BYTES), f"`{name}` is over the limit of {MAX_ID_BYTES:,} bytes")
        return where & (lengths > 0)

    def whole_number(self, name: str, where: Mask, low: int = 0, high: int = MAX_COUNT) -> tuple[Array, Mask]:
        """The numbers, with 0 for none, and where there is one."""
        if not (self.has(name) and where.any()):
            return np.zeros(self.count, np.int32), np.zeros(self.count, bool)
        written = self.word(name)
        number = written.cast(pl.Float64, strict=False).to_numpy()
        is_valid = where & (low <= number) & (number <= high) & (number == np.floor(number))
        self.reject(where & is_filled(written) & ~is_valid, f"`{name}` is not a whole number from {low} to {high}")
        return np.where(is_valid, number, 0).astype(np.int32), is_valid
