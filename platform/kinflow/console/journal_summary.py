"""What the journal holds: its events, and the waiting dead letters by cause. No record is ever shown."""

import threading
from collections import Counter
from typing import Any

from kinflow.home import Home
from kinflow_streams.journal.journal import Journal
from kinflow_streams.journal.records import Progress
from kinflow_streams.locks import locked
from kinflow_streams.places import TAKEN_LETTERS, count_waiting_letters

_CAUSES_SHOWN = 20


class JournalSummary:
    """A page asks every few seconds, so each letter is counted once."""

    def __init__(self, home: Home) -> None:
        self._home, self._lock = home, threading.Lock()
        self._causes: Counter[str] = Counter()
        self._queue = "", 0  # the journal that was counted, and where its waiting letters began

    def read(self) -> dict[str, Any]:
        with self._lock:
            progress = self._catch_up() if self._home.journal.exists() else Progress()
            waiting = count_waiting_letters(progress)
            return {
                "events": progress.events,
                "committed_at": progress.at or None,
                "dead_letters": waiting,
                "causes": self._causes.most_common(_CAUSES_SHOWN) if waiting else [],
            }

    def _catch_up(self) -> Progress:
        from kinflow_streams.dead_letters import waiting_letters  # Polars would slow the server's start

        journal = Journal(self._home.journal)
        with locked(journal.readers_lock, shared=True):
            journal.refresh()
            taken = journal.progress.positions.get(TAKEN_LETTERS, 0)
            if (queue := (journal.header.id, taken)) != self._queue:
                self._queue, self._causes = queue, Counter()
            if (counted := taken + self._causes.total()) < journal.progress.rejected:
                for letters in waiting_letters(journal, {TAKEN_LETTERS: counted}):
                    self._causes.update(letters["cause"].to_list())
        return journal.progress
