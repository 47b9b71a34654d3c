"""`kinflow status`."""

from datetime import UTC, datetime

import typer

from kinflow.cli.options import DEFAULT_HOME, HomeOption, JsonOption, print_json
from kinflow.home import Home
from kinflow.locks import is_locked
from kinflow_streams.clock import SECOND
from kinflow_streams.journal.journal import Journal
from kinflow_streams.journal.records import Progress
from kinflow_streams.places import count_waiting_letters
from kinflow_training.registry import Registry


def status(home: HomeOption = DEFAULT_HOME, as_json: JsonOption = False) -> None:
    """Show how much has been ingested, and which models are serving."""
    opened = Home(home)
    progress = Journal(opened.journal).progress if opened.journal.exists() else Progress()
    last = datetime.fromtimestamp(progress.at / SECOND, UTC).isoformat(timespec="seconds") if progress.commit else None
    summary = {
        "home": str(opened.folder),
        "running": is_locked(opened.run_lock),
        "events": progress.events,
        "rejected": count_waiting_letters(progress),
        "commit": progress.commit,
        "committed_at": last,
    }
    offsets = {
        place.removeprefix("kafka:"): at
        for place, at in sorted(progress.positions.items())
        if place.startswith("kafka:")
    }
    models = Registry(opened.models).promotions()
    if as_json:
        print_json({**summary, "offsets": offsets, "models": models})
        return
    for name, value in {**summary, **models}.items():
        typer.echo(f"{name:14}{'-' if value is None else value}")
