"""The commands, and how their failures are shown."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from kinflow.cli import (
    backup,
    dead_letters,
    demo,
    erase,
    evaluate,
    export,
    feast,
    get,
    ingest,
    init,
    models,
    paradox,
    run,
    serve,
    simulate,
    status,
    tags,
    train,
    verify,
)
from kinflow.cli.remote import submittable
from kinflow_streams.errors import KinflowError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in (
    demo.demo,
    init.init,
    submittable(run.run),
    serve.serve,
    submittable(ingest.ingest),
    dead_letters.dead_letters,
    submittable(train.train),
    train.refresh,
    paradox.paradox,
    export.export,
    erase.erase,
    verify.verify,
    backup.backup,
    status.status,
    simulate.simulate,
):
    app.command()(command)
app.add_typer(evaluate.app, name="evaluate")
app.add_typer(feast.app, name="feast")
app.add_typer(get.app, name="get")
app.add_typer(models.app, name="models")
app.add_typer(tags.app, name="tags")


@app.callback()
def kinflow(home: Annotated[Path | None, typer.Option(help="The folder that holds kinflow's state.")] = None) -> None:
    """A streaming feature platform for social networks."""
    if home:
        os.environ["KINFLOW_HOME"] = str(home)


def main() -> None:
    try:
        app()
    except (KinflowError, OSError) as error:
        from kinflow.logs import failure_line

        sys.exit(failure_line(error))
