"""All the writers, driven as one, and patient with a store that is away."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from functools import partial
from itertools import cycle
from typing import Any, TypeVar

from kinflow_features.history.parts import History
from kinflow_features.publishing.writer import Writer, Written
from kinflow_features.sharding.hosts import Hosts, Pending
from kinflow_features.stores.online_store import OnlineStore
from kinflow_features.stores.reader import StoreUnavailableError
from kinflow_streams.stopwatch import timed

log = logging.getLogger(__name__)
_Result = TypeVar("_Result")


class Writers:
    def __init__(self, hosts: Hosts, count: int, open_store: Callable[[], OnlineStore], history: History) -> None:
        self._hosts = hosts
        self._writers = [hosts.start(Writer, open_store, slot, history) for slot in range(count)]
        self.has_lost_rows = False
        self.outage: tuple[float, StoreUnavailableError] | None = None
        self.stopping = threading.Event()

    def give(self, method: str, shares: Sequence[Pending]) -> list[Written]:
        """Each shard's share goes to its writer."""
        return self._each([(writer, method, share) for share, writer in zip(shares, cycle(self._writers))])

    def tell(self, method: str) -> None:
        self._each([(writer, method) for writer in self._writers])

    def patiently(self, action: Callable[[], _Result]) -> _Result:
        while True:
            try:
                return action()
            except StoreUnavailableError as error:
                if not self.outage:
                    log.warning("%s Trying again.", error)
                self.outage = self.outage or (time.monotonic(), error)
                if self.stopping.wait(0.5):
                    raise

    def _note_store_answers(self) -> None:
        if self.outage:
            log.info("The online store is back.")
        self.outage = None

    @timed("publish")
    def _each(self, calls: Sequence[tuple[Any, ...]]) -> list[Written]:
        """A call may fail as it is made or, in an actor, as its result is fetched. Either way it is made again."""
        started = {n: self.patiently(partial(self._hosts.call, *call)) for n, call in enumerate(calls)}

        def finish(n: int) -> Written:
            written: Written = self._hosts.get([started.pop(n) if n in started else self._hosts.call(*calls[n])])[0]
            return written

        results = [self.patiently(partial(finish, n)) for n in range(len(calls))]
        self.has_lost_rows |= not all(written.is_intact for written in results)
        self._note_store_answers()
        return results
