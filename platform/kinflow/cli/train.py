"""`kinflow train` and `kinflow refresh`."""

from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from kinflow.cli.options import HomeOption, JsonOption, open_home, print_json
from kinflow.home import DEFAULT_HOME, Home
from kinflow.promotion import Trained
from kinflow_streams.errors import KinflowError
from kinflow_streams.locks import is_locked
from kinflow_training.job import TooLittleDataError, yield_to_ingestion
from kinflow_training.recipes import RECIPES, check_recipe
from kinflow_training.registry import Card, Registry

if TYPE_CHECKING:
    from kinflow.settings import Settings

_RECIPE_HELP = " ".join(f"For {model}: {', '.join(names)}." for model, names in RECIPES.items())


class Model(StrEnum):
    demographics = "demographics"
    hashtags = "hashtags"


class Refreshed(StrEnum):
    text = "text"
    paradox = "paradox"


def train(
    model: Annotated[Model | None, typer.Argument(help="By default, each model that the data allows.")] = None,
    recipe: Annotated[str, typer.Option(metavar="NAME", help=_RECIPE_HELP)] = "default",
    balanced: Annotated[bool, typer.Option("--balanced", help="Train networks on as many women as men.")] = False,
    dimensions: Annotated[int | None, typer.Option(min=2, max=1024, help="Of the tag vectors.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Promote it even if it fails the gate.")] = False,
    home: HomeOption = DEFAULT_HOME,
    as_json: JsonOption = False,
) -> None:
    """Train with Ray Train. A version that passes the gate is promoted, and published to Feast."""
    Home(home).require()
    models = [each.value for each in Model if each == model or (not model and recipe in RECIPES[each.value])]
    check_recipe(models[0] if models else Model.demographics.value, recipe)
    opened, settings = open_home(home)
    settings.training.balanced |= balanced
    settings.training.dimensions = dimensions or settings.training.dimensions
    _report(trained := run_jobs(opened, settings, models, recipe, force), as_json)
    if not any(Registry(opened.models).promoted(each.model) for each in trained):
        raise typer.Exit(1)


def refresh(table: Refreshed, home: HomeOption = DEFAULT_HOME, as_json: JsonOption = False) -> None:
    """Do now what `run` does on schedule: score users' current text, or recompute `user_paradox`."""
    Home(home).require()
    _report(run_jobs(*open_home(home), [table.value]), as_json)


def run_jobs(
    home: Home, settings: "Settings", names: list[str], recipe: str = "default", force: bool = False
) -> list[Trained]:
    """A job with too little data is passed over, unless that leaves none."""
    from kinflow.cli.progress import estimating
    from kinflow.embedded_ray import embedded_ray
    from kinflow.retraining import retrain
    from kinflow.session import with_pipeline

    if is_locked(home.run_lock):  # starting a Ray of its own would delay that pipeline's epochs
        yield_to_ingestion()
    cards, refusals = [], []

    def run_each() -> None:
        for name in names:
            try:
                cards.append(retrain(home, settings, name, recipe, force))
            except TooLittleDataError as error:
                refusals.append(f"{name}: {error}")

    with estimating(home, f"Working on {' and '.join(names)}", names), embedded_ray():
        with_pipeline(home, settings, run_each)
    if not cards:
        raise KinflowError("\n".join(refusals))
    for refusal in refusals:
        typer.echo(f"Passed over {refusal}", err=True)
    return cards


def describe(card: Trained) -> str:
    title = f"{'Promoted' if card.promoted else 'Did not promote'} {card.model} {card.version} ({card.recipe})"
    return "\n".join([title, *figures(card), *filter(None, [card.refusal])])


def figures(card: Card) -> list[str]:
    metrics = [
        f"  {name.replace('_', ' ')}: {value:,.{0 if isinstance(value, int) else 3}f}"
        for name, value in card.metrics.items()
    ]
    return metrics + [f"  {'passed' if check.passed else 'failed'}: {check}" for check in card.checks]


def _report(cards: list[Trained], as_json: bool) -> None:
    if as_json:
        print_json({card.model: card for card in cards})
    else:
        typer.echo("\n".join(map(describe, cards)))
