"""Decides which version of a model serves. The home's owner makes the switch, so someone must serve the inbox."""

from collections.abc import Iterator
from contextlib import contextmanager

import msgspec

from kinflow.home import Home
from kinflow.inbox import Inbox, Promote
from kinflow_streams.errors import KinflowError
from kinflow_streams.locks import locked
from kinflow_training.registry import Card, Registry


class Trained(Card, frozen=True):
    promoted: bool = True
    refusal: str | None = None


class Promotion:
    def __init__(self, home: Home, model: str) -> None:
        self._home, self._model, self._registry = home, model, Registry(home.models)

    def offer(self, card: Card, force: bool = False) -> Trained:
        """A new version is promoted unless it failed the gate or the model is pinned. Old ones are pruned."""
        with self._alone():
            refusal = self._refusal(card, force)
            if not refusal:
                self._switch(card.version)
            self._registry.prune(self._model)
        return Trained(**msgspec.structs.asdict(card), promoted=not refusal, refusal=refusal)

    def promote(self, version: str) -> str:
        """Whatever the gate said of it."""
        with self._alone():
            if self._registry.is_pinned(self._model):
                raise KinflowError(f"{self._model} is pinned. Unpin it first, or pin this version instead.")
            return self._switch(stored_card(self._registry, self._model, version).version)

    def pin(self, version: str | None) -> str:
        with self._alone():
            return self._switch_and_pin(stored_card(self._registry, self._model, version).version)

    def unpin(self) -> str:
        with self._alone():
            self._registry.set_pinned(self._model, False)
            return stored_card(self._registry, self._model, None).version

    def roll_back(self) -> str:
        """To the version that served before. It is pinned, or the next training would undo this."""
        with self._alone():
            left, earlier = stored_card(self._registry, self._model, None).version, self._registry.earlier(self._model)
            if not earlier:
                raise KinflowError(f"No stored version of {self._model} served before {left}. See `kinflow models`.")
            try:
                return self._switch_and_pin(earlier[-1])
            finally:
                self._registry.withdraw(self._model, left)

    def _refusal(self, card: Card, force: bool) -> str | None:
        if self._registry.is_pinned(self._model):
            return f"{self._model} is pinned. `kinflow models unpin {self._model}` lets new versions in."
        if card.failed_checks and not force:
            return (
                f"It did not pass the gate: {'; '.join(map(str, card.failed_checks))}. "
                f"`kinflow models promote {self._model} {card.version}` serves it anyway."
            )
        return None

    def _switch_and_pin(self, version: str) -> str:
        was_pinned = self._registry.is_pinned(self._model)
        self._registry.set_pinned(self._model, True)  # first, in case this process is stopped while it waits
        try:
            return self._switch(version)
        finally:
            if not self._is_serving(version):
                self._registry.set_pinned(self._model, was_pinned)

    def _switch(self, version: str) -> str:
        if not self._is_serving(version):
            Inbox(self._home.inbox).ask(Promote(self._model, version))
        return version

    def _is_serving(self, version: str) -> bool:
        return self._registry.promotions().get(self._model) == version

    @contextmanager
    def _alone(self) -> Iterator[None]:
        with locked(self._home.jobs / f"{self._model}-promotion.lock"):
            yield


def stored_card(registry: Registry, model: str, version: str | None) -> Card:
    """Of the promoted version, if none is named."""
    if not (version := version or registry.promotions().get(model)):
        raise KinflowError(f"No version of {model} is promoted. Run `kinflow train {model}`.")
    if version not in registry.versions(model):
        raise KinflowError(f"{model} has no version {version!r}. `kinflow models` lists them.")
    return registry.card(model, version)
