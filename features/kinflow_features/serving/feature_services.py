"""The feature services that kinflow ships, and all those in the registry as references to kinflow's views."""

from functools import lru_cache
from pathlib import Path

from kinflow_features.serving import views as built_in
from kinflow_features.serving.home_views import views_of
from kinflow_streams.errors import KinflowError

# Each has one entity, and no two features of one name.
SERVICES = {
    "user_engagement": ("A user's reach and activity", (built_in.USER_GRAPH, built_in.USER_ACTIVITY)),
    "user_audience": ("Age, gender and eligibility for adult content", (built_in.USER_DEMOGRAPHICS,)),
    "user_ranking": (
        "Inputs for ranking and recommendation, without age or gender",
        (built_in.USER_GRAPH, built_in.USER_ACTIVITY, built_in.USER_HASHTAGS, built_in.USER_EMBEDDING),
    ),
    "hashtag_context": (
        "A tag's use, trend, related tags and vector",
        (built_in.HASHTAG_STATS, built_in.HASHTAG_EMBEDDING),
    ),
}


class UnknownServiceError(KinflowError):
    pass


class ForeignServiceError(KinflowError):
    pass


def references_of(repository: Path, service: str) -> tuple[str, ...]:
    registry = repository / "data" / "registry.db"
    services = _services(registry, registry.stat().st_mtime_ns)
    if service not in services:
        raise UnknownServiceError(f"There is no feature service {service!r}. Define it, and run `feast apply`.")
    if (references := services[service]) is None:
        raise ForeignServiceError(
            f"{service} renames views or uses some that are not kinflow's. Ask `feast serve` for it."
        )
    return references


@lru_cache(4)
def _services(registry: Path, changed_at: int) -> dict[str, tuple[str, ...] | None]:
    from feast.protos.feast.core.Registry_pb2 import Registry  # seconds, so only for those who use services

    services: dict[str, tuple[str, ...] | None] = {}
    ours = views_of(registry.parent.parent)
    for service in Registry.FromString(registry.read_bytes()).feature_services:
        views = service.spec.features
        are_ours = all(v.feature_view_name in ours and not (v.feature_view_name_alias or v.join_key_map) for v in views)
        references = tuple(f"{v.feature_view_name}:{feature.name}" for v in views for feature in v.feature_columns)
        services[service.spec.name] = references if are_ours else None
    return services
