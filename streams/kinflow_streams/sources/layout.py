"""Works out from a text table's first lines where its rows start, what separates cells, and what they are."""

import csv
import re
from collections.abc import Iterator
from typing import NamedTuple

import pyarrow as pa

from kinflow_streams.errors import UnreadableFileError
from kinflow_streams.mapping import plain_name
from kinflow_streams.sources.source_file import SourceFile, file_format
from kinflow_streams.sources.tables import field_columns, names_a_user

SPACES = " "  # any run of spaces and tabs
EDGE_LISTS = (".edges", ".edgelist", ".el")
COMMENT_MARKS = ("#", "%")

_SEPARATORS = (",", "\t", ";", "|", SPACES)
_HEADER_WITHIN_LINES = 50
_EDGE = ["follower", "followee"]
_SNAP_HEADING = re.compile(r"#\s*FromNodeId\s+ToNodeId\s*", re.IGNORECASE)
_HEADER_WORD = re.compile(
    r"(source|target|src|dst|dest|from|to|node|user|id|follow(er|ee|ed|ing))_?(node)?_?(id|[12])?"
)


class Layout(NamedTuple):
    first_line: int  # of the header, or else of the first row
    separator: str
    header: list[str]
    has_header: bool
    has_comments: bool


def find_layout(source: SourceFile) -> Layout:
    with pa.input_stream(source.path) as stream:
        lines = re.split(r"\r\n?|\n", stream.read(2**16).decode("utf-8-sig", errors="replace"))
    if not any(map(str.strip, lines)):
        raise UnreadableFileError("it is empty. Check the export that made it.")
    rows = [(n, line) for n, line in enumerate(lines, start=1) if line.strip() and not _is_comment(line)]
    if headers := list(_possible_headers(source, lines, rows)):
        layout = max(headers)[1]
        if layout.separator != SPACES and f'{layout.separator} "' in lines[layout.first_line - 1]:
            raise UnreadableFileError("its cells have a space before the opening quote. Remove those spaces.")
        return layout
    return _headerless(source, lines, rows[:_HEADER_WITHIN_LINES])


def _possible_headers(
    source: SourceFile, lines: list[str], rows: list[tuple[int, str]]
) -> Iterator[tuple[tuple[int, ...], Layout]]:
    """Each line and separator that name an acting user, ranked. A title or a comment may name one too."""
    for number, line in enumerate(lines[:_HEADER_WITHIN_LINES], start=1):
        is_comment, below = _is_comment(line), next((row for n, row in rows if n > number), "")
        for order, separator in enumerate(_SEPARATORS):
            cells = _cells(line.lstrip().lstrip("#%") if is_comment else line, separator)
            fits = len(cells) == len(_cells(below, separator))
            is_doubtful = is_comment or separator == SPACES or bool(source.mapping.columns)
            if is_doubtful and not fits:
                continue
            columns = field_columns(list(dict.fromkeys(map(plain_name, cells))), source.mapping)
            if names_a_user(columns) and len(columns) > is_doubtful:
                rank = (separator != SPACES, len(columns), not is_comment, -number, -order)
                yield rank, Layout(number, separator, cells, True, is_comment or separator == SPACES)


def _headerless(source: SourceFile, lines: list[str], rows: list[tuple[int, str]]) -> Layout:
    """Two columns could as well be `user,gender`, so something other than the rows must say what they are."""
    header, fixed_type = source.mapping.columns or _EDGE, source.fixed_type or source.mapping.type
    first_line, first = rows[0] if rows else (0, "")
    fitting = {s: sum(len(_cells(row, s)) == len(header) for _, row in rows) for s in _SEPARATORS}
    separator = max(fitting, key=fitting.__getitem__)
    cells = [cell.strip() for cell in _cells(first, separator)]
    if source.mapping.columns:
        reason = "as its columns were given"
    elif file_format(source.path) in EDGE_LISTS:
        reason = "since it is named as an edge list"
    elif any(map(_SNAP_HEADING.fullmatch, lines[:first_line])):
        reason = "from its `FromNodeId ToNodeId` comment"
    elif fixed_type in ("follow", "unfollow") and all(map(str.isdecimal, cells)):
        reason = f"since its type is {fixed_type}"
    else:
        reason = None
    if not (reason and rows) or all(_HEADER_WORD.fullmatch(plain_name(cell)) for cell in cells[:2]):
        raise UnreadableFileError(
            "it has no header with a `user` or `follower` column. If it has other names, map them in the `sources` "
            "setting. If it has none, give them, as in `--columns follower,followee`."
        )
    if 2 * fitting[separator] < len(rows):
        raise UnreadableFileError(
            f"its rows do not have the {len(header)} cells `{','.join(header)}`. Name every column with --columns."
        )
    if not names_a_user(field_columns(header, source.mapping)):
        raise UnreadableFileError("none of the columns given for it is `user` or `follower`. Name one so.")
    source.notes.append(f"no header: read as `{','.join(header)}`, {reason}")
    return Layout(first_line, separator, header, False, header[0] not in ("text", "tags"))


def _is_comment(line: str) -> bool:
    return line.lstrip().startswith(COMMENT_MARKS)


def _cells(line: str, separator: str) -> list[str]:
    if separator == SPACES:
        return line.split()
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
