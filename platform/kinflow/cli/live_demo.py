"""The end of `kinflow demo` on a terminal: a running pipeline with simulated traffic, to watch in the console."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import polars as pl
import typer

from kinflow.api.background import serving_http
from kinflow.console import console_url
from kinflow.home import Home
from kinflow.inbox import Inbox, Ingest
from kinflow.pipeline.plan import Plan
from kinflow.service import stream
from kinflow.settings import Settings
from kinflow_streams import clock
from kinflow_streams.background import in_background
from kinflow_streams.errors import KinflowError
from kinflow_streams.simulator.outputs import paced, write_file, write_kafka
from kinflow_streams.simulator.simulation import Scenario, Simulation
from kinflow_streams.sources.file_request import FileRequest
from kinflow_streams.sources.kafka_options import KafkaOptions

log = logging.getLogger(__name__)

_RATE, _MINUTES = 50, 15  # it ends, so that a forgotten demo does not grow for days


def stay_up(home: Home, settings: Settings, scenario: Scenario, kafka: KafkaOptions | None, user: str) -> None:
    """Until Ctrl-C. Nothing is retrained meanwhile."""
    more = Simulation(replace(scenario, events=_RATE * 60 * _MINUTES), clock.now(), clock.SECOND / _RATE)
    quiet = settings.model_copy(deep=True)
    quiet.http.enabled = False  # it is started here, to learn its address
    quiet.training.every_hours = quiet.training.text_every_hours = quiet.training.paradox_every_hours = 0
    with serving_http(home, settings.http) as server:
        if not server:
            return
        typer.echo(f"The second user is at {console_url(server)}#user?id={user}")
        typer.echo(f"{_RATE} more simulated events arrive each second, for {_MINUTES} minutes. Ctrl-C ends the demo.")
        in_background(lambda: _send(home, paced(more.traffic(), _RATE), kafka))
        stream(Plan(home, quiet, kafka, is_endless=True))


def _send(home: Home, pieces: Iterator[pl.DataFrame], kafka: KafkaOptions | None) -> None:
    file = home.folder / "simulated-live.jsonl"
    try:
        if kafka:
            write_kafka(pieces, kafka)
        while some := list(islice(pieces, _RATE // 2)):
            write_file([pl.concat(some)], file)
            Inbox(home.inbox).ask(Ingest(FileRequest([str(file)])))
    except KinflowError as error:
        log.warning("The simulated traffic has stopped. %s", error)
