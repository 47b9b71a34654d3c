"""The models that kinflow trains, by name. Serving them never imports PyTorch."""

from collections.abc import Mapping

from kinflow_features.models import Models
from kinflow_streams.errors import KinflowError
from kinflow_streams.journal.journal import Journal
from kinflow_training.demographics.model import load_model
from kinflow_training.hashtags.vectors import TagVectors
from kinflow_training.job import Job, yield_to_ingestion
from kinflow_training.registry import Card, Registry

DEMOGRAPHICS, HASHTAGS = "demographics", "hashtags"
MODELS = {DEMOGRAPHICS: ("default",), HASHTAGS: ("default",)}  # each one's recipes, the default first


def check_recipe(model: str, recipe: str) -> None:
    if recipe not in MODELS[model]:
        raise KinflowError(f"{model} has no recipe {recipe!r}. Choose from {', '.join(MODELS[model])}.")


def train(model: str, job: Job) -> Card:
    """Add a new version to the registry. It runs as a Ray task, in a process of its own."""
    yield_to_ingestion()
    if model == DEMOGRAPHICS:
        from kinflow_training.demographics.training import train as fit
    else:
        from kinflow_training.hashtags.training import train as fit
    journal, recipe = Journal(job.journal), job.recipe or MODELS[model][0]
    job.output.mkdir()
    return Registry(job.registry).add(model, recipe, journal.progress.commit, fit(job, journal), job.output)


def promoted_models(registry: Registry, instead: Mapping[str, str] | None = None) -> Models:
    cards = {
        model: registry.card(model, version) for model, version in {**registry.promotions(), **(instead or {})}.items()
    }
    folders = {model: registry.folder(model, card.version) for model, card in cards.items()}
    return Models(
        load_model(folders[DEMOGRAPHICS], cards[DEMOGRAPHICS].version) if DEMOGRAPHICS in cards else None,
        TagVectors.load(folders[HASHTAGS]).embedding(cards[HASHTAGS].version) if HASHTAGS in cards else None,
    )
