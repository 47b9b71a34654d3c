"""`kinflow evaluate`. It trains on part of the home's data, and promotes nothing."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from kinflow.cli.options import HomeOption, JsonOption, open_home, print_json
from kinflow.home import DEFAULT_HOME, Home
from kinflow_streams.errors import KinflowError
from kinflow_training.result_table import ResultTable

app = typer.Typer(no_args_is_help=True, help="Compare the papers' recipes and the defaults on your own data.")

_DIMENSIONS, _EPOCHS = [64, 128, 256], 50


@app.command()
def demographics(
    report: Annotated[Path, typer.Option(help="Where to write the HTML report.")] = Path("demographics.html"),
    home: HomeOption = DEFAULT_HOME,
    as_json: JsonOption = False,
) -> None:
    """The Tumblr paper's Tables I to V, with plots and error by degree and by group."""
    from kinflow.cli.progress import estimating
    from kinflow.embedded_ray import embedded_ray
    from kinflow.reports.demographics_report import render
    from kinflow.retraining import in_ray_task, with_job
    from kinflow_training.demographics.evaluation import evaluate

    Home(home).require()
    if report.is_dir() or not report.absolute().parent.is_dir():
        raise KinflowError(f"Cannot write {report}. Name a file in a folder that exists.")
    opened, settings = open_home(home)
    with estimating(opened, "Evaluating", ["evaluate-demographics"]), embedded_ray():
        evaluation = with_job(opened, settings, "evaluation", lambda job: in_ray_task(evaluate, job, opened, settings))
    report.write_text(render(evaluation), encoding="utf-8")
    _show(evaluation.tables, as_json)
    typer.echo(f"The report is in {report}.", err=as_json)


@app.command()
def hashtags(
    dimensions: Annotated[
        list[int] | None, typer.Option(min=2, max=1024, help="Repeat it for more.", show_default="64, 128, 256")
    ] = None,
    epochs: Annotated[int, typer.Option(min=1, help="For the bag of hashtags.")] = _EPOCHS,
    home: HomeOption = DEFAULT_HOME,
    as_json: JsonOption = False,
) -> None:
    """The Instagram paper's Table 6, under its own split and under a split by time."""
    from kinflow.cli.progress import estimating
    from kinflow_streams.journal.recovery import reading
    from kinflow_training.hashtags.evaluation import evaluate

    Home(home).require()
    opened, settings = open_home(home)
    dimensions = dimensions or _DIMENSIONS
    scale = len(dimensions) / len(_DIMENSIONS) * (1 + epochs / _EPOCHS) / 2
    with estimating(opened, "Evaluating", ["evaluate-hashtags"], scale), reading(opened.journal) as journal:
        tables = evaluate(journal, dimensions, epochs, settings.training.seed)
    _show(tables, as_json)


def _show(tables: Sequence[ResultTable], as_json: bool) -> None:
    from kinflow.cli.display import print_table

    if as_json:
        print_json({table.name: table.records() for table in tables})
        return
    for table in tables:
        typer.secho(table.title, bold=True)
        print_table([name.replace("_", " ") for name in table.columns], table.rows)
        typer.echo()
