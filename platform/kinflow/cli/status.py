"""`kinflow status`."""

from datetime import UTC, datetime
from typing import Any

import typer

from kinflow.cli.options import DEFAULT_HOME, HomeOption, JsonOption, print_json
from kinflow.home import Home
from kinflow_streams.clock import SECOND
from kinflow_streams.journal.journal import Journal
from kinflow_streams.journal.records import Progress
from kinflow_streams.locks import is_locked
from kinflow_streams.places import count_waiting_letters
from kinflow_training.registry import Registry


def status_of(opened: Home) -> dict[str, Any]:
    progress = Journal(opened.journal).progress if opened.journal.exists() else Progress()
    summary = {
        "home": str(opened.folder),
        "running": is_locked(opened.run_lock),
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
    models = Registry(opened.models).promotions()
    return {**summary, "offsets": offsets, "models": models}


def status(home: HomeOption = DEFAULT_HOME, as_json: JsonOption = False) -> None:
    """Show how much has been ingested, and which models are serving."""
    summary = status_of(Home(home))
    if as_json:
        print_json(summary)
        return
    del summary["offsets"]
    models = summary.pop("models")
    for name, value in {**summary, **models}.items():
        typer.echo(f"{name:16}{'-' if value is None else value}")


def _moment(micros: int | None) -> str | None:
    return datetime.fromtimestamp(micros / SECOND, UTC).isoformat(timespec="seconds") if micros else None
