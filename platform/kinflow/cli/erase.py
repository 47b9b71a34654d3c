"""`kinflow erase`."""

from pathlib import Path
from typing import Annotated

import typer

from kinflow.cli.options import HomeOption, JsonOption, open_home, print_json
from kinflow.home import DEFAULT_HOME, Home
from kinflow_streams.errors import KinflowError


def erase(
    users: Annotated[list[str] | None, typer.Argument(help="User ids.")] = None,
    file: Annotated[Path | None, typer.Option(help="An id on each line, or a table with a `user` column.")] = None,
    now: Annotated[bool, typer.Option("--now", help="Also wait until they are gone from every stored file.")] = False,
    home: HomeOption = DEFAULT_HOME,
    as_json: JsonOption = False,
) -> None:
    """Erase users for good: their rows, events, text and history. Later events that name them are dropped."""
    import polars as pl

    from kinflow.cli.progress import estimating
    from kinflow.inbox import Erase, Inbox
    from kinflow.session import with_pipeline
    from kinflow_streams.events import column_keys
    from kinflow_streams.journal.journal import Journal
    from kinflow_streams.locks import is_locked
    from kinflow_streams.sources.id_lists import read_ids

    Home(home).require()
    for user in users or []:
        if Path(user).is_file():
            raise KinflowError(f"{user} is a file. Use --file for the ids in it, or to list that very id.")
    ids = pl.Series([*(users or []), *(read_ids(file) if file else [])], dtype=pl.String).unique()
    if not len(ids) and not now:
        raise KinflowError("Name the users to erase, or give --file.")
    opened, settings = open_home(home)
    request = Erase(column_keys(ids, Journal(opened.journal).header.seed).tolist(), now)
    # With no pipeline running, this command loads one, which purges as it ends.
    stages = ["load", "erase", "purge"] if not is_locked(opened.run_lock) else ["erase", "purge"] if now else ["erase"]
    with estimating(opened, "Erasing", stages):
        with_pipeline(opened, settings, lambda: Inbox(opened.inbox).ask(request))
    is_purged = now or not Journal(opened.journal).progress.unpurged_since
    if as_json:
        print_json({"erased": len(ids), "purged": is_purged})
    else:
        rest = "and from every stored file" if is_purged else "now, and from stored files within `erase_within_hours`"
        typer.echo(f"Erased {len(ids):,} from the online store {rest}.")
