"""`kinflow train`."""

from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from kinflow.cli.options import DEFAULT_HOME, HomeOption, JsonOption, open_home, print_json
from kinflow.home import Home
from kinflow_streams.errors import KinflowError
from kinflow_training.registry import Card

if TYPE_CHECKING:
    from kinflow.settings import Settings


class Model(StrEnum):
    demographics = "demographics"
    hashtags = "hashtags"


def train(
    model: Annotated[Model | None, typer.Argument(help="By default, each model that the data allows.")] = None,
    recipe: Annotated[
        str | None, typer.Option(metavar="NAME", help="A way of training other than the default.")
    ] = None,
    home: HomeOption = DEFAULT_HOME,
    as_json: JsonOption = False,
) -> None:
    """Train with Ray Train, evaluate, promote, and publish to Feast."""
    from kinflow.cli.display import working
    from kinflow.embedded_ray import embedded_ray
    from kinflow.session import with_pipeline
    from kinflow_training.catalogue import check_recipe

    Home(home).require()
    if recipe and not model:
        raise KinflowError("--recipe needs a model: `kinflow train demographics` or `kinflow train hashtags`.")
    if recipe and model:
        check_recipe(model.value, recipe)
    opened, settings = open_home(home)
    models = [each.value for each in ([model] if model else Model)]
    with working("Training"), embedded_ray():
        cards = with_pipeline(opened, settings, lambda: train_each(opened, settings, models, recipe))
    if as_json:
        print_json({card.model: card for card in cards})
    else:
        typer.echo("\n".join(map(describe, cards)))


def train_each(home: Home, settings: "Settings", models: list[str], recipe: str | None = None) -> list[Card]:
    """A model with too little data is passed over, unless that leaves none."""
    from kinflow.retraining import retrain
    from kinflow_training.job import TooLittleDataError

    cards, refusals = [], []
    for model in models:
        try:
            cards.append(retrain(home, settings, model, recipe))
        except TooLittleDataError as error:
            refusals.append(f"{model} was not trained. {error}")
    if not cards:
        raise KinflowError("\n".join(refusals))
    for refusal in refusals:
        typer.echo(refusal, err=True)
    return cards


def describe(card: Card) -> str:
    metrics = ", ".join(
        f"{name} {value:,}" if isinstance(value, int) else f"{name} {value:.3f}" for name, value in card.metrics.items()
    )
    return f"Promoted {card.model} {card.version} ({card.recipe}): {metrics}"
