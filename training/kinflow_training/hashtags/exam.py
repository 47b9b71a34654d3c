"""Picks posts that the champion has never seen, and that a new hashtag model must leave out, to judge both on."""

from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np

from kinflow_streams.arrays import Ints
from kinflow_streams.clock import UNDATED
from kinflow_training.gate import LEAST_CASES
from kinflow_training.hashtags.promoted import TagModel
from kinflow_training.hashtags.queries import Query, queries_from
from kinflow_training.hashtags.tag_sets import TagSets

_SEEN_FILE = "posts-seen.json"
_LEAST_WITHHELD, _MOST_WITHHELD, _MOST_WITHHELD_SHARE = 100, 2000, 0.05


class _Seen(msgspec.Struct):
    posts: int
    newest: int


def record(sets: TagSets, folder: Path) -> None:
    """For the day that this version is the champion."""
    (folder / _SEEN_FILE).write_bytes(msgspec.json.encode(_Seen(len(sets), int(sets.times[-1]) if len(sets) else 0)))


@dataclass(frozen=True)
class Exam:
    training: TagSets
    withheld: TagSets
    queries: list[Query]

    @classmethod
    def on(cls, sets: TagSets, posts: Ints, rng: np.random.Generator) -> "Exam":
        training = sets.take_posts(np.delete(np.arange(len(sets)), posts))
        return cls(training, sets.take_posts(posts), queries_from(sets, posts, training, rng))


def set_exam(sets: TagSets, champion: TagModel | None, seed: int) -> Exam | None:
    """On some of the posts that are new to the champion, which the new version must then leave out. None if few are."""
    if not champion or not (champion.folder / _SEEN_FILE).exists():
        return None
    seen = msgspec.json.decode((champion.folder / _SEEN_FILE).read_bytes(), type=_Seen)
    # A post that was sent again arrives late, but is no newer and adds nothing to the count.
    no_newer = int(np.searchsorted(sets.times, seen.newest, "right")) if seen.newest != UNDATED else 0
    new = np.arange(max(seen.posts, no_newer), len(sets))
    new, rng = new[np.diff(sets.matrix.indptr)[new] > 1], np.random.default_rng([seed, 1])
    count = min(len(new) // 2, int(_MOST_WITHHELD_SHARE * len(sets)), _MOST_WITHHELD)
    exam = Exam.on(sets, rng.permutation(new)[:count], rng) if count >= _LEAST_WITHHELD else None
    return exam if exam and len(exam.queries) >= LEAST_CASES else None
