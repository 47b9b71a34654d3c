"""What the commands share."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import msgspec
import typer

from kinflow.home import Home

if TYPE_CHECKING:
    from kinflow.settings import Settings

HomeOption = Annotated[
    Path, typer.Option("--home", envvar="KINFLOW_HOME", help="The folder that holds kinflow's state.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
KafkaOption = Annotated[
    str | None, typer.Option("--kafka", metavar="HOST:PORT", help="Kafka brokers, separated by commas.")
]


def open_home(folder: Path) -> tuple[Home, "Settings"]:
    """For a command that may write: creates the home, and sends the libraries' messages to its log."""
    from kinflow.logs import log_to_file, log_to_terminal
    from kinflow.settings import load_settings

    home = Home(folder)
    settings = load_settings(home.folder)
    home.create()
    log_to_file(home.log)
    log_to_terminal(settings.monitoring.log_format)
    settings.name_recalled()
    return home, settings


def print_json(result: Any) -> None:
    sys.stdout.write(msgspec.json.encode(result).decode() + "\n")
