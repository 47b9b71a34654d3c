"""A table of an evaluation, for the terminal, JSON and HTML alike."""

from typing import Any

import msgspec


class ResultTable(msgspec.Struct, frozen=True):
    name: str
    title: str
    columns: list[str]
    rows: list[list[Any]]  # None where the data does not allow a figure

    def records(self) -> list[dict[str, Any]]:
        return [dict(zip(self.columns, row, strict=True)) for row in self.rows]
