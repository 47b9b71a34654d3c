"""Retrains in the background of `kinflow run`, one model at a time."""

import logging
from concurrent.futures import Future

import msgspec

from kinflow.home import Home
from kinflow.retraining import retrain
from kinflow.session import in_background
from kinflow.settings import Settings
from kinflow_streams import clock, durable
from kinflow_streams.errors import KinflowError
from kinflow_training.catalogue import MODELS

log = logging.getLogger(__name__)

_LEAST_GAP = clock.HOUR // 6


class Attempt(msgspec.Struct, frozen=True):
    at: int = 0
    events: int = 0

    def is_outdated(self, now: int, events: int, interval: float) -> bool:
        """After the interval, if anything is new; sooner once the events have doubled, as they do in a young home."""
        wait = min(interval, _LEAST_GAP) if events >= 2 * self.events else interval
        return events > self.events and now - self.at >= wait


class Schedule:
    def __init__(self, home: Home, settings: Settings) -> None:
        self._home, self._settings = home, settings
        self._interval = settings.training.every_hours * clock.HOUR
        self._path = home.folder / "schedule.json"
        stored = self._path.read_bytes() if self._path.exists() else b"{}"
        self._attempts = msgspec.json.decode(stored, type=dict[str, Attempt])
        self._running: Future[None] | None = None

    def keep_up(self, events: int) -> None:
        if not self._interval or (self._running and not self._running.done()):
            return
        model = min(MODELS, key=lambda name: self._attempts.get(name, Attempt()).at)
        if self._attempts.get(model, Attempt()).is_outdated(clock.now(), events, self._interval):
            self._running = in_background(lambda: self._attempt(model, events))

    def _attempt(self, model: str, events: int) -> None:
        attempt = Attempt(clock.now(), events)
        try:
            log.info("Promoted %s %s.", model, retrain(self._home, self._settings, model).version)
        except KinflowError as error:
            log.warning("%s was not retrained. %s", model, error)
        except Exception as error:  # the old model serves on, and ingestion must too
            log.exception("Retraining %s failed: %s", model, error)
        self._attempts[model] = attempt
        durable.overwrite(self._path, msgspec.json.encode(self._attempts))
