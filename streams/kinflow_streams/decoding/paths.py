"""Finds fields in nested records, by paths such as `actor.id`."""

from collections.abc import Callable, Mapping
from typing import Any

import msgspec


def picker(paths: Mapping[str, str]) -> Callable[[dict[str, Any]], dict[str, Any]]:
    """A function from their record to ours. A key that itself holds the dots wins over nesting."""
    unmoved = {field for field, path in paths.items() if field == path}
    moved = [(field, path, path.split(".")) for field, path in paths.items() if field != path]

    def pick(record: dict[str, Any]) -> dict[str, Any]:
        picked = {field: record[field] for field in unmoved.intersection(record)}
        for field, path, steps in moved:
            picked[field] = record[path] if path in record else follow(record, steps)
        return picked

    return pick


def follow(value: Any, steps: list[str]) -> Any:
    """In a list, a number picks an item, and a name is followed in every item. A dead end gives None.

    >>> record = {"tags": [{"name": "sun"}, {"name": "sea"}]}
    >>> follow(record, ["tags", "name"]), follow(record, ["tags", "1", "name"]), follow(record, ["actor", "id"])
    (['sun', 'sea'], 'sea', None)
    """
    for step in steps:
        if isinstance(value, dict):
            value = value.get(step)
        elif not isinstance(value, list):
            return None
        elif step.isdecimal():
            value = value[int(step)] if int(step) < len(value) else None
        else:
            value = [item[step] for item in value if isinstance(item, dict) and item.get(step) is not None]
    return value


def as_text(value: Any) -> str | None:
    if isinstance(value, list):
        value = [item for item in value if item is not None]
    return value if value is None or isinstance(value, str) else msgspec.json.encode(value).decode()
