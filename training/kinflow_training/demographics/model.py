"""Loads a stored age and gender model for the shards."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from kinflow_features.models import DemographicModel
from kinflow_features.scores.signal import UserFacts
from kinflow_features.structures.table import Table
from kinflow_streams.arrays import Floats
from kinflow_training.demographics.default.streamed_model import StreamedModel

SHARES_FILE, EMBEDDING_FILE = "shares.safetensors", "user-vectors.safetensors"


@dataclass(frozen=True)
class SnapshotModel:
    """The scores that a recipe gave when it was trained."""

    version: str
    shares: Table
    signals = ()

    def predict(self, users: UserFacts, sums: Sequence[Floats]) -> Floats:
        return self.shares.get(users.keys)


def refreshed_text_file(text_folder: Path, model_folder: Path) -> Path:
    """Named after the model, since no other can read it."""
    return text_folder / f"{model_folder.name}.safetensors"


def load_model(folder: Path, text_folder: Path | None = None) -> DemographicModel:
    if (folder / SHARES_FILE).exists():
        return SnapshotModel(folder.name, Table.load(folder / SHARES_FILE))
    model = StreamedModel.load(folder)
    if text_folder and (refreshed := refreshed_text_file(text_folder, folder)).exists():
        return replace(model, text=Table.load(refreshed))
    return model
