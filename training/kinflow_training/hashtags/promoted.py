"""The promoted hashtag model, loaded again when another is promoted."""

import time
from functools import cached_property
from pathlib import Path

from kinflow_training.errors import NoVectorError
from kinflow_training.hashtags.reranking.reranker import Reranker
from kinflow_training.hashtags.vectors import TagVectors
from kinflow_training.registry import HASHTAGS, Registry

_CHECK_SECONDS = 0.5


class TagModel:
    def __init__(self, folder: Path, recipe: str) -> None:
        self.folder, self.recipe, self.vectors = folder, recipe, TagVectors.load(folder)

    @cached_property
    def reranker(self) -> Reranker | None:
        return Reranker.load(self.folder, self.vectors)


class Promoted:
    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._model: TagModel | None = None
        self._check_at = 0.0

    def model(self) -> TagModel | None:
        if self._model and time.monotonic() < self._check_at:
            return self._model
        folder, self._check_at = self._registry.promoted(HASHTAGS), time.monotonic() + _CHECK_SECONDS
        if folder and (not self._model or self._model.folder != folder):
            self._model = TagModel(folder, self._registry.card(HASHTAGS, folder.name).recipe)
        return self._model

    def vectors(self) -> TagVectors:
        if not (model := self.model()):
            raise NoVectorError("There are no tag vectors yet. Run `kinflow train hashtags`.")
        return model.vectors
