"""`kinflow status`."""

import typer

from kinflow.cli.options import HomeOption, JsonOption, print_json
from kinflow.home import DEFAULT_HOME, Home
from kinflow.status import status_of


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
