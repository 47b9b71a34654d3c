"""Values as text in a table."""

from typing import Any


def printable(text: str) -> str:
    """Users' text must not steer the terminal."""
    return "".join(ascii(c)[1:-1] if c < " " or "\x7f" <= c <= "\x9f" else c for c in text)


def cell(value: Any) -> str:
    if isinstance(value, list):
        return " ".join(map(cell, value[:8])) + (f" … ({len(value)})" if len(value) > 8 else "")
    if isinstance(value, float):
        return f"{value:.3f}"
    if isinstance(value, int) and not isinstance(value, bool):
        return f"{value:,}"
    return "-" if value is None else printable(str(value))
