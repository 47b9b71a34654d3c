"""The `connection_string` of Feast's Redis store."""

import json
from typing import Any


def split_connection_string(text: str) -> tuple[list[str], dict[str, Any]]:
    """Its nodes and options, as Feast reads them.

    >>> split_connection_string("cache:6379,db=2,username=ann")
    (['cache:6379'], {'db': 2, 'username': 'ann'})
    """
    parts = text.split(",")
    options = (part.split("=", 1) for part in parts if "=" in part)
    return [part.strip() for part in parts if "=" not in part], {name: _value(text) for name, text in options}


def _value(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return text
