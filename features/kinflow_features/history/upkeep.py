"""Takes old rows, and erased users, out of the history."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from kinflow_features.history.part_file import STAMP, read_part
from kinflow_features.history.parts import History, open_part, stamped, written_at
from kinflow_features.serving.views import HASHTAG, HASHTAG_CHARTS, HASHTAG_STATS, USER, View
from kinflow_streams import durable
from kinflow_streams.arrays import Mask, offsets_of
from kinflow_streams.events import column_keys
from kinflow_streams.key_index import KeyIndex

_BASE_SUFFIX = "-z.parquet"  # sorts after the parts that it replaces
# Lists of tags that may be an erased user's, each with the list that runs beside it.
_TAG_LISTS = {HASHTAG_STATS.name: ("related", "related_posts"), HASHTAG_CHARTS.name: ("tags", "scores")}

IsGone = Callable[[pl.Series], Mask]


def has_expired(history: History, before: int) -> bool:
    return any(_expired(history, view, before) for view in history.views())


def expire(history: History, before: int) -> None:
    """Fold the parts written before this time into one, with each id's last row. Earlier times then read as null."""
    for view in history.views():
        if old := _expired(history, view, before):
            stamps = (pc.max(rows[0]).value for path in old for rows in read_part(path, [STAMP.name]))
            horizon, base = max(stamps, default=0), old[-1].with_name(f"{written_at(old[-1]):017d}{_BASE_SUFFIX}")
            with durable.replacing(base) as draft, open_part(draft, view) as writer:
                for rows in _last_rows(view, old):
                    # With their own times, the rows that are missing at an earlier time would tell of later changes.
                    writer.write_table(stamped(rows.drop_columns(STAMP.name), horizon))
            for path in old:  # oldest first, so that a crash cannot uncover a row that was removed
                if path != base:
                    path.unlink()


def purge(history: History, before: int, is_erased: IsGone, is_unused_tag: IsGone) -> None:
    """Of the parts written before this time. Later ones may hold tags that are newer than `is_unused_tag` knows."""
    for view in history.views():
        is_gone = {USER: is_erased, HASHTAG: is_unused_tag}.get(view.entity, lambda ids: np.zeros(len(ids), bool))
        tag_lists = _TAG_LISTS.get(view.name, ())
        for path in (path for path in history.parts(view) if written_at(path) < before):
            if any(
                is_gone(pl.Series(rows[0])).any() or (tag_lists and is_unused_tag(_items(rows[1])).any())
                for rows in read_part(path, [view.entity, *tag_lists[:1]])
            ):
                with durable.replacing(path) as draft, open_part(draft, view) as writer:
                    for rows in read_part(path):
                        rows = rows.filter(~is_gone(pl.Series(rows[0])))
                        writer.write_table(_without_tags(rows, tag_lists, is_unused_tag).cast(writer.schema))


def _expired(history: History, view: View, before: int) -> list[Path]:
    old = [path for path in history.parts(view) if written_at(path) < before]
    return old if any(not path.name.endswith(_BASE_SUFFIX) for path in old) else []


def _last_rows(view: View, parts: list[Path]) -> Iterator[pa.Table]:
    seen = KeyIndex()
    for rows in (rows for path in reversed(parts) for rows in read_part(path)):
        known = len(seen)
        is_last = seen.add(column_keys(pl.Series(rows[0]), 0)) >= known
        has_value = np.any([rows[feature.name].is_valid() for feature in view.features], axis=0)
        yield rows.filter(is_last & has_value).cast(view.schema.append(STAMP))


def _items(lists: pa.ChunkedArray) -> pl.Series:
    return pl.Series(pc.list_flatten(lists))


def _without_tags(rows: pa.Table, tag_lists: tuple[str, ...], is_unused_tag: IsGone) -> pa.Table:
    if not tag_lists or not len(rows):
        return rows
    tags = rows[tag_lists[0]].combine_chunks()
    is_kept = ~is_unused_tag(_items(tags))
    offsets = offsets_of(np.bincount(pc.list_parent_indices(tags).to_numpy()[is_kept], minlength=len(rows)))
    for name in tag_lists:
        items = rows[name].combine_chunks().flatten().filter(is_kept)
        lists = pa.LargeListArray.from_arrays(offsets, items, mask=tags.is_null())
        rows = rows.set_column(rows.column_names.index(name), name, lists)
    return rows
