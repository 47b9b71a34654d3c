"""The condition of `--where`: a Polars SQL expression over one row, and nothing more."""

import re
from collections.abc import Callable

import polars as pl

from kinflow_streams.errors import KinflowError

_TOKEN = re.compile(
    r"""(?P<text>(?<![\w'])'(?:[^'\\]|''|\\[^'])*')
    | (?P<number>(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?(?![\w.]))
    | "(?P<quoted>[\w:.]+)" | (?P<word>[A-Za-z_]\w*(?:[:.][A-Za-z_]\w*)?)
    | (?P<symbol>(?!--|/\*)[-+*/%<>=!~|^@:,()\[\]]|\s+)""",
    re.VERBOSE,
)
# These begin a query, which could read a file; or a window, which would see only its own batch.
_BEYOND_THE_ROW = re.compile(r"select|with|table|values|over|read_\w*", re.IGNORECASE)
_EXAMPLE = "An example: --where \"followers >= 100 AND age_bucket IN ('18-24', '25-34')\"."


class Condition:
    def __init__(self, written: str, column_for: Callable[[str], str | None]) -> None:
        """`column_for` gives the column that a name stands for, or None if it is not a feature's."""
        self.columns: set[str] = set()
        pieces, at, depth, last = [], 0, 0, ""
        while at < len(written):
            if not (token := _TOKEN.match(written, at)):
                raise _bad(f"it cannot be read from {written[at : at + 20]!r} on")
            piece, name, at = token[0], token["quoted"] or token["word"], token.end()
            depth += (piece == "(") - (piece == ")")
            if depth < 0:
                raise _bad("a parenthesis closes that was not opened")
            if name and (_BEYOND_THE_ROW.fullmatch(name) or (name.lower() == "from" and last != "distinct")):
                raise _bad(f"it may look only at the row itself, and `{name}` looks beyond")
            if name and not written[at:].lstrip().startswith("(") and (column := column_for(name)):
                self.columns.add(column)
                piece = f'"{column}"'
            pieces.append(piece)
            last = piece.strip().lower() or last
        self._query = f"SELECT * FROM candidates WHERE ({''.join(pieces)})"

    def apply(self, rows: pl.DataFrame, unknown: Callable[[str], str]) -> pl.DataFrame:
        """`unknown` explains a name that is no column's."""
        try:
            return pl.SQLContext(candidates=rows).execute(self._query, eager=True)
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
            cause = re.sub(r" at Line: .*", "", str(error).partition("\n")[0]).rstrip(". ")
            if missing := re.match(r'unable to find column "(.*?)"', cause):
                raise KinflowError(f"{unknown(missing[1])} Text goes in single quotes.") from None
            raise _bad(cause) from None


def _bad(cause: str) -> KinflowError:
    return KinflowError(f"--where is not a valid condition: {cause}. {_EXAMPLE}")
