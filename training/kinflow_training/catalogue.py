"""The jobs that kinflow runs, by name, and what their promoted results give the shards."""

from collections.abc import Mapping
from importlib import import_module
from pathlib import Path

from safetensors import SafetensorError

from kinflow_features.models import Models
from kinflow_features.serving import views
from kinflow_features.structures.table import MappedTable, Table
from kinflow_streams import clock
from kinflow_streams.journal.recovery import reading
from kinflow_training import paradox_job
from kinflow_training.cards import Card
from kinflow_training.demographics.model import EMBEDDING_FILE, load_model
from kinflow_training.errors import UnreadableModelError
from kinflow_training.hashtags.vectors import TagVectors
from kinflow_training.job import Job
from kinflow_training.recipes import RECIPES
from kinflow_training.registry import DEMOGRAPHICS, HASHTAGS, PARADOX, TEXT, Registry

# Imported only to run, so that serving never loads PyTorch.
_JOB_MODULES = {
    DEMOGRAPHICS: "kinflow_training.demographics.training",
    HASHTAGS: "kinflow_training.hashtags.training",
    TEXT: "kinflow_training.demographics.text_refresh",
    PARADOX: "kinflow_training.paradox_job",
}


def run_job(name: str, job: Job) -> Card:
    """Add a new version to the registry."""
    job.output.mkdir()
    began_at = clock.now()
    with reading(job.journal) as journal:
        metrics, checks = import_module(_JOB_MODULES[name]).run(job, journal)
    details = {"events": journal.progress.events, "began_at": began_at, "checks": list(checks)}
    details["settings"] = job.settings if name in RECIPES else {}
    return Registry(job.registry).add(name, job.recipe, journal.progress.commit, metrics, job.output, **details)


def promoted_models(registry: Registry, instead: Mapping[str, str] | None = None) -> Models:
    versions = {**registry.promotions(), **(instead or {})}
    try:
        return _load(registry, versions)
    except (SafetensorError, OSError, ValueError, KeyError) as error:
        named = ", ".join(f"{name} {version}" for name, version in (instead or versions).items())
        raise UnreadableModelError(
            f"The files of {named} cannot be loaded ({error}). Restore them from a backup."
        ) from error


def _load(registry: Registry, versions: Mapping[str, str]) -> Models:
    folders = {name: registry.folder(name, registry.card(name, version).version) for name, version in versions.items()}
    model = None
    tables: dict[str, tuple[str, Table]] = {}
    if folder := folders.get(DEMOGRAPHICS):
        model = load_model(folder, _text_folders(registry, folders.get(TEXT)))
        if (folder / EMBEDDING_FILE).exists():
            tables[views.USER_EMBEDDING.name] = folder.name, MappedTable(folder / EMBEDDING_FILE)
    if folder := folders.get(HASHTAGS):
        tables[views.HASHTAG_EMBEDDING.name] = folder.name, TagVectors.load(folder).table()
    if folder := folders.get(PARADOX):
        tables[views.USER_PARADOX.name] = folder.name, MappedTable(folder / paradox_job.TABLE_FILE)
    return Models(model, tables)


def _text_folders(registry: Registry, promoted: Path | None) -> list[Path]:
    """The promoted one, then those before it: after a rollback, the model's own text scores are among these."""
    return [promoted, *(registry.folder(TEXT, each) for each in reversed(registry.earlier(TEXT)))] if promoted else []
