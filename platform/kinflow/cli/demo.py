"""`kinflow demo`."""

import shlex
import sys
import time
import uuid
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kinflow.cli import get, tags
from kinflow.cli.options import HomeOption, KafkaOption, open_home
from kinflow.cli.train import Model, describe, run_jobs
from kinflow.console import console_url
from kinflow.home import Home
from kinflow.inbox import Inbox, Ingest
from kinflow_streams.errors import KinflowError
from kinflow_streams.journal.journal import Journal
from kinflow_streams.sources.file_request import FileRequest
from kinflow_training.registry import PARADOX

if TYPE_CHECKING:
    from kinflow.settings import Settings
    from kinflow_streams.simulator.simulation import Scenario
    from kinflow_streams.sources.kafka_options import KafkaOptions

_STAY_HELP = "Go on streaming, and serve the console until Ctrl-C. By default it does so on a terminal."


def demo(
    kafka: KafkaOption = None,
    stay: Annotated[bool | None, typer.Option("--stay/--no-stay", help=_STAY_HELP)] = None,
    home: HomeOption = Path(".kinflow-demo"),
) -> None:
    """Simulate a network, stream it, train, and show lookups, recommendations and the console."""
    from kinflow.cli.live_demo import stay_up
    from kinflow.embedded_ray import embedded_ray
    from kinflow.sources import kafka_options
    from kinflow_streams.simulator.simulation import Scenario

    opened, settings = open_home(home)
    if Journal(opened.journal).progress.events and not opened.simulated_mark.exists():
        raise KinflowError(f"{opened.folder} holds events of your own. Give the demo another --home.")
    opened.simulated_mark.write_text("This home holds simulated data, written by `kinflow demo`.\n")
    scenario = Scenario(users=3000, events=45_000, labelled=0.3, tags=1000)
    options = kafka_options(settings, kafka, [f"kinflow-simulated-{uuid.uuid4().hex[:8]}"]) if kafka else None
    with embedded_ray():
        shown = _stream(opened, settings, scenario, options)
        _heading("Training with Ray Train")
        cards = run_jobs(opened, settings, [model.value for model in Model])
        typer.echo("\n".join(map(describe, cards)))
        _heading("Two simulated users in Feast: one declared a gender and an age, and one did not")
        get.show(opened, "user_id", shown)
        _heading("Tags recommended for #travel #beach")
        tags.recommend(["travel", "beach"], 5, home=home)
        at_home = f"--home {shlex.quote(str(home))}"
        typer.echo(f"\nTry more: kinflow get hashtag travel {at_home}")
        _heading("The console")
        run_jobs(opened, settings, [PARADOX])  # only now, or its 52 features would swamp the lookups
        if sys.stdout.isatty() if stay is None else stay:
            stay_up(opened, settings, scenario, options, shown[1])
    address = console_url(f"http://localhost:{settings.http.port}")
    typer.echo(f"To see this home at {address}, run: kinflow serve {at_home}")


def _stream(home: Home, settings: "Settings", scenario: "Scenario", options: "KafkaOptions | None") -> list[str]:
    """Returns a user with labels, and one without who has links enough for the console to give its reasons."""
    from kinflow.cli.progress import counted, counting_events
    from kinflow.pipeline.plan import Plan
    from kinflow.service import stream
    from kinflow.session import with_pipeline
    from kinflow_streams.simulator.outputs import write_file, write_kafka
    from kinflow_streams.simulator.simulation import Simulation

    file = home.folder / "simulated.jsonl"
    _heading(f"Streaming {scenario.size:,} simulated events of {scenario.users:,} simulated users")
    tables = counted(Simulation.of_last_week(scenario), "Simulating", scenario.size)
    if options:
        write_kafka(tables, options)
    else:
        write_file(tables, file)
    started = time.monotonic()
    with counting_events(home, "Streaming", scenario.size):
        if options:
            stream(Plan(home, settings, options))
        else:
            with_pipeline(home, settings, lambda: Inbox(home.inbox).ask(Ingest(FileRequest([str(file)]))))
    way = f"the Kafka topic {options.topics[0]}" if options else "a file"
    typer.echo(f"From {way} to Feast in {time.monotonic() - started:.0f} s, start-up included.")
    labels, *traffic = Simulation.of_last_week(scenario)
    labelled = set(labels["user"])
    follows = Counter(user for events in traffic for user in events["follower"].drop_nulls() if user not in labelled)
    return [min(labelled), follows.most_common(1)[0][0]]


def _heading(text: str) -> None:
    typer.secho(f"\n{text}", bold=True)
