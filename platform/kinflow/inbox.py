"""Requests to whoever holds the home, as files. A request lives only as long as the process that waits for it."""

import time
import uuid
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec

from kinflow_streams import durable
from kinflow_streams.errors import KinflowError
from kinflow_streams.locks import is_locked, locked
from kinflow_streams.sources.file_request import FileReport, FileRequest


class Ingest(msgspec.Struct, tag=True):
    files: FileRequest


class Ingested(msgspec.Struct):
    files: list[FileReport]
    undated_losers: int


class WritePairs(msgspec.Struct, tag=True):
    """Have the shards write their tag counts and pair counts into a training job's folder."""

    folder: str


class Promote(msgspec.Struct, tag=True):
    model: str
    version: str


class Erase(msgspec.Struct, tag=True):
    """Users go by key, so that no request holds their ids. With `now`, the answer waits for the purge."""

    users: list[int]
    now: bool


class Hold(msgspec.Struct, tag=True):
    """Settle and publish everything, then change nothing for as long as the request is open."""


class Held(msgspec.Struct):
    commit: int
    clock: int
    options: dict[str, Any]


class Republish(msgspec.Struct, tag=True):
    pass


class Posted(msgspec.Struct, tag=True):
    """A batch of events is attached. It is answered as soon as they are in the journal."""


Request = Ingest | WritePairs | Promote | Erase | Hold | Republish | Posted


class _Receipt(msgspec.Struct):
    result: Any = None
    error: str | None = None


class Inbox:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def ask(self, request: Request) -> Any:
        """Leave a request and wait for its result. Someone must hold the home, or come to."""
        with self.open(request) as result:
            return result

    @contextmanager
    def open(
        self, request: Request, is_heard: Callable[[], bool] = lambda: True, attachment: bytes = b""
    ) -> Iterator[Any]:
        """Like `ask`, but the request stays open within the block. The result is None once nobody may answer."""
        path = self._folder / f"{time.time_ns()}-{uuid.uuid4().hex[:8]}.request"
        draft, receipt = path.with_suffix(".draft"), path.with_suffix(".receipt")
        with locked(draft):
            try:
                draft.write_bytes(msgspec.json.encode(request) + b"\n" + attachment)
                draft.rename(path)
                asked = time.monotonic()
                while not receipt.exists() and is_heard():
                    time.sleep(min(0.002 + (time.monotonic() - asked) / 10, 0.02))
                answer = msgspec.json.decode(receipt.read_bytes(), type=_Receipt) if receipt.exists() else _Receipt()
                if answer.error:
                    raise KinflowError(answer.error)
                yield answer.result
            finally:
                for file in (draft, path, receipt):
                    file.unlink(missing_ok=True)

    def waiting(self, taken: Collection[Path | None] = ()) -> list[tuple[Path, Request]]:
        """Unanswered requests, oldest first. Those whose sender has gone are removed."""
        found = []
        for path in self.sweep():
            if path.suffix == ".request" and path not in taken and not path.with_suffix(".receipt").exists():
                with suppress(FileNotFoundError), path.open("rb") as file:  # its sender may just have taken the answer
                    found.append((path, msgspec.json.decode(file.readline(), type=Request)))
        return found

    def sweep(self) -> list[Path]:
        """Remove the files of senders that have gone, since they may hold users' text. Returns the others."""
        kept = []
        for path in sorted(self._folder.glob("[0-9]*")):
            with suppress(FileNotFoundError):
                if _is_abandoned(path):
                    path.unlink()
                else:
                    kept.append(path)
        return kept

    def answer(self, path: Path, result: Any = None, error: str | None = None) -> None:
        if path.exists():
            durable.overwrite(path.with_suffix(".receipt"), msgspec.json.encode(_Receipt(result, error)))


def attachment_of(request: Path) -> bytes | None:
    """None if its sender has given up."""
    with suppress(FileNotFoundError):
        return request.read_bytes().partition(b"\n")[2]
    return None


def _is_abandoned(path: Path) -> bool:
    if path.suffix == ".receipt":
        return not is_locked(path.with_suffix(".request"))
    return path.stat().st_size > 0 and not is_locked(path)  # a new draft is empty until it is locked
