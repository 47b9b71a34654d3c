"""Copies a home while it runs. The copy is a home too, without what a start rebuilds."""

import shutil
from contextlib import suppress
from pathlib import Path

from kinflow.home import Home
from kinflow.settings.kept import KEPT_FILE
from kinflow_features.serving.repository import Repository
from kinflow_streams import durable
from kinflow_streams.errors import DamagedJournalError, KinflowError
from kinflow_streams.journal.journal import Journal
from kinflow_streams.journal.parts import is_whole
from kinflow_streams.journal.records import Progress
from kinflow_streams.journal.recovery import reading
from kinflow_streams.locks import locked


def back_up(home: Home, folder: Path) -> Progress:
    """The folder appears whole or not at all. No purge begins meanwhile."""
    if folder.exists():
        raise KinflowError(f"{folder} exists. Name a new folder.")
    if folder.resolve().is_relative_to(home.folder):
        raise KinflowError(f"{folder} is inside the home, where no erasure would reach it. Name a folder elsewhere.")
    (draft := durable.draft_in(folder.parent)).mkdir(0o700, parents=True)
    copy = Home(draft)
    try:
        with locked(home.jobs_lock, shared=True):
            _mirror(home.models, copy.models)  # first, so that no model comes from a commit that the copy lacks
            with reading(home.journal) as journal:
                own = home.deny_list, home.settings, home.schedule, home.simulated_mark, home.folder / KEPT_FILE
                for file in (*_files_of(journal), *filter(Path.exists, own)):
                    _copy(file, draft / file.relative_to(home.folder))
            # Last, so that it has been through any purge that the copied journal calls done.
            _mirror(*(Repository(each.feast, "", None).history.folder for each in (home, copy)))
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
    parts = [part for commit in journal.tail for part in commit.segments + commit.dead_letters]
    if damaged := next((part for part in parts if not is_whole(journal.segments, part)), None):
        raise DamagedJournalError(f"{journal.segments / damaged.file} is damaged. Keep your earlier backups.")
    return [journal.header_path, *snapshot.glob("*"), *commits, *(journal.segments / part.file for part in parts)]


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
