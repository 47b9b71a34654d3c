"""Requests to whoever holds the home, as files. A request lives only as long as the process that waits for it."""

import time
import uuid
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from kinflow.locks import is_locked, try_lock
from kinflow_streams import durable
from kinflow_streams.errors import KinflowError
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


Request = Ingest | WritePairs | Promote


class _Receipt(msgspec.Struct):
    result: Any = None
    error: str | None = None


class Inbox:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def ask(self, request: Request) -> Any:
        """Leave a request and wait for its result. Someone must hold the home, or come to."""
        path = self._folder / f"{time.time_ns()}-{uuid.uuid4().hex[:8]}.request"
        draft, receipt = path.with_suffix(".draft"), path.with_suffix(".receipt")
        held = try_lock(draft)
        assert held
        with held:
            try:
                held.write(msgspec.json.encode(request))
                held.flush()
                draft.rename(path)
                while not receipt.exists():
                    time.sleep(0.02)
                answer = msgspec.json.decode(receipt.read_bytes(), type=_Receipt)
            finally:
                path.unlink(missing_ok=True)
                receipt.unlink(missing_ok=True)
        if answer.error:
            raise KinflowError(answer.error)
        return answer.result

    def waiting(self, taken: Collection[Path] = ()) -> list[tuple[Path, Request]]:
        """Unanswered requests, oldest first. Those whose sender has gone are removed."""
        found = []
        for path in sorted(self._folder.glob("*.request")):
            if not is_locked(path):
                path.unlink(missing_ok=True)
                path.with_suffix(".receipt").unlink(missing_ok=True)
            elif path not in taken and not path.with_suffix(".receipt").exists():
                with suppress(FileNotFoundError):  # its sender has just taken the answer
                    found.append((path, msgspec.json.decode(path.read_bytes(), type=Request)))
        return found

    def answer(self, path: Path, result: Any = None, error: str | None = None) -> None:
        if path.exists():
            durable.overwrite(path.with_suffix(".receipt"), msgspec.json.encode(_Receipt(result, error)))
