"""kinflow's views as Feast objects."""

from datetime import timedelta
from pathlib import Path

import pyarrow as pa
from feast import Entity, FeatureService, FeatureView, Field, FileSource
from feast.data_format import ParquetFormat
from feast.types import Array, Bool, FeastType, Float32, Float64, Int64, String, UnixTimestamp

from kinflow_features.history.parts import History
from kinflow_features.serving import views
from kinflow_features.serving.feature_services import SERVICES
from kinflow_features.serving.home_views import views_of
from kinflow_features.stores.naming import Naming

OWN_TAG = {"kinflow": "own"}  # such a view leaves the registry with its definition
GUEST_TAG = {"kinflow": "published"}
# Where a store is reached only through Feast, the publisher's markers are rows of a view.
MARKERS = views.View(
    "markers",
    "kinflow_writer",
    (
        views.Feature("marker", views.TEXT, "Tells kinflow whether the store has lost rows"),
        views.Feature("stamp", views.COUNT, "The time of this writer's last rows"),
    ),
)
_TYPES: dict[pa.DataType, FeastType] = {
    views.COUNT: Int64,
    views.SCORE: Float64,
    views.TEXT: String,
    views.FLAG: Bool,
    views.TIME: UnixTimestamp,
    views.VECTOR: Array(Float32),
    views.COUNTS: Array(Int64),
    views.TEXTS: Array(String),
}
_KEY_TYPES = {False: String, True: Int64}

Definition = Entity | FeatureView | FeatureService


def definitions(repository: Path) -> dict[str, Definition]:
    """For a home's own repository."""
    return named_definitions(views_of(repository), Naming(""), History.of(repository))


def named_definitions(of: views.Views, naming: Naming, history: History) -> dict[str, Definition]:
    """Each comes after those that it uses."""
    made = {view.name: feature_view(view, naming, _source(view, naming, history)) for view in of.values()}
    entities = list(dict.fromkeys(view.entity for view in of.values()))
    if naming.is_guest:
        made[MARKERS.name] = feature_view(MARKERS, naming)
        entities.append(MARKERS.entity)
    services = [
        FeatureService(name=naming.prefix + name, features=[made[view.name] for view in used], description=description)
        for name, (description, used) in SERVICES.items()
        if name not in of  # the owner's view keeps the name
    ]
    found: list[Definition] = [*(_entity(name, naming) for name in entities), *made.values(), *services]
    return {definition.name: definition for definition in found}


def feature_view(view: views.View, naming: Naming, source: FileSource | None = None) -> FeatureView:
    key, home_tags = naming.key(view.entity), {} if view.name in views.VIEWS else OWN_TAG
    return FeatureView(
        name=naming.view(view),
        entities=[_entity(view.entity, naming)],
        tags=GUEST_TAG if naming.is_guest else home_tags,
        ttl=timedelta(0),  # a row holds until it is replaced
        online=not naming.is_guest,  # Feast serves it even so, but leaves it out of the user's `feast materialize`
        schema=[
            Field(name=key.name, dtype=_KEY_TYPES[key.is_numeric]),
            *(Field(name=f.name, dtype=_TYPES[f.type], description=f.meaning) for f in view.features),
        ],
        source=source,
    )


def _entity(name: str, naming: Naming) -> Entity:
    key = naming.key(name)
    return Entity(
        name=naming.prefix + name, join_keys=[key.name], value_type=_KEY_TYPES[key.is_numeric].to_value_type()
    )


def _source(view: views.View, naming: Naming, history: History) -> FileSource:
    key = naming.key(view.entity)
    column = history.id_column(view, key.is_numeric)
    return FileSource(
        name=f"{naming.view(view)}_history",
        path=str(history.folder.absolute() / view.name),
        file_format=ParquetFormat(),
        timestamp_field="published_at",
        field_mapping={} if column == key.name else {column: key.name},
    )
