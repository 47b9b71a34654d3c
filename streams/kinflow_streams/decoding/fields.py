"""Reads the fields of one type of record, and notes the first fault in each record."""

import polars as pl

from kinflow_streams.limits import MAX_COUNT, MAX_ID_BYTES


class Fields:
    def __init__(self, records: pl.DataFrame) -> None:
        self.records = records
        self.causes = pl.Series("cause", dtype=pl.String).clear(len(records))

    def reject(self, where: pl.Series, cause: str) -> None:
        if where.any():
            self.causes = self.causes.scatter((where & self.causes.is_null()).arg_true(), cause)

    def text(self, name: str) -> pl.Series:
        """The field as it was written; an empty one is null."""
        if name not in self.records.columns:
            return pl.Series(name, dtype=pl.String).clear(len(self.records))
        column = self.records[name]
        is_empty = column == ""
        return column.set(is_empty.fill_null(False), None) if is_empty.any() else column

    def word(self, name: str) -> pl.Series:
        """The field without the spaces around it."""
        column = self.text(name)
        return column if column.null_count() == len(column) else column.str.strip_chars().replace("", None)

    def id(self, name: str, required: bool = True) -> pl.Series:
        column = self.text(name)
        if required:
            self.reject(column.is_null(), f"`{name}` is missing")
        self.reject(column.str.len_bytes() > MAX_ID_BYTES, f"`{name}` is over the limit of {MAX_ID_BYTES:,} bytes")
        return column

    def whole_number(self, name: str, low: int = 0, high: int = MAX_COUNT) -> pl.Series:
        written = self.word(name)
        if written.null_count() == len(written):
            return written.cast(pl.Int32)
        number = written.cast(pl.Float64, strict=False)
        is_valid = (number.is_between(low, high) & (number == number.floor())).fill_null(False)
        self.reject(written.is_not_null() & ~is_valid, f"`{name}` is not a whole number from {low} to {high}")
        return number.set(~is_valid, None).cast(pl.Int32)
