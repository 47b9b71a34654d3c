"""Copies a home while it runs. The copy is a home too, without what a start rebuilds."""

import shutil
from contextlib import suppress
from pathlib import Path

from kinflow.home import Home
from kinflow_features.serving.repository import Repository
from kinflow_streams import durable
from kinflow_streams.errors import KinflowError
from kinflow_streams.journal.journal import Journal
from kinflow_streams.journal.records import Progress
from kinflow_streams.journal.recovery import reading
from kinflow_streams.locks import locked

_OWN_FILES = ("deny.txt", "kinflow.toml", "schedule.json")


def back_up(home: Home, folder: Path) -> Progress:
    """The folder appears whole or not at all. A purge waits for the copy, so it is from before one or after it."""
    if folder.exists():
        raise KinflowError(f"{folder} exists. Name a new folder.")
    if folder.resolve().is_relative_to(home.folder):
        raise KinflowError(f"{folder} is inside the home, where no erasure would reach it. Name a folder elsewhere.")
    (draft := durable.draft_in(folder.parent)).mkdir(0o700, parents=True)
    try:
        with locked(home.jobs_lock, shared=True):
            # Before the journal, so that neither knows of a commit that the copy lacks.
            for source in (home.models, Repository(home.feast, "", None).history.folder):
                _mirror(source, draft / source.relative_to(home.folder))
            with reading(home.journal) as journal:
                own = (home.folder / name for name in _OWN_FILES)
                for file in (*_files_of(journal), *filter(Path.exists, own)):
                    _copy(file, draft / file.relative_to(home.folder))
        for path in draft.rglob("*"):
            durable.sync(path)
        durable.move_folder(draft, folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    return journal.progress


def _files_of(journal: Journal) -> list[Path]:
    """The newest snapshot and the commits since."""
    snapshot = journal.snapshot_folder(journal.snapshot.progress.commit)
    commits = [journal.commit_path(commit.number) for commit in journal.tail]
    segments = [journal.segments / part.file for each in journal.tail for part in each.segments + each.dead_letters]
    return [journal.header_path, *snapshot.glob("*"), *commits, *segments]


def _mirror(source: Path, target: Path) -> None:
    """Files come and go meanwhile, so it goes on until the copy is what the folder held at one moment."""
    copied: dict[Path, int] = {}
    while (found := _listing(source)) != copied:
        for name in copied.keys() - found.keys():
            (target / name).unlink(missing_ok=True)
        for name, _ in found.items() - copied.items():
            with suppress(FileNotFoundError):
                _copy(source / name, target / name)
        copied = found


def _listing(folder: Path) -> dict[Path, int]:
    """Without drafts."""
    while True:
        with suppress(FileNotFoundError):
            names = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
            kept = (name for name in names if not any(part.startswith(".") for part in name.parts))
            return {name: (folder / name).stat().st_mtime_ns for name in kept}


def _copy(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy2(source, target)
