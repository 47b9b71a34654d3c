"""Runs jobs in the background of `kinflow run`, one at a time."""

import logging
from concurrent.futures import Future

import msgspec

from kinflow.home import Home
from kinflow.retraining import retrain
from kinflow.settings import Settings
from kinflow_streams import clock, durable
from kinflow_streams.background import in_background
from kinflow_streams.errors import KinflowError
from kinflow_training.demographics.text_refresh import promoted_text_model
from kinflow_training.registry import DEMOGRAPHICS, HASHTAGS, PARADOX, TEXT, Registry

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
        training = settings.training
        self._hours = dict.fromkeys([DEMOGRAPHICS, HASHTAGS], training.every_hours)
        self._hours |= {PARADOX: training.paradox_every_hours, TEXT: training.text_every_hours}
        self._path = home.folder / "schedule.json"
        stored = self._path.read_bytes() if self._path.exists() else b"{}"
        self._attempts = msgspec.json.decode(stored, type=dict[str, Attempt])
        self._running: Future[None] | None = None

    def keep_up(self, events: int) -> None:
        if self._running and not self._running.done():
            return
        due = [name for name in self._hours if self._is_due(name, events)]
        if due:
            longest_waiting = min(due, key=lambda name: self._attempts.get(name, Attempt()).at)
            self._running = in_background(lambda: self._attempt(longest_waiting, events))

    def _is_due(self, name: str, events: int) -> bool:
        hours, last = self._hours[name], self._attempts.get(name, Attempt())
        if name == TEXT:  # training scores the text too
            last = max(last, self._attempts.get(DEMOGRAPHICS, Attempt()), key=lambda attempt: attempt.at)
        if not hours or not last.is_outdated(clock.now(), events, hours * clock.HOUR):
            return False
        return name != TEXT or promoted_text_model(Registry(self._home.models)) is not None

    def _attempt(self, model: str, events: int) -> None:
        attempt = Attempt(clock.now(), events)
        try:
            log.info("Promoted %s %s.", model, retrain(self._home, self._settings, model).version)
        except KinflowError as error:
            log.warning("The %s job gave nothing. %s", model, error)
        except Exception as error:  # the old model serves on, and ingestion must too
            log.exception("The %s job failed: %s", model, error)
        self._attempts[model] = attempt
        durable.overwrite(self._path, msgspec.json.encode(self._attempts))
