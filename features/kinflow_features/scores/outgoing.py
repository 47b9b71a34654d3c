"""What one step sends to the users of other shards, added up for each of them."""

import numpy as np

from kinflow_features.scores import sum_kernels
from kinflow_features.state.messages import SumChanges
from kinflow_streams.arrays import Array, Rows, kernel, with_room
from kinflow_streams.key_index import KeyIndex


class Outgoing:
    def __init__(self, contacts: KeyIndex, width: int) -> None:
        self._contacts = contacts
        self._places = np.zeros(0, np.int32)  # each contact's in the message, plus one
        self._receivers: list[Rows] = []
        self._amounts = np.zeros((0, 1, width), np.int64)
        self._count = 0

    def add(self, contacts: Rows, senders: Rows, amounts: Array) -> None:
        self._places = with_room(self._places, len(self._contacts))
        places, new = _place(self._places, contacts, self._count)
        self._receivers.append(new)
        self._count += len(new)
        self._amounts = with_room(self._amounts, self._count)
        sum_kernels.add(self._amounts, 0, places, senders, amounts)

    def take(self) -> SumChanges:
        receivers = np.concatenate([np.zeros(0, np.int32), *self._receivers])
        changes = SumChanges(self._contacts.keys[receivers], self._amounts[: self._count, 0])
        self._places[receivers] = 0
        self._receivers, self._amounts, self._count = [], self._amounts[:0].copy(), 0
        return changes


@kernel
def _place(known: Rows, contacts: Rows, count: int) -> tuple[Rows, Rows]:
    places, new, first = np.empty(len(contacts), np.int32), np.empty(len(contacts), np.int32), count
    for i, contact in enumerate(contacts):
        if not known[contact]:
            new[count - first] = contact
            count += 1
            known[contact] = count
        places[i] = known[contact] - 1
    return places, new[: count - first].copy()
