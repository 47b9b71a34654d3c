"""Compares every user with their followees and their followers."""

import msgspec
import numpy as np

from kinflow_features.paradox.measures import COMPARISONS, MEASURES, PER_POST, SIDES, STATISTICS
from kinflow_features.snapshot import Snapshot
from kinflow_features.state.activity import Measure
from kinflow_features.state.graph import FOLLOWEES, FOLLOWERS
from kinflow_features.structures.table import Table
from kinflow_streams.arrays import Array, Floats, kernel

_ROUNDING = 1e-12  # a mean of equal values must not come out above them


class Finding(msgspec.Struct, frozen=True):
    measure: str
    side: str
    statistic: str
    users: int  # who have the measure, and someone on that side who has it
    share: float | None  # of those, the ones who are below that side's statistic


def compare(snapshot: Snapshot) -> tuple[list[Finding], Table]:
    """The shares, and each linked user's statistics with a column for each of `COMPARISONS`."""
    graph = snapshot.graph
    sides = {"followees": graph.follows, "followers": graph.follows.T.tocsr()}
    linked = graph.degrees.any(axis=1)
    findings: list[Finding] = []
    values = np.empty((int(linked.sum()), len(COMPARISONS)), np.float32)
    measures = _measures(snapshot)
    for measure in MEASURES:
        own = measures[measure]
        for side in SIDES:
            theirs = _mean_and_median(sides[side].indptr, sides[side].indices, own)
            for statistic, other in zip(STATISTICS, theirs, strict=True):
                users = int((~np.isnan(own + other)).sum())
                below = int((own * (1 + _ROUNDING) < other).sum())
                values[:, len(findings)] = other[linked]
                findings.append(Finding(measure, side, statistic, users, below / users if users else None))
    return findings, Table.of(graph.keys[linked], values)


def _measures(snapshot: Snapshot) -> dict[str, Floats]:
    """A user with no posts has NaN for the measures per post."""
    totals = {measure.name.lower(): snapshot.activity[:, measure].astype(np.float64) for measure in Measure}
    for name, column in (("followers", FOLLOWERS), ("followees", FOLLOWEES)):
        totals[name] = snapshot.graph.degrees[:, column].astype(np.float64)
    posts = np.where(totals["posts"] > 0, totals["posts"], np.nan)
    return totals | {f"{total}_per_post": totals[total] / posts for total in PER_POST}


@kernel
def _mean_and_median(starts: Array, others: Array, values: Floats) -> Floats:
    found = np.full((2, len(values)), np.nan)
    theirs = np.empty(len(values))
    for user in range(len(values)):
        count = 0
        for other in others[starts[user] : starts[user + 1]]:
            if not np.isnan(values[other]):
                theirs[count] = values[other]
                count += 1
        if count:
            found[0, user], found[1, user] = theirs[:count].mean(), np.median(theirs[:count])
    return found
