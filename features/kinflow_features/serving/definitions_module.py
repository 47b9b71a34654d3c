"""Writes Feast objects out as a module that needs nothing but Feast, for a user to commit to their repository."""

from collections.abc import Iterator, Mapping

from feast import Entity, FeatureService, FeatureView, Field, FileSource
from feast.types import Array, FeastType

from kinflow_features.serving.definitions import Definition

HEADER = '"""kinflow\'s feature views. `kinflow feast definitions` writes this file, and replaces any changes to it.'
_OPENING = f'''{HEADER}

The views are served online. `online=False` only keeps `feast materialize` from writing older values over kinflow's.
"""

from datetime import timedelta

from feast import Entity, FeatureService, FeatureView, Field, FileSource, ValueType, types
from feast.data_format import ParquetFormat
'''


def module_text(objects: Mapping[str, Definition]) -> str:
    statements = []
    for name, definition in objects.items():
        arguments = "".join(f"    {argument},\n" for argument in (f"name={name!r}", *_arguments(definition)))
        statements.append(f"{name} = {type(definition).__name__}(\n{arguments})\n")
    return "\n".join([_OPENING, *statements])


def _arguments(definition: Definition) -> Iterator[str]:
    match definition:
        case Entity():
            yield f"join_keys={[definition.join_key]!r}"
            yield f"value_type=ValueType.{definition.value_type.name}"
        case FeatureView():
            yield f"entities=[{', '.join(definition.entities)}]"
            yield "ttl=timedelta(0)"
            yield _listed("schema=[", [*map(_field, (*definition.entity_columns, *definition.features))], "]")
            if isinstance(definition.batch_source, FileSource):
                yield _source(definition.batch_source)
            yield f"online={definition.online}"
            yield f"tags={definition.tags!r}"
        case FeatureService():
            yield f"features=[{', '.join(view.name for view in definition.feature_view_projections)}]"
            yield f"description={definition.description!r}"


def _source(source: FileSource) -> str:
    names = ("name", "path", "timestamp_field", *["field_mapping"] * bool(source.field_mapping))
    arguments = [f"{name}={getattr(source, name)!r}" for name in names]
    return _listed("source=FileSource(", [*arguments, "file_format=ParquetFormat()"], ")")


def _field(field: Field) -> str:
    description = f", description={field.description!r}" if field.description else ""
    return f"Field(name={field.name!r}, dtype={_type(field.dtype)}{description})"


def _type(type: FeastType) -> str:
    return f"types.Array({_type(type.base_type)})" if isinstance(type, Array) else f"types.{type}"


def _listed(opening: str, items: list[str], closing: str) -> str:
    return "".join([opening, *(f"\n        {item}," for item in items), f"\n    {closing}"])
