"""For each tag, the tags that it shares most posts with, kept up without scanning all of its pairs."""

import numpy as np

from kinflow_features.structures.names import Names
from kinflow_features.structures.sparse_rows import SparseRows
from kinflow_streams.arrays import AHEAD, Array, Ints, Mask, Rows, inlined, kernel, prefetch, with_room


class TopRelated:
    """A member that falls to the end of a full list may be below an outsider. That list is rebuilt when next read."""

    def __init__(self, tags: Names, pairs: SparseRows, length: int) -> None:
        self._tags, self._pairs = tags, pairs
        self._lists = np.zeros((0, 2, length), np.int32)  # tags, and their counts; a count of 0 is an empty place
        self._is_spoilt: Mask = np.zeros(0, bool)

    def update(self, tags: Rows, others: Rows, before: Rows, after: Rows) -> None:
        self._reserve()
        _update(self._lists, self._is_spoilt, *self._tags.texts, tags, others, before, after)

    def get(self, tags: Ints) -> Array:
        """As `best_cells` gives them."""
        self._reserve()
        spoilt = tags[self._is_spoilt[tags]]
        self._lists[spoilt] = best_cells(self._pairs, spoilt, self._tags, self._lists.shape[2])
        self._is_spoilt[spoilt] = False
        return self._lists[tags]

    def _reserve(self) -> None:
        self._lists = with_room(self._lists, len(self._tags))
        self._is_spoilt = with_room(self._is_spoilt, len(self._tags))


def best_cells(counts: SparseRows, rows: Ints, tags: Names, length: int) -> Array:
    """For each row, its tags with the highest counts and then those counts, best first with ties by name."""
    lists = np.zeros((len(rows), 2, length), np.int32)
    places = np.repeat(np.arange(len(rows), dtype=np.int32), counts.sizes(rows))
    _, others, after = counts.items(rows)
    _update(lists, np.zeros(len(rows), bool), *tags.texts, places, others, np.zeros_like(after), after)
    return lists


@inlined
def _ranks_above(offsets: Array, data: Array, tag: int, count: int, rival: int, rival_count: int) -> bool:
    if count != rival_count:
        return count > rival_count
    length, rival_length = offsets[tag + 1] - offsets[tag], offsets[rival + 1] - offsets[rival]
    for i in range(min(length, rival_length)):
        if data[offsets[tag] + i] != data[offsets[rival] + i]:
            return bool(data[offsets[tag] + i] < data[offsets[rival] + i])
    return bool(length < rival_length)


@kernel
def _update(
    lists: Array, is_spoilt: Mask, offsets: Array, data: Array, tags: Rows, others: Rows, before: Rows, after: Rows
) -> None:
    last = lists.shape[2] - 1
    for i, tag in enumerate(tags):
        other, count = others[i], after[i]
        prefetch(offsets, others[min(i + 2 * AHEAD, len(tags) - 1)])
        prefetch(data, offsets[others[min(i + AHEAD, len(tags) - 1)]])
        if tags[min(i + AHEAD, len(tags) - 1)] != tags[min(i + AHEAD - 1, len(tags) - 1)]:
            prefetch(lists, tags[min(i + AHEAD, len(tags) - 1)])
        # One that ranks below the last, before and after, is no member and cannot become one.
        if is_spoilt[tag] or _ranks_above(
            offsets, data, lists[tag, 0, last], lists[tag, 1, last], other, max(before[i], count)
        ):
            continue
        place = 0
        while place <= last and lists[tag, 1, place] and lists[tag, 0, place] != other:
            place += 1
        place = min(place, last)
        if count < before[i]:
            while place < last and lists[tag, 1, place + 1]:
                if _ranks_above(offsets, data, other, count, lists[tag, 0, place + 1], lists[tag, 1, place + 1]):
                    break
                lists[tag, 0, place], lists[tag, 1, place] = lists[tag, 0, place + 1], lists[tag, 1, place + 1]
                place += 1
            lists[tag, 0, place], lists[tag, 1, place], is_spoilt[tag] = other, count, place == last
            continue
        while place and _ranks_above(offsets, data, other, count, lists[tag, 0, place - 1], lists[tag, 1, place - 1]):
            lists[tag, 0, place], lists[tag, 1, place] = lists[tag, 0, place - 1], lists[tag, 1, place - 1]
            place -= 1
        lists[tag, 0, place], lists[tag, 1, place] = other, count
