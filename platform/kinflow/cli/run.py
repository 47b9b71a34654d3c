"""`kinflow run`."""

from contextlib import closing, nullcontext
from dataclasses import replace
from typing import Annotated

import typer

from kinflow.cli.live_sources import check_registry, jetstream_url, reachable_jetstream
from kinflow.cli.options import HomeOption, JsonOption, KafkaOption, open_home
from kinflow.cli.status import status
from kinflow.home import DEFAULT_HOME
from kinflow_streams.errors import KinflowError


def run(
    kafka: KafkaOption = None,
    topic: Annotated[list[str] | None, typer.Option(help="A topic to read. Repeat it for more.")] = None,
    jetstream: Annotated[str | None, typer.Option(metavar="HOST", help="A Bluesky Jetstream server to read.")] = None,
    start: Annotated[
        str | None, typer.Option("--from", metavar="TIME", help="Where to start partitions that were not read before.")
    ] = None,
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
    from kinflow.cli.progress import counting_events, working
    from kinflow.pipeline.plan import Plan
    from kinflow.reached import first_contact, reached_kafka
    from kinflow.service import stream
    from kinflow.sources import kafka_options
    from kinflow_streams.decoding.times import parse_past_time
    from kinflow_streams.journal.journal import Journal
    from kinflow_streams.sources.kafka_topics import KafkaTopics

    opened, settings = open_home(home)
    servers, topics = kafka or settings.kafka.servers, topic or settings.kafka.topics
    jetstream = jetstream or jetstream_url(settings)
    if bool(servers) != bool(topics) or (start and not (servers or jetstream)):
        raise KinflowError("Reading Kafka needs both --kafka and --topic.")
    options, unread = None, 0
    if servers:
        options = kafka_options(settings, servers, topics)
        options = replace(options, accept_gap=accept_gap, start=parse_past_time(start) if start else None)
        with first_contact(reached_kafka(opened, options), is_endless=not until_idle), working("Reaching Kafka"):
            check_registry(options)
            with closing(KafkaTopics(options, Journal(opened.journal).progress.positions)) as reached:
                unread = reached.unread() if until_idle else 0
        options = replace(options, outlasts_outages=not until_idle)
    live = reachable_jetstream(opened, jetstream, start, accept_gap, not until_idle) if jetstream else None
    with counting_events(opened, "Catching up", unread or None) if until_idle else nullcontext():
        stream(Plan(opened, settings, options, is_endless=not until_idle, jetstream=live))
    status(home, as_json)
