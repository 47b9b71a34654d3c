"""`kinflow models`."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import msgspec
import typer

from kinflow.cli.options import HomeOption, JsonOption, open_home, print_json
from kinflow.cli.train import Model, figures
from kinflow.home import DEFAULT_HOME, Home
from kinflow.promotion import Promotion, stored_card
from kinflow_streams.locks import is_locked
from kinflow_training.registry import Card, Registry

app = typer.Typer(help="List the versions of the models, and choose which one serves.")

_MAIN_FIGURES = ("gender_auc", "age_accuracy", "tags")
VersionArgument = Annotated[str | None, typer.Argument(help="By default, the one that is serving.")]


@app.callback(invoke_without_command=True)
def models(context: typer.Context, home: HomeOption = DEFAULT_HOME, as_json: JsonOption = False) -> None:
    if not context.invoked_subcommand:
        list_versions(None, home, as_json)
    else:  # the options may come before the subcommand too
        context.default_map = {context.invoked_subcommand: {"home": home, "as_json": as_json}}


@app.command("list")
def list_versions(
    model: Annotated[Model | None, typer.Argument()] = None,
    home: HomeOption = DEFAULT_HOME,
    as_json: JsonOption = False,
) -> None:
    """Every stored version, oldest first. `kinflow models` alone does the same."""
    registry = _registry(home)
    cards = [card for each in Model if model in (each, None) for card in registry.cards(each.value)]
    if as_json:
        print_json([_record(registry, card) for card in cards])
    elif not cards:
        typer.echo("There are no models yet. Run `kinflow train`.")
    else:
        from kinflow.cli.display import print_table

        rows = (
            [card.model, card.version, card.recipe, _state(registry, card), *map(card.metrics.get, _MAIN_FIGURES)]
            for card in cards
        )
        print_table(["model", "version", "recipe", "state", *(name.replace("_", " ") for name in _MAIN_FIGURES)], rows)


@app.command()
def show(
    model: Model, version: VersionArgument = None, home: HomeOption = DEFAULT_HOME, as_json: JsonOption = False
) -> None:
    """A version's snapshot, settings, metrics and checks."""
    registry = _registry(home)
    card = stored_card(registry, model.value, version)
    if as_json:
        print_json(_record(registry, card))
        return
    snapshot = f"commit {card.commit:,}" + (f", {card.events:,} events" if card.events else "")
    settings = ", ".join(f"{name}={value}" for name, value in card.settings.items()) or "not recorded"
    title = f"{card.model} {card.version} ({card.recipe}): {_state(registry, card)}"
    typer.echo("\n".join([title, f"  snapshot: {snapshot}", f"  settings: {settings}", *figures(card)]))


@app.command()
def promote(model: Model, version: str, home: HomeOption = DEFAULT_HOME, as_json: JsonOption = False) -> None:
    """Serve this version, whatever the gate said of it, until a new one passes."""
    _choose(model, lambda promotion: promotion.promote(version), home, as_json)


@app.command()
def pin(
    model: Model, version: VersionArgument = None, home: HomeOption = DEFAULT_HOME, as_json: JsonOption = False
) -> None:
    """Serve this version until `unpin`. Scheduled training of the model pauses."""
    _choose(model, lambda promotion: promotion.pin(version), home, as_json)


@app.command()
def unpin(model: Model, home: HomeOption = DEFAULT_HOME, as_json: JsonOption = False) -> None:
    """Let new versions be promoted again."""
    _choose(model, Promotion.unpin, home, as_json)


@app.command()
def rollback(model: Model, home: HomeOption = DEFAULT_HOME, as_json: JsonOption = False) -> None:
    """Return to the version that served before, and pin it."""
    _choose(model, Promotion.roll_back, home, as_json)


def _choose(model: Model, choice: Callable[[Promotion], str], home: Path, as_json: bool) -> None:
    from kinflow.cli.progress import estimating
    from kinflow.session import with_pipeline

    registry, (opened, settings) = _registry(home), open_home(home)
    with estimating(opened, "Publishing", ["republish"] if is_locked(opened.run_lock) else ["load", "republish"]):
        version = with_pipeline(opened, settings, lambda: choice(Promotion(opened, model.value)))
    card = registry.card(model.value, version)
    if as_json:
        print_json(_record(registry, card))
    elif registry.is_pinned(card.model):
        typer.echo(f"{card.model} {card.version} is serving, and is pinned until `kinflow models unpin {card.model}`.")
    else:
        typer.echo(f"{card.model} {card.version} is serving.")


def _registry(folder: Path) -> Registry:
    (home := Home(folder)).require()
    return Registry(home.models)


def _record(registry: Registry, card: Card) -> dict[str, Any]:
    return {**msgspec.to_builtins(card), "state": _state(registry, card)}


def _state(registry: Registry, card: Card) -> str:
    if registry.promotions().get(card.model) == card.version:
        return "pinned" if registry.is_pinned(card.model) else "promoted"
    if registry.earlier(card.model)[-1:] == [card.version]:
        return "previous"
    return "refused" if card.failed_checks else "stored"
