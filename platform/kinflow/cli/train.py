"""`kinflow train` and `kinflow refresh`."""

from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from kinflow.cli.options import DEFAULT_HOME, HomeOption, JsonOption, open_home, print_json
from kinflow.home import Home
from kinflow_streams.errors import KinflowError
from kinflow_training.job import TooLittleDataError
from kinflow_training.recipes import RECIPES, check_recipe
from kinflow_training.registry import Card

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
    home: HomeOption = DEFAULT_HOME,
    as_json: JsonOption = False,
) -> None:
    """Train with Ray Train, validate, promote, and publish to Feast."""
    Home(home).require()
    models = [each.value for each in Model if each == model or (not model and recipe in RECIPES[each.value])]
    check_recipe(models[0] if models else Model.demographics.value, recipe)
    opened, settings = open_home(home)
    settings.training.balanced |= balanced
    settings.training.dimensions = dimensions or settings.training.dimensions
    _report(run_jobs(opened, settings, models, recipe), as_json)


def refresh(table: Refreshed, home: HomeOption = DEFAULT_HOME, as_json: JsonOption = False) -> None:
    """Do now what `run` does on schedule: score users' current text, or recompute `user_paradox`."""
    Home(home).require()
    _report(run_jobs(*open_home(home), [table.value]), as_json)


def run_jobs(home: Home, settings: "Settings", names: list[str], recipe: str = "default") -> list[Card]:
    """A job with too little data is passed over, unless that leaves none."""
    from kinflow.cli.display import working
    from kinflow.embedded_ray import embedded_ray
    from kinflow.retraining import retrain
    from kinflow.session import with_pipeline

    cards, refusals = [], []

    def run_each() -> None:
        for name in names:
            try:
                cards.append(retrain(home, settings, name, recipe))
            except TooLittleDataError as error:
                refusals.append(f"{name}: {error}")

    with working(f"Working on {' and '.join(names)}"), embedded_ray():
        with_pipeline(home, settings, run_each)
    if not cards:
        raise KinflowError("\n".join(refusals))
    for refusal in refusals:
        typer.echo(f"Passed over {refusal}", err=True)
    return cards


def describe(card: Card) -> str:
    figures = (
        f"  {name.replace('_', ' ')}: {value:,.{0 if isinstance(value, int) else 3}f}"
        for name, value in card.metrics.items()
    )
    return "\n".join([f"Promoted {card.model} {card.version} ({card.recipe})", *figures])


def _report(cards: list[Card], as_json: bool) -> None:
    if as_json:
        print_json({card.model: card for card in cards})
    else:
        typer.echo("\n".join(map(describe, cards)))
