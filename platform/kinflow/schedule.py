"""Runs jobs in the background of `kinflow run`, one at a time."""

import logging
import time
from concurrent.futures import Future
from dataclasses import dataclass
from datetime import UTC, datetime

import msgspec
from croniter import croniter

from kinflow.home import Home
from kinflow.retraining import is_running, retrain
from kinflow.settings import Settings
from kinflow_streams import clock, durable
from kinflow_streams.background import in_background
from kinflow_streams.errors import KinflowError
from kinflow_training.demographics.text_refresh import promoted_text_model
from kinflow_training.registry import DEMOGRAPHICS, HASHTAGS, PARADOX, TEXT, Registry

log = logging.getLogger(__name__)

_LEAST_GAP = clock.HOUR // 6
_LOOK_SECONDS, _SECONDS_AFTER_FAULT = 2, 600


class Attempt(msgspec.Struct, frozen=True, omit_defaults=True):
    at: int = 0
    events: int = 0
    model: str | None = None  # the version whose text it scored


@dataclass(frozen=True)
class Trigger:
    hours: float
    cron: str | None = None  # in place of the hours
    new_events: int = 0

    def has_fired(self, last: Attempt, now: int, events: int) -> bool:
        """Never unless something is new. An interval is cut short once the events double, as in a young home."""
        if events <= last.events:
            return False
        if 0 < self.new_events <= events - last.events:
            return True
        if self.cron:
            due = croniter(self.cron, datetime.fromtimestamp(last.at / clock.SECOND, UTC)).get_next(float)
            return now >= due * clock.SECOND
        interval = self.hours * clock.HOUR
        return interval > 0 and now - last.at >= (min(interval, _LEAST_GAP) if events >= 2 * last.events else interval)


class Schedule:
    def __init__(self, home: Home, settings: Settings) -> None:
        self._home, self._settings, self._registry = home, settings, Registry(home.models)
        training = settings.training
        models = Trigger(training.every_hours, training.cron, training.after_events)
        self._triggers = dict.fromkeys([DEMOGRAPHICS, HASHTAGS], models)
        self._triggers |= {PARADOX: Trigger(training.paradox_every_hours), TEXT: Trigger(training.text_every_hours)}
        stored = home.schedule.read_bytes() if home.schedule.exists() else b"{}"
        self._attempts = msgspec.json.decode(stored, type=dict[str, Attempt])
        self._running: Future[None] | None = None
        self._look_at, self._is_saved = 0.0, True

    def keep_up(self, events: int) -> None:
        if time.monotonic() >= self._look_at and (not self._running or self._running.done()):
            self._look_at = time.monotonic() + _LOOK_SECONDS
            self._running = in_background(lambda: self._run_if_due(events))

    def due(self, now: int, events: int) -> list[str]:
        """The one that has waited longest comes first."""
        lasts = {name: self._last(name) for name in self._triggers if self._may_run(name)}
        due = [name for name, last in lasts.items() if self._triggers[name].has_fired(last, now, events)]
        return sorted(due, key=lambda name: lasts[name].at)

    def _may_run(self, name: str) -> bool:
        if self._registry.is_pinned(name) or is_running(self._home, name):
            return False
        return name != TEXT or promoted_text_model(self._registry) is not None

    def _last(self, name: str) -> Attempt:
        """A run that a command started counts too."""
        attempt, cards = self._attempts.get(name, Attempt()), self._registry.cards(name)
        if name == TEXT:  # training scores the text too, and scores made for another version are of no use
            serving = self._registry.promotions()[DEMOGRAPHICS]
            attempt = attempt if attempt.model == serving else Attempt()
            cards = [self._registry.card(DEMOGRAPHICS, serving)]
        return max([attempt, *(Attempt(card.began_at, card.events) for card in cards)], key=lambda each: each.at)

    def _run_if_due(self, events: int) -> None:
        try:
            if not self._is_saved:  # only now, so that a job that failed because `run` was stopping starts again
                durable.overwrite(self._home.schedule, msgspec.json.encode(self._attempts))
                self._is_saved = True
            for name in self.due(clock.now(), events)[:1]:
                self._attempt(name, events)
        except Exception as error:
            log.exception("The schedule cannot go on for now: %s", error)
            self._look_at = time.monotonic() + _SECONDS_AFTER_FAULT

    def _attempt(self, name: str, events: int) -> None:
        attempt = Attempt(clock.now(), events, self._registry.promotions().get(DEMOGRAPHICS) if name == TEXT else None)
        try:
            trained = retrain(self._home, self._settings, name)
            if trained.promoted:
                log.info("Promoted %s %s.", name, trained.version)
            else:
                log.warning("Did not promote %s %s. %s", name, trained.version, trained.refusal)
        except KinflowError as error:
            log.warning("The %s job gave nothing. %s", name, error)
        except Exception as error:  # the old model serves on, and ingestion must too
            log.exception("The %s job failed: %s", name, error)
        self._attempts[name], self._is_saved = attempt, False
