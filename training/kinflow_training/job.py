"""What a training job is given, and what it gives back."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from kinflow_streams.errors import KinflowError
from kinflow_training.cards import Check, Metrics


class TooLittleDataError(KinflowError):
    pass


@dataclass(frozen=True)
class Job:
    journal: Path
    registry: Path
    folder: Path  # the job's own, in the home so that every worker can reach it; removed afterwards
    recipe: str = "default"
    workers: int = 1
    seed: int = 0
    balanced: bool = False  # train on as many women as men
    max_p_minor: float = 0.05
    # for the LabelProp recipes
    alpha: float = 0.2
    beta: float = 0.8
    gamma: float = 0.9
    steps: int = 3
    user_embedding: bool = True
    dimensions: int = 64  # of tag vectors

    @property
    def output(self) -> Path:
        """The files left here become the new version."""
        return self.folder / "output"

    @property
    def settings(self) -> dict[str, int | float | bool]:
        return {name: value for name, value in vars(self).items() if isinstance(value, int | float)}


class Findings(NamedTuple):
    metrics: Metrics
    checks: Sequence[Check] = ()


def yield_to_ingestion() -> None:
    """Lower this process's priority for good."""
    os.nice(10)
