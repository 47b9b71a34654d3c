"""Model versions as folders of plain files, and which version of each model is promoted."""

import shutil
import uuid
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import msgspec

from kinflow_streams import durable
from kinflow_training.cards import FORMAT, Metrics
from kinflow_training.cards import Card as Card
from kinflow_training.errors import UnreadableModelError

DEMOGRAPHICS, HASHTAGS = "demographics", "hashtags"
TEXT, PARADOX = "text", "paradox"  # tables that jobs compute, versioned as models are
_VERSIONS_KEPT = 5


class Registry:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def folder(self, model: str, version: str) -> Path:
        return self._folder / model / version

    def folders(self) -> list[Path]:
        """Of every version of every model."""
        return sorted(card.parent for card in self._folder.glob("[a-z]*/*/card.json"))

    def card(self, model: str, version: str) -> Card:
        path = self.folder(model, version) / "card.json"
        try:
            card = msgspec.json.decode(path.read_bytes(), type=Card)
        except msgspec.DecodeError as error:
            raise UnreadableModelError(f"{path} is damaged ({error}). Restore it, or remove its folder.") from error
        if card.format > FORMAT:
            raise UnreadableModelError(f"Model {model} {version} is newer than this kinflow. Upgrade kinflow.")
        return card

    def versions(self, model: str) -> list[str]:
        return sorted(card.parent.name for card in (self._folder / model).glob("*/card.json"))

    def cards(self, model: str) -> list[Card]:
        """Oldest first."""
        cards = []
        for version in self.versions(model):
            with suppress(FileNotFoundError):  # it has just been pruned
                cards.append(self.card(model, version))
        return sorted(cards, key=lambda card: (card.began_at, card.version))

    def add(self, model: str, recipe: str, commit: int, metrics: Metrics, files: Path, **details: Any) -> Card:
        """Take over a folder of model files as a new version. `details` are the card's other fields."""
        version = f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{uuid.uuid4().hex[:4]}"
        card = Card(model, version, recipe, commit, metrics, **details)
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
        """Only the holder of the home's lock may."""
        if serving := self.promoted(model):
            self._write_earlier(model, [*self.earlier(model), serving.name])
        durable.overwrite(self._folder / model / "promoted", version.encode())

    def earlier(self, model: str) -> list[str]:
        """The stored versions that served before the promoted one. A rollback returns to the last of them."""
        path, serving = self._folder / model / "earlier", self.promoted(model)
        if not serving:
            return []
        stored = self.versions(model)
        if not path.exists():  # before there was a gate, each version served in its turn
            return [v for v in stored if v < serving.name and not self.card(model, v).began_at]
        latest_first = dict.fromkeys(reversed(path.read_text().split()))
        return [version for version in reversed(latest_first) if version in stored and version != serving.name]

    def withdraw(self, model: str, version: str) -> None:
        """No rollback will return to it."""
        self._write_earlier(model, [each for each in self.earlier(model) if each != version])

    def is_pinned(self, model: str) -> bool:
        return (self._folder / model / "pinned").exists()

    def set_pinned(self, model: str, is_pinned: bool) -> None:
        if is_pinned:
            durable.overwrite(self._folder / model / "pinned", b"")
        else:
            (self._folder / model / "pinned").unlink(missing_ok=True)

    def prune(self, model: str) -> None:
        """Keeps the newest versions, the promoted one, and the one that a rollback would return to."""
        kept = {self.promotions().get(model), *self.earlier(model)[-1:]}
        for card in self.cards(model)[:-_VERSIONS_KEPT]:
            if card.version not in kept:
                shutil.rmtree(self.folder(model, card.version).rename(durable.draft_in(self._folder)))

    def _write_earlier(self, model: str, versions: list[str]) -> None:
        durable.overwrite(self._folder / model / "earlier", "\n".join(versions).encode())
