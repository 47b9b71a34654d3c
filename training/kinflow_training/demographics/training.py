"""The age and gender training job."""

from kinflow_features.structures.table import Table
from kinflow_streams.arrays import Ints
from kinflow_streams.journal.journal import Journal
from kinflow_training.alignment import aligned
from kinflow_training.demographics.curves import save_curves
from kinflow_training.demographics.data import Data
from kinflow_training.demographics.default.recipe import fit_default
from kinflow_training.demographics.fitted import Fitted
from kinflow_training.demographics.judging import judge, record
from kinflow_training.demographics.model import EMBEDDING_FILE, save_what_was_taught
from kinflow_training.demographics.paper.recipes import Paper
from kinflow_training.job import Findings, Job
from kinflow_training.registry import DEMOGRAPHICS, Registry


def run(job: Job, journal: Journal) -> Findings:
    data = Data(job, journal)
    fitted = fit_recipe(job.recipe, data, data.labels)
    fitted.save(job.output)
    last, validation = Registry(job.registry).promoted(DEMOGRAPHICS), fitted.validation
    record(validation, data, job.output)
    save_curves(validation.shares, data.labels[validation.rows], job.output)
    if job.user_embedding and data.vectors.any():
        previous = Table.load(last / EMBEDDING_FILE) if last and (last / EMBEDDING_FILE).exists() else None
        has_vector = data.vectors.any(axis=1)
        keys = data.graph.keys[has_vector]
        Table.of(keys, aligned(keys, data.vectors[has_vector], previous)).save(job.output / EMBEDDING_FILE)
    minors = save_what_was_taught(job.output, data.graph.keys, data.labels)
    return Findings({**fitted.metrics, "labelled_minors": minors}, judge(validation, data, last))


def fit_recipe(recipe: str, data: Data, labels: Ints) -> Fitted:
    return fit_default(data, labels) if recipe == "default" else Paper(data, labels).recipe(recipe)
