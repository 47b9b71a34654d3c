"""What is recorded about each version of a model. Fields may be added only with a default."""

import msgspec

FORMAT = 1
TRIVIAL_GUESS = "the trivial guess"

Metrics = dict[str, int | float]


class Check(msgspec.Struct, frozen=True):
    """One comparison of the promotion gate, on cases that neither side trained on."""

    measure: str
    rival: str  # the trivial guess, or the version that was serving
    cases: int
    own: float | None  # None if there were too few cases to tell
    rivals: float | None
    passed: bool

    def __str__(self) -> str:
        if self.own is None or self.rivals is None:
            return f"{self.measure} against {self.rival}: not measured, on {self.cases:,} cases"
        return f"{self.measure} {self.own:.3f} against {self.rivals:.3f} for {self.rival}, on {self.cases:,} cases"


class Card(msgspec.Struct, frozen=True):
    model: str
    version: str
    recipe: str
    commit: int  # the journal's last, when training began
    metrics: Metrics
    format: int = FORMAT
    events: int = 0  # accepted up to that commit
    began_at: int = 0  # 0 for a version older than these fields
    settings: dict[str, int | float | bool] = {}
    checks: list[Check] = []

    @property
    def failed_checks(self) -> list[Check]:
        return [check for check in self.checks if not check.passed]
