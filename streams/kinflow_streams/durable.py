"""Writes that survive a crash whole or not at all."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_DRAFTS = ".*.tmp"


def sync(path: Path) -> None:
    """Flush a file's content, or a folder's names, to the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def create(path: Path, content: bytes) -> None:
    """Raises `FileExistsError`, and changes nothing, if the name is taken."""
    with _draft_beside(path) as draft:
        draft.write_bytes(content)
        sync(draft)
        os.link(draft, path)
    sync(path.parent)


def overwrite(path: Path, content: bytes) -> None:
    with replacing(path) as draft:
        draft.write_bytes(content)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A file to write within the block, which then takes this name."""
    with _draft_beside(path) as draft:
        yield draft
        move_file(draft, path)


def move_file(draft: Path, path: Path) -> None:
    sync(draft)
    draft.replace(path)
    sync(path.parent)


def move_folder(draft: Path, path: Path) -> None:
    """Give a finished folder of files its name."""
    for file in draft.iterdir():
        sync(file)
    sync(draft)
    draft.rename(path)
    sync(path.parent)


def draft_in(folder: Path) -> Path:
    return folder / f".{uuid.uuid4().hex}.tmp"


def drafts_in(folder: Path) -> list[Path]:
    return list(folder.glob(_DRAFTS))


def discard_drafts(folder: Path) -> None:
    """Remove what was left half written, at any depth. Nobody may be writing there."""
    for draft in list(folder.rglob(_DRAFTS)):
        if draft.is_dir():
            shutil.rmtree(draft, ignore_errors=True)
        else:
            draft.unlink(missing_ok=True)


@contextmanager
def _draft_beside(path: Path) -> Iterator[Path]:
    draft = draft_in(path.parent)
    try:
        yield draft
    finally:
        draft.unlink(missing_ok=True)
