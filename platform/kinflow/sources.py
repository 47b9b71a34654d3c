"""Turns the settings of sources into what the readers take, and refuses those that could not work."""

from kinflow.own import own_names
from kinflow.settings import Settings
from kinflow_streams.decoding.event_types import check_event_type
from kinflow_streams.errors import KinflowError
from kinflow_streams.mapping import FIELDS, SourceMapping
from kinflow_streams.sources.kafka_options import KafkaOptions


def source_mappings(settings: Settings) -> list[SourceMapping]:
    own = own_names(settings.own)
    mappings = [SourceMapping(**source.model_dump(exclude={"url"})) for source in settings.sources if not source.url]
    mappings += [SourceMapping(topic=topic, type=name) for topic, name in settings.kafka.types.items()]
    for mapping in mappings:
        if not (mapping.topic or mapping.files):
            raise KinflowError(
                "Setting `sources`: each needs a `topic` or `files`, or Jetstream's `url`, to say what it is for."
            )
        if unknown := sorted(mapping.fields.keys() - {*FIELDS, *(own.kept if own else ())}):
            raise KinflowError(
                f"Setting `sources.fields`: there is no field {unknown[0]!r}. "
                f'Put one of {", ".join(FIELDS)} on the left, as in user = "actor.id".'
            )
        for name in (*filter(None, [mapping.type]), *mapping.types.values()):
            check_event_type(name, settings.own.events)
    return mappings + [SourceMapping("*", "*", own=own)] * bool(own)


def kafka_options(settings: Settings, servers: str, topics: list[str]) -> KafkaOptions:
    kafka = settings.kafka
    return KafkaOptions(
        servers,
        list(dict.fromkeys(topics)),
        source_mappings(settings),
        settings.gender_codes,
        kafka.group,
        kafka.api_version,
        kafka.timeout_seconds,
        registry=settings.schema_registry.client(),
        security=kafka.security(),
    )
