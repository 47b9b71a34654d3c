"""`kinflow simulate`."""

from pathlib import Path
from typing import Annotated

import typer

from kinflow.cli.options import HomeOption, JsonOption, KafkaOption, print_json
from kinflow.home import DEFAULT_HOME, Home
from kinflow_streams import clock
from kinflow_streams.errors import KinflowError


def simulate(
    file: Annotated[Path | None, typer.Argument(help="A new .jsonl, .jsonl.gz or .parquet file.")] = None,
    kafka: KafkaOption = None,
    topic: Annotated[str, typer.Option(help="The topic to write to.")] = "simulated",
    users: Annotated[int, typer.Option(min=2)] = 10_000,
    follows: Annotated[int, typer.Option(min=0, help="Follows in place before the mixed events.")] = 0,
    events: Annotated[
        int, typer.Option(min=0, help="Mixed events: follows, posts, likes and their undoing.")
    ] = 100_000,
    labelled: Annotated[float, typer.Option(min=0, max=1, help="The share of users who declare gender and age.")] = 0.1,
    tags: Annotated[int, typer.Option(min=1, help="The most distinct tags.")] = 20_000,
    rate: Annotated[
        float | None,
        typer.Option(min=0.01, help="Events a second, dated from now. By default, last week's at full speed."),
    ] = None,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    home: HomeOption = DEFAULT_HOME,
    as_json: JsonOption = False,
) -> None:
    """Write a simulated network's events to a file or to Kafka."""
    from kinflow.cli.progress import counted
    from kinflow.settings import load_settings
    from kinflow.sources import kafka_options
    from kinflow_streams.simulator.outputs import paced, write_file, write_kafka
    from kinflow_streams.simulator.simulation import Scenario, Simulation

    if bool(file) == bool(kafka):
        raise KinflowError("Give either a file or --kafka.")
    if file and file.exists():
        raise KinflowError(f"{file} exists already. Remove it, or choose another name.")
    scenario = Scenario(users, follows, events, labelled, tags, seed)
    tables = counted(
        paced(Simulation(scenario, clock.now(), clock.SECOND / rate), rate)
        if rate
        else Simulation.of_last_week(scenario),
        "Simulating",
        scenario.size,
    )
    if file:
        write_file(tables, file)
    elif kafka:
        write_kafka(tables, kafka_options(load_settings(Home(home).folder), kafka, [topic]))
    if as_json:
        print_json({"simulated": True, "events": scenario.size, "users": users, "to": str(file or topic)})
    else:
        typer.echo(f"Wrote {scenario.size:,} simulated events of {users:,} simulated users to {file or topic}.")
