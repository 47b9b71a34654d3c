"""How much a home has ingested, and which models are serving."""

from datetime import UTC, datetime
from typing import Any

from kinflow.home import Home
from kinflow_streams.clock import SECOND
from kinflow_streams.journal.journal import Journal
from kinflow_streams.journal.records import Progress
from kinflow_streams.locks import is_locked
from kinflow_streams.places import count_waiting_letters
from kinflow_training.registry import Registry


def status_of(home: Home) -> dict[str, Any]:
    progress = Journal(home.journal).progress if home.journal.exists() else Progress()
    summary = {
        "home": str(home.folder),
        "running": is_locked(home.run_lock),
        "events": progress.events,
        "rejected": count_waiting_letters(progress),
        "commit": progress.commit,
        "committed_at": _moment(progress.at),
        "unpurged_since": _moment(progress.unpurged_since),
    }
    offsets = {
        place.removeprefix("kafka:"): at
        for place, at in sorted(progress.positions.items())
        if place.startswith("kafka:")
    }
    models = Registry(home.models).promotions()
    return {**summary, "offsets": offsets, "models": models}


def _moment(micros: int | None) -> str | None:
    return datetime.fromtimestamp(micros / SECOND, UTC).isoformat(timespec="seconds") if micros else None
