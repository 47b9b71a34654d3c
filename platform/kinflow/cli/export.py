"""`kinflow export`."""

import gc
import signal
import sys
from pathlib import Path
from typing import Annotated

import typer

from kinflow.cli.options import HomeOption, JsonOption, print_json
from kinflow.home import DEFAULT_HOME, Home
from kinflow.signals import stopping_with
from kinflow_streams.errors import KinflowError


def export(
    view: Annotated[str, typer.Argument(help="Such as user_demographics.")],
    file: Annotated[Path | None, typer.Argument(help="A .parquet or .csv file to write.")] = None,
    where: Annotated[
        str | None, typer.Option(help="A SQL condition on any features of the view's entity: 'followers > 100'.")
    ] = None,
    columns: Annotated[
        str | None, typer.Option(help="Features to write after the id, from any view of its entity, with commas.")
    ] = None,
    count: Annotated[bool, typer.Option("--count", help="Only count the rows.")] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the file if it exists.")] = False,
    raw: Annotated[bool, typer.Option("--raw", help="CSV for programs, without the guards for spreadsheets.")] = False,
    home: HomeOption = DEFAULT_HOME,
    as_json: JsonOption = False,
) -> None:
    """Write a view's current rows as Parquet or CSV, or count them."""
    if count == (file is not None):
        raise KinflowError("Give either a FILE to write, or --count, which writes none.")
    from kinflow.cli.progress import estimating
    from kinflow.export import files
    from kinflow.export.audience import Audience
    from kinflow.queries import Queries
    from kinflow_features.serving.home_views import views_of
    from kinflow_features.serving.references import view_named

    chosen = None if columns is None else columns.replace(",", " ").split()
    views = views_of(Home(home).feast)
    audience = Audience(view_named(view, views), [] if count else chosen, where, views)
    batches = audience.batches(Queries(home).lookup)
    gc.freeze()  # or each batch's many small objects set off a collection over all that was imported
    removing_the_draft = stopping_with(lambda: sys.exit(128 + signal.SIGTERM), [signal.SIGTERM])
    try:
        with removing_the_draft, estimating(Home(home), f"Reading {view}", ["export"]):
            rows = files.write(file, audience.schema, batches, overwrite, raw) if file else sum(map(len, batches))
    finally:
        gc.unfreeze()
    if as_json:
        print_json({"rows": rows, "file": file and str(file)})
    else:
        typer.echo(f"Wrote {rows:,} {'row' if rows == 1 else 'rows'} to {file}." if file else rows)
