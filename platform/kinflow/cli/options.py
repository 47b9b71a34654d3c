"""What the commands share."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import msgspec
import typer

from kinflow.home import Home

if TYPE_CHECKING:
    from kinflow.settings import Settings
    from kinflow_streams.sources.kafka_options import KafkaOptions

DEFAULT_HOME = Path(".kinflow")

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
    log_to_terminal()
    return home, settings


def kafka_options(settings: "Settings", servers: str, topics: list[str], accept_gap: bool = False) -> "KafkaOptions":
    from kinflow_streams.sources.kafka_options import KafkaOptions

    kafka = settings.kafka
    return KafkaOptions(
        servers,
        list(dict.fromkeys(topics)),
        kafka.types,
        settings.gender_codes,
        kafka.group,
        kafka.api_version,
        kafka.timeout_seconds,
        accept_gap,
    )


def print_json(result: Any) -> None:
    sys.stdout.write(msgspec.json.encode(result).decode() + "\n")
