"""`kinflow run`."""

from typing import Annotated

import typer

from kinflow.cli.options import DEFAULT_HOME, HomeOption, JsonOption, KafkaOption, kafka_options, open_home
from kinflow.cli.status import status
from kinflow_streams.errors import KinflowError


def run(
    kafka: KafkaOption = None,
    topic: Annotated[list[str] | None, typer.Option(help="A topic to read. Repeat it for more.")] = None,
    until_idle: Annotated[
        bool, typer.Option("--until-idle", help="Do not retrain, and exit at the end of the topics.")
    ] = False,
    accept_gap: Annotated[
        bool, typer.Option("--accept-gap", help="Go on even if Kafka has lost unread records.")
    ] = False,
    home: HomeOption = DEFAULT_HOME,
    as_json: JsonOption = False,
) -> None:
    """Ingest from Kafka, publish to Feast, and retrain on schedule."""
    from kinflow.pipeline.plan import Plan
    from kinflow.service import stream
    from kinflow_streams.decoding.event_types import check_event_type

    opened, settings = open_home(home)
    servers, topics = kafka or settings.kafka.servers, topic or settings.kafka.topics
    if bool(servers) != bool(topics):
        raise KinflowError("Reading Kafka needs both --kafka and --topic.")
    for type_name in settings.kafka.types.values():
        check_event_type(type_name)
    options = kafka_options(settings, servers, topics, accept_gap) if servers else None
    stream(Plan(opened, settings, options, is_endless=not until_idle))
    status(home, as_json)
