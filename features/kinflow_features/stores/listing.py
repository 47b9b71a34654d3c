"""Lists a store's ids in batches."""

from collections.abc import Callable, Iterable, Iterator
from typing import AnyStr

from kinflow_features.serving.views import Views
from kinflow_features.stores.reader import Reader


def pages(rows_after: Callable[[AnyStr], Iterable[tuple[AnyStr, ...]]], start: AnyStr) -> Iterator[list[AnyStr]]:
    """A query for each batch of sorted keys: one long read would keep the writer from recycling its log.

    >>> list(pages(lambda last: [(key,) for key in "abc" if key > last][:2], ""))
    [['a', 'b'], ['c']]
    """
    keys = [start]
    while keys := [row[0] for row in rows_after(keys[-1])]:
        yield keys


def ids_in_views(reader: Reader, views: Views, entity: str, at_once: int) -> Iterator[list[str]]:
    """An id comes once for each view that has it."""
    for view in views.values():
        if view.entity == entity:
            yield from reader.distinct_ids(view, at_once)
