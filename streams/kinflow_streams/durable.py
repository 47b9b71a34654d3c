"""Writes that survive a crash whole or not at all."""

import os
import uuid
from pathlib import Path


def sync(path: Path) -> None:
    """Flush a file's content, or a folder's names, to the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def create(path: Path, content: bytes) -> None:
    """Raises `FileExistsError`, and changes nothing, if the name is taken."""
    draft = _draft(path, content)
    try:
        os.link(draft, path)
    finally:
        draft.unlink()
    sync(path.parent)


def overwrite(path: Path, content: bytes) -> None:
    _draft(path, content).replace(path)
    sync(path.parent)


def move_folder(draft: Path, path: Path) -> None:
    """Give a finished folder of files its name."""
    for file in draft.iterdir():
        sync(file)
    sync(draft)
    draft.rename(path)
    sync(path.parent)


def _draft(path: Path, content: bytes) -> Path:
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    draft.write_bytes(content)
    sync(draft)
    return draft
