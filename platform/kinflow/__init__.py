"""kinflow: a streaming feature platform for social networks."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from kinflow.client import Client

__all__ = ["Client"]


def __getattr__(name: str) -> Any:
    """Every command imports this package, and most have no use for Arrow."""
    if name == "Client":
        from kinflow.client import Client

        return Client
    raise AttributeError(f"module 'kinflow' has no attribute {name!r}")
