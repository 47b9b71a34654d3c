"""Reads features through Feast. It touches no shard and starts no Ray, so it works with the pipeline down."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from kinflow_features.serving.views import View
from kinflow_streams.errors import KinflowError

_IDS_AT_ONCE = 2000


class Lookup:
    def __init__(self, repository: Path) -> None:
        if not (repository / "feature_store.yaml").exists():
            raise KinflowError(
                f"{repository.parent} holds no features yet. Run `kinflow ingest` or `kinflow run` first."
            )
        from feast import FeatureStore

        self._feast = FeatureStore(repo_path=str(repository))

    def columns(self, view: View, ids: Sequence[str], features: Sequence[str] = ()) -> dict[str, list[Any]]:
        """For each feature asked for, or each of the view's, a value or None for each id."""
        columns: dict[str, list[Any]] = {name: [] for name in features or [feature.name for feature in view.features]}
        references = [f"{view.name}:{name}" for name in columns]
        for start in range(0, len(ids), _IDS_AT_ONCE):
            found = self._feast.get_online_features(
                references, {view.entity: list(ids[start : start + _IDS_AT_ONCE])}
            ).to_dict()
            for name, values in columns.items():
                values += found[name]
        return columns
