"""What a training job is given."""

import os
from dataclasses import dataclass
from pathlib import Path

from kinflow_streams.errors import KinflowError


class TooLittleDataError(KinflowError):
    pass


@dataclass(frozen=True)
class Job:
    journal: Path
    registry: Path
    folder: Path  # the job's own, in the home so that every worker can reach it; removed afterwards
    recipe: str | None = None
    workers: int = 1
    seed: int = 0

    @property
    def output(self) -> Path:
        """The files left here become the new version."""
        return self.folder / "output"


def yield_to_ingestion() -> None:
    """Lower this process's priority for good."""
    os.nice(10)
