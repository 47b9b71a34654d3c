"""Model versions as folders of plain files, and which version of each model is promoted."""

import shutil
import uuid
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from kinflow_streams import durable
from kinflow_streams.errors import KinflowError

FORMAT = 1
DEMOGRAPHICS, HASHTAGS = "demographics", "hashtags"
TEXT, PARADOX = "text", "paradox"  # tables that jobs compute, versioned as models are
_VERSIONS_KEPT = 5

Metrics = dict[str, int | float]


class Card(msgspec.Struct, frozen=True):
    model: str
    version: str
    recipe: str
    commit: int  # the journal's last, when training began
    metrics: Metrics
    format: int = FORMAT


class Registry:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def folder(self, model: str, version: str) -> Path:
        return self._folder / model / version

    def folders(self) -> list[Path]:
        """Of every version of every model."""
        return sorted(card.parent for card in self._folder.glob("[a-z]*/*/card.json"))

    def card(self, model: str, version: str) -> Card:
        card = msgspec.json.decode((self.folder(model, version) / "card.json").read_bytes(), type=Card)
        if card.format > FORMAT:
            raise KinflowError(f"Model {model} {version} is newer than this kinflow. Upgrade kinflow.")
        return card

    def add(self, model: str, recipe: str, commit: int, metrics: Metrics, files: Path) -> Card:
        """Take over a folder of model files as a new version."""
        card = Card(model, f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{uuid.uuid4().hex[:4]}", recipe, commit, metrics)
        (files / "card.json").write_bytes(msgspec.json.encode(card))
        (self._folder / model).mkdir(parents=True, exist_ok=True)
        durable.move_folder(files, self.folder(model, card.version))
        return card

    def promotions(self) -> dict[str, str]:
        return {pointer.parent.name: pointer.read_text() for pointer in sorted(self._folder.glob("*/promoted"))}

    def promoted(self, model: str) -> Path | None:
        """The folder of the promoted version, which is named after it."""
        pointer = self._folder / model / "promoted"
        return self.folder(model, pointer.read_text()) if pointer.exists() else None

    def promote(self, model: str, version: str) -> None:
        """Only the holder of the home's lock may. It also removes old versions."""
        durable.overwrite(self._folder / model / "promoted", version.encode())
        for card in sorted((self._folder / model).glob("*/card.json"))[:-_VERSIONS_KEPT]:
            if card.parent.name != version:
                shutil.rmtree(card.parent.rename(durable.draft_in(self._folder)))
