"""Where an object lives: in this process, or behind a Ray actor. Callers cannot tell."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

Pending = Any  # a result that may not be ready; it can be passed on as an argument without being fetched


class Hosts(Protocol):
    def start(self, factory: Callable[..., Any], *args: Any) -> Any:
        """A handle to a new `factory(*args)`."""

    def call(self, handle: Any, method: str | Callable[..., Any], *args: Any) -> Pending:
        """Call a method by name, or a function with the object as its first argument."""

    def scatter(self, handle: Any, parts: int, method: str, *args: Any) -> list[Pending]:
        """Call a method that returns `parts` results, each of which may go a different way."""

    def get(self, pending: Sequence[Pending]) -> list[Any]: ...


def invoke(target: Any, method: str | Callable[..., Any], *args: Any) -> Any:
    return getattr(target, method)(*args) if isinstance(method, str) else method(target, *args)


class InProcess:
    def start(self, factory: Callable[..., Any], *args: Any) -> Any:
        return factory(*args)

    def call(self, handle: Any, method: str | Callable[..., Any], *args: Any) -> Pending:
        return invoke(handle, method, *args)

    def scatter(self, handle: Any, parts: int, method: str, *args: Any) -> list[Pending]:
        return list(invoke(handle, method, *args))

    def get(self, pending: Sequence[Pending]) -> list[Any]:
        return list(pending)
