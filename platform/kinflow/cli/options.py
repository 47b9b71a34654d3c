"""What the commands share."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import msgspec
import typer

from kinflow.home import Home
from kinflow_streams.errors import KinflowError
from kinflow_streams.mapping import FIELDS, SourceMapping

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
    log_to_terminal(settings.monitoring.log_format)
    return home, settings


def source_mappings(settings: "Settings") -> list[SourceMapping]:
    from kinflow.own import own_names
    from kinflow_streams.decoding.event_types import check_event_type

    own = own_names(settings.own)
    mappings = [SourceMapping(**source.model_dump(exclude={"url"})) for source in settings.sources if not source.url]
    mappings += [SourceMapping(topic=topic, type=name) for topic, name in settings.kafka.types.items()]
    for mapping in mappings:
        if not (mapping.topic or mapping.files):
            raise KinflowError(
                "Setting `sources`: each needs a `topic` or `files`, or Jetstream's `url`, to say what it is for."
            )
        if unknown := sorted(mapping.fields.keys() - {*FIELDS, *(own.kept if own else ())}):
            raise KinflowError(
                f"Setting `sources.fields`: there is no field {unknown[0]!r}. "
                f'Put one of {", ".join(FIELDS)} on the left, as in user = "actor.id".'
            )
        for name in (*filter(None, [mapping.type]), *mapping.types.values()):
            check_event_type(name, settings.own.events)
    return mappings + [SourceMapping("*", "*", own=own)] * bool(own)


def kafka_options(settings: "Settings", servers: str, topics: list[str]) -> "KafkaOptions":
    from kinflow_streams.sources.kafka_options import KafkaOptions

    kafka = settings.kafka
    return KafkaOptions(
        servers,
        list(dict.fromkeys(topics)),
        source_mappings(settings),
        settings.gender_codes,
        kafka.group,
        kafka.api_version,
        kafka.timeout_seconds,
        registry=settings.schema_registry.client(),
        security=kafka.security(),
    )


def print_json(result: Any) -> None:
    sys.stdout.write(msgspec.json.encode(result).decode() + "\n")
