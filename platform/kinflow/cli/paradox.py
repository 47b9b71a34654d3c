"""`kinflow paradox`."""

from pathlib import Path
from typing import Annotated

import msgspec
import typer

from kinflow.cli.options import HomeOption, JsonOption, open_home, print_json
from kinflow.cli.train import run_jobs
from kinflow.home import DEFAULT_HOME, Home
from kinflow_features.paradox.measures import MEASURES, SIDES, STATISTICS
from kinflow_training.registry import PARADOX, Registry


def paradox(
    chart: Annotated[Path, typer.Option(help="Where to draw the two charts: a .png, .svg or .pdf file.")] = Path(
        "paradox.png"
    ),
    home: HomeOption = DEFAULT_HOME,
    as_json: JsonOption = False,
) -> None:
    """Measure the friendship paradox, draw it, and publish `user_paradox`."""
    from kinflow.cli.display import print_table
    from kinflow.reports.pictures import check_picture, draw_paradox
    from kinflow_training.paradox_job import read_report

    Home(home).require()
    check_picture(chart)
    opened, settings = open_home(home)
    (card,) = run_jobs(opened, settings, [PARADOX])
    report = read_report(Registry(opened.models).folder(PARADOX, card.version))
    draw_paradox(report.paradox, chart)
    if as_json:
        print_json(report)
        return
    print_table(
        ["network", ""],
        ([name.replace("_", " "), value] for name, value in msgspec.structs.asdict(report.network).items()),
    )
    typer.echo("\nThe share of users who have less than the mean (weak) or median (strong) of their")
    shares = {(each.measure, each.side, each.statistic): each.share for each in report.paradox}
    columns = [(side, statistic) for side in SIDES for statistic in STATISTICS]
    rows = ([measure.replace("_", " "), *(shares[measure, *column] for column in columns)] for measure in MEASURES)
    print_table(["", *(f"{side}, {statistic}" for side, statistic in columns)], rows)
    typer.echo(f"\nThe charts are in {chart}.")
