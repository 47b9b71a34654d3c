"""`kinflow demo`."""

import shlex
import time
import uuid
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from kinflow.cli import get, tags
from kinflow.cli.options import HomeOption, KafkaOption, kafka_options, open_home
from kinflow.cli.train import Model, describe, run_jobs
from kinflow.home import Home
from kinflow.inbox import Inbox, Ingest
from kinflow_streams.errors import KinflowError
from kinflow_streams.journal.journal import Journal
from kinflow_streams.sources.file_request import FileRequest

if TYPE_CHECKING:
    from kinflow.settings import Settings


def demo(kafka: KafkaOption = None, home: HomeOption = Path(".kinflow-demo")) -> None:
    """Simulate a network, stream it, train, and show lookups and recommendations."""
    from kinflow.embedded_ray import embedded_ray

    opened, settings = open_home(home)
    mark = opened.folder / "SIMULATED"
    if Journal(opened.journal).progress.events and not mark.exists():
        raise KinflowError(f"{opened.folder} holds events of your own. Give the demo another --home.")
    mark.write_text("This home holds simulated data, written by `kinflow demo`.\n")
    with embedded_ray():
        shown = _stream(opened, settings, kafka)
        _heading("Training with Ray Train")
        cards = run_jobs(opened, settings, [model.value for model in Model])
    typer.echo("\n".join(map(describe, cards)))
    _heading("Two simulated users in Feast: one declared a gender and an age, and one did not")
    get.show(opened, "user_id", shown)
    _heading("Tags recommended for #travel #beach")
    tags.recommend(["travel", "beach"], 5, home=home)
    typer.echo(f"\nTry more: kinflow get hashtag travel --home {shlex.quote(str(home))}")


def _stream(home: Home, settings: "Settings", kafka: str | None) -> list[str]:
    """Returns a user with labels and one without."""
    from kinflow.cli.display import counting_events, working
    from kinflow.pipeline.plan import Plan
    from kinflow.service import stream
    from kinflow.session import with_pipeline
    from kinflow_streams.simulator.outputs import write_file, write_kafka
    from kinflow_streams.simulator.simulation import Scenario, Simulation

    scenario = Scenario(users=3000, events=45_000, labelled=0.3, tags=1000)
    file = home.folder / "simulated.jsonl"
    options = kafka_options(settings, kafka, [f"kinflow-simulated-{uuid.uuid4().hex[:8]}"]) if kafka else None
    _heading(f"Streaming {scenario.size:,} simulated events of {scenario.users:,} simulated users")
    with working("Simulating"):
        if options:
            write_kafka(Simulation.of_last_week(scenario), options)
        else:
            write_file(Simulation.of_last_week(scenario), file)
    started = time.monotonic()
    with counting_events(home, "Streaming", scenario.size):
        if options:
            stream(Plan(home, settings, options))
        else:
            with_pipeline(home, settings, lambda: Inbox(home.inbox).ask(Ingest(FileRequest([str(file)]))))
    way = f"the Kafka topic {options.topics[0]}" if options else "a file"
    typer.echo(f"From {way} to Feast in {time.monotonic() - started:.0f} s, start-up included.")
    labelled = set(next(Simulation.of_last_week(scenario).history())["user"])
    return [min(labelled), min({f"sim{n}" for n in range(scenario.users)} - labelled)]


def _heading(text: str) -> None:
    typer.secho(f"\n{text}", bold=True)
