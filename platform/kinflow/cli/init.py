"""`kinflow init`."""

from importlib.resources import files
from pathlib import Path
from typing import Annotated

import typer

from kinflow_streams.errors import KinflowError


def init(show: Annotated[bool, typer.Option("--print", help="Print it instead.")] = False) -> None:
    """Write a kinflow.toml here, with every setting explained and commented out."""
    template, path = (files("kinflow") / "kinflow.toml").read_text(encoding="utf-8"), Path("kinflow.toml")
    if show:
        typer.echo(template, nl=False)
        return
    if path.exists():
        raise KinflowError(f"{path} exists already. `kinflow init --print` shows a new one.")
    path.touch(mode=0o600)  # it may come to hold passwords
    path.write_text(template, encoding="utf-8")
    typer.echo(f"Wrote {path}. Uncomment what you want to change.")
