"""`kinflow backup`."""

from pathlib import Path
from typing import Annotated

import typer

from kinflow.cli.options import HomeOption, JsonOption, print_json
from kinflow.home import DEFAULT_HOME, Home


def backup(
    folder: Annotated[Path, typer.Argument(help="A new folder, outside the home.")],
    home: HomeOption = DEFAULT_HOME,
    as_json: JsonOption = False,
) -> None:
    """Copy the journal, the models and the history. To restore, copy the folder back and use it as the home."""
    from kinflow.backup import back_up
    from kinflow.cli.progress import estimating

    (opened := Home(home)).require()
    opened.create()
    with estimating(opened, "Copying", ["backup"]):
        progress = back_up(opened, folder.absolute())
    if as_json:
        print_json({"folder": str(folder.absolute()), "commit": progress.commit, "events": progress.events})
    else:
        typer.echo(f"Copied {progress.events:,} events, up to commit {progress.commit}, to {folder}.")
    if progress.unpurged_since:
        typer.echo("It holds erased users who are not purged yet. `kinflow erase --now` purges them.", err=True)
