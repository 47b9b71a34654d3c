"""kinflow's views as Feast objects."""

from datetime import timedelta
from pathlib import Path

import pyarrow as pa
from feast import Entity, FeatureView, Field, FileSource, ValueType
from feast.data_format import ParquetFormat
from feast.types import Array, Bool, FeastType, Float32, Float64, Int64, String, UnixTimestamp

from kinflow_features.serving import views
from kinflow_features.serving.home_views import views_of

OWN_TAG = {"kinflow": "own"}  # such a view leaves the registry with its definition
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


def definitions(repository: Path) -> dict[str, Entity | FeatureView]:
    entities = {
        name: Entity(name=name, join_keys=[name], value_type=ValueType.STRING)
        for name in (views.USER, views.HASHTAG, views.CHART)
    }
    feature_views = {
        view.name: FeatureView(
            name=view.name,
            entities=[entities[view.entity]],
            tags={} if view.name in views.VIEWS else OWN_TAG,
            ttl=timedelta(0),  # a row holds until it is replaced
            schema=[
                Field(name=view.entity, dtype=String),
                *(Field(name=f.name, dtype=_TYPES[f.type], description=f.meaning) for f in view.features),
            ],
            source=FileSource(
                name=f"{view.name}_history",
                path=str(repository.absolute() / "data" / "history" / view.name),
                file_format=ParquetFormat(),
                timestamp_field="published_at",
            ),
        )
        for view in views_of(repository).values()
    }
    return {**entities, **feature_views}
