"""Users' own names for fields and event types, source by source."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import PurePath

import msgspec

ID_FIELDS = ("user", "follower", "followee", "author", "id", "post")
NUMBER_FIELDS = ("ts", "likes", "comments", "count", "age", "birth_year")
FIELDS = ("type", *ID_FIELDS, *NUMBER_FIELDS, "gender", "text", "tags")
FORMATS = ("json", "avro", "debezium", "jetstream")
OWN = "own."  # before the name of a field that the settings keep, so that it can be any word


class OwnNames(msgspec.Struct, frozen=True):
    """What the settings add to the events."""

    events: tuple[str, ...] = ()
    fields: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()

    @property
    def kept(self) -> tuple[str, ...]:
        return (*self.fields, *self.labels)


class SourceMapping(msgspec.Struct, frozen=True):
    topic: str | None = None  # a name or a glob
    files: str | None = None  # a glob, matched against the end of the path
    type: str | None = None  # of every record
    fields: dict[str, str] = {}  # where each of our fields is in their records, such as `actor.id`
    types: dict[str, str] = {}  # what each of their `type` words means
    columns: list[str] = []  # the header that a file lacks
    format: str | None = None  # of its messages
    own: OwnNames | None = None

    @property
    def may_be_avro(self) -> bool:
        return self.format in ("avro", "debezium")

    def for_type(self, given: str | None) -> "SourceMapping":
        """A command's type is that of a table's rows, which tells what its deletes mean."""
        return msgspec.structs.replace(self, type=given) if given and self.format == "debezium" else self

    def own_types(self) -> dict[str, str]:
        return {word.strip().lower(): name for word, name in self.types.items()}

    def paths(self) -> dict[str, str]:
        """Where to find each field. A name that was mapped to another field no longer stands for its own."""
        taken = {plain_name(path) for path in self.fields.values()}
        paths = {field: field for field in (*FIELDS, *(self.own.kept if self.own else ())) if field not in taken}
        return {self.column_of(field): path for field, path in (paths | self.fields).items()}

    def column_of(self, field: str) -> str:
        return field if field in FIELDS else OWN + field

    def of_picked(self) -> "SourceMapping":
        """For records whose fields have been found by `paths` already."""
        return (
            SourceMapping(fields={name: OWN + name for name in self.own.kept}, own=self.own) if self.own else UNMAPPED
        )


UNMAPPED = SourceMapping()


def plain_name(name: str) -> str:
    """In a table's header, case and spaces do not matter."""
    return "_".join(name.lower().split())


def topic_mapping(mappings: Sequence[SourceMapping], topic: str) -> SourceMapping:
    return _merged([mapping for mapping in mappings if mapping.topic and fnmatchcase(topic, mapping.topic)])


def file_mapping(mappings: Sequence[SourceMapping], path: PurePath) -> SourceMapping:
    return _merged([mapping for mapping in mappings if mapping.files and path.match(mapping.files)])


def _merged(matches: list[SourceMapping]) -> SourceMapping:
    """Each setting comes from the first match that has it."""
    names = ("type", "fields", "types", "columns", "format", "own")
    return SourceMapping(
        **{name: value for match in matches[::-1] for name in names if (value := getattr(match, name))}
    )
