"""Applies kinflow's definitions to the registry of a home's own repository."""

import shutil
from pathlib import Path
from typing import Any

from feast import FeatureStore, RepoConfig

from kinflow_features.serving.definitions import OWN_TAG, definitions
from kinflow_streams import durable

_DEFINITIONS = '''"""Written by kinflow, so that `feast apply` keeps its views. Put your own in other files."""

from pathlib import Path

from kinflow_features.serving.definitions import definitions

globals().update(definitions(Path(__file__).parent))
'''


def apply(folder: Path, config: dict[str, Any], registry: Path) -> None:
    """Feast truncates a registry in place, so it gets a copy."""
    draft = registry.with_suffix(".draft")
    draft.unlink(missing_ok=True)
    if registry.exists():
        shutil.copy(registry, draft)
    # Our writers make their own tables, so Feast is given a store that it can change without effect.
    scratch = {
        "registry": str(draft),
        "online_store": {"type": "sqlite", "path": str(draft.with_suffix(".scratch"))},
    }
    feast, wanted = FeatureStore(config=RepoConfig(**config | scratch, repo_path=folder)), definitions(folder)
    gone = [view for view in feast.list_feature_views(tags=OWN_TAG) if view.name not in wanted]
    sources = [view.batch_source for view in gone if view.batch_source]
    feast.apply(list(wanted.values()), objects_to_delete=[*gone, *sources], partial=not gone)
    draft.with_suffix(".scratch").unlink(missing_ok=True)
    durable.overwrite(registry, draft.read_bytes())
    draft.unlink()
    durable.overwrite(folder / "kinflow_views.py", _DEFINITIONS.encode())
