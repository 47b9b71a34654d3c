"""How far the served scores have moved from what was usual over the last day or so."""

from collections.abc import Mapping, Sequence
from contextlib import closing

import numpy as np

from kinflow.home import Home
from kinflow.monitoring.pulse import ScoreSample
from kinflow.queries import Queries
from kinflow_features.serving import views
from kinflow_streams import clock

SAMPLED_USERS = 2000
_WATCHED = [(views.USER_DEMOGRAPHICS, ["p_female", "p_minor"]), (views.USER_PROPAGATION, ["female"])]
_LEAST_VALUES = 200  # with fewer, chance alone would pass for drift
_HALF_LIFE = clock.DAY


def sample_scores(home: Home, users: Sequence[str], before: Mapping[str, ScoreSample]) -> dict[str, ScoreSample]:
    """From the online store, as a client would read them."""
    samples = {}
    with closing(Queries(home.folder)) as queries:
        for view, features in _WATCHED:
            for feature, values in queries.lookup.columns(view, users, features).items():
                name, served = f"{view.name}:{feature}", [value for value in values if value is not None]
                if len(served) >= _LEAST_VALUES:
                    samples[name] = compared(served, before.get(name), clock.now())
    return samples


def compared(scores: Sequence[float], before: ScoreSample | None, now: int) -> ScoreSample:
    counts = np.histogram(np.clip(scores, 0, 1), bins=10, range=(0, 1))[0]
    if not before:
        return ScoreSample(now, counts.tolist(), counts.astype(float).tolist(), 0.0)
    usual = np.array(before.usual)
    # Half a user is added to each tenth, at this sample's size, so that an empty one does not count without limit.
    found, expected = ((each / each.sum() * len(scores) + 0.5) / (len(scores) + 5) for each in (counts, usual))
    drift = float((found - expected) @ np.log(found / expected))
    kept = 0.5 ** (max(0, now - before.at) / _HALF_LIFE)
    return ScoreSample(now, counts.tolist(), (kept * usual + counts).tolist(), drift)
