"""The job that scores everyone's current text for the promoted model, without retraining it."""

from pathlib import Path

from kinflow_streams.journal.journal import Journal
from kinflow_training.demographics.corpus import Corpus
from kinflow_training.demographics.default.streamed_model import TEXT_MODEL_FILE
from kinflow_training.demographics.default.text_evidence import TextModel
from kinflow_training.demographics.model import refreshed_text_file
from kinflow_training.job import Findings, Job, TooLittleDataError
from kinflow_training.registry import DEMOGRAPHICS, Registry


def promoted_text_model(registry: Registry) -> Path | None:
    """The promoted model's folder, if it reads text."""
    model = registry.promoted(DEMOGRAPHICS)
    return model if model and (model / TEXT_MODEL_FILE).exists() else None


def run(job: Job, journal: Journal) -> Findings:
    model = promoted_text_model(Registry(job.registry))
    if not model:
        raise TooLittleDataError(
            "The promoted model reads no text. Ingest posts, then run `kinflow train demographics`."
        )
    inputs = TextModel.load(model / TEXT_MODEL_FILE).score(Corpus(journal, job.folder / "corpus"))
    inputs.save(refreshed_text_file(job.output, model))
    return Findings({"users": len(inputs.keys)})
