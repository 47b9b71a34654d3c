"""Finds out whether `feast apply` has put kinflow's views into the user's registry. It only reads."""

from pathlib import Path

from feast import FeatureStore, FeatureView, RepoConfig
from feast.infra.registry.registry import get_registry_store_class_from_scheme

from kinflow_features.serving.definitions import GUEST_TAG, feature_view
from kinflow_features.serving.host import Host
from kinflow_features.serving.views import Views
from kinflow_features.stores.reader import StoreUnavailableError
from kinflow_streams.errors import KinflowError


class NotAppliedError(KinflowError):
    pass


def applied_at(host: Host, views: Views) -> dict[str, str]:
    """When each view was first applied. One that was removed and applied again has lost its rows."""
    config = host.config()
    try:
        registered = {view.name: view for view in _registered(config, host.folder)}
    except Exception as error:  # each kind of registry has its own
        raise StoreUnavailableError(
            f"The registry of {host.folder} cannot be read ({type(error).__name__}). Try `feast plan` there."
        ) from error
    remedy = f"Run `kinflow feast definitions`, then `feast apply` in {host.folder}."
    times = {}
    for wanted in (feature_view(view, host.naming) for view in views.values()):
        if not (found := registered.get(wanted.name)):
            raise NotAppliedError(f"The Feast project {config.project!r} has no view {wanted.name} yet. {remedy}")
        if not GUEST_TAG.items() <= found.tags.items():
            raise NotAppliedError(f"The Feast view {wanted.name} is not kinflow's. Choose another `feast.prefix`.")
        if _columns(found) != _columns(wanted):
            raise NotAppliedError(f"The Feast view {wanted.name} has other features or keys than kinflow's. {remedy}")
        times[wanted.name] = str(found.created_timestamp)
    return times


def _registered(config: RepoConfig, folder: Path) -> list[FeatureView]:
    registry = config.registry
    if registry.registry_type == "file" and not registry.registry_store_type:
        try:
            get_registry_store_class_from_scheme(registry.path)(registry, folder).get_registry_proto()
        except FileNotFoundError:  # a FeatureStore would create it
            return []
    return FeatureStore(repo_path=str(folder), config=config).list_feature_views()


def _columns(view: FeatureView) -> list[dict[str, str]]:
    return [{field.name: str(field.dtype) for field in fields} for fields in (view.entity_columns, view.features)]
