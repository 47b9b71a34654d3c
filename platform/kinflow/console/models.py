"""The stored versions of each model, for those who may read the view that it fills."""

from collections.abc import Set
from pathlib import Path
from typing import Any

import msgspec

from kinflow.home import Home
from kinflow_features.serving.views import HASHTAG_EMBEDDING, USER_DEMOGRAPHICS, USER_PARADOX
from kinflow_training.registry import DEMOGRAPHICS, HASHTAGS, PARADOX, TEXT, Registry

_VIEW_OF = {
    DEMOGRAPHICS: USER_DEMOGRAPHICS,
    HASHTAGS: HASHTAG_EMBEDDING,
    TEXT: USER_DEMOGRAPHICS,
    PARADOX: USER_PARADOX,
}


def model_versions(home: Home, allowed: Set[str]) -> list[dict[str, Any]]:
    """Newest first."""
    registry = Registry(home.models)
    promotions = registry.promotions()
    return [
        {
            "model": model,
            "promoted": promotions.get(model),
            "versions": [
                msgspec.to_builtins(card) | {"curves": _curves(registry.folder(model, card.version))}
                for card in reversed(registry.cards(model))
            ],
        }
        for model, view in _VIEW_OF.items()
        if view.name in allowed
    ]


def _curves(folder: Path) -> Any:
    path = folder / "curves.json"
    return msgspec.json.decode(path.read_bytes()) if path.exists() else None
